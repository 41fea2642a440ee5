// A one-way mirror has no flow from its target to its source, so a failback makes one for as long as it runs.
// Its routes stay in the source's registry, which is how the restored mirror knows not to copy those records again.

import type { Flow } from '../../config/flows.ts';
import { ensureStateTopic } from '../../journal/state-topic.ts';
import { firstUnconfirmed, newCursor } from '../../mirror/cursor.ts';
import type { StoredLink } from '../../mirror/flow-state.ts';
import { journalName, SHARDS } from '../../mirror/stored.ts';
import { KferryError, present } from '../../model/errors.ts';
import { indices } from '../../model/lists.ts';
import { sourceOffset } from '../../model/offsets.ts';
import { newProducerIdHigh } from '../../routes/origin.ts';
import type { Choice } from '../choice.ts';
import { RETURN_MIRROR, returnFlow } from '../flows.ts';
import type { Inflow } from '../map/inflow.ts';
import { firstUncovered } from '../map/offset-map.ts';
import type { Leg } from './copier.ts';
import { Fence } from './fence.ts';

/** What producers have written to one partition of a mirror's target, and its source lacks. */
export interface NewRecords {
  /** The first such offset, or the log's end. */
  from: number;
  /** Offsets, so transaction markers count too. */
  count: number;
  /** Retention has taken some. */
  lost: boolean;
}

/** The way back along some routes. `leg` leads from their target to their source. */
export class WayBack {
  readonly #leg: Leg;
  readonly #inflows: readonly Inflow[];
  readonly #journal: string;

  constructor(leg: Leg, inflows: readonly Inflow[]) {
    this.#leg = leg;
    this.#inflows = inflows;
    this.#journal = journalName(RETURN_MIRROR, leg.source.cluster.id);
  }

  get links(): StoredLink[] {
    return this.#inflows.map((inflow) => this.#linkOf(inflow));
  }

  flow(choice: Choice): Flow {
    const returns = new Map(this.#inflows.map(({ source, target }) => [target.name, source.name]));
    return returnFlow(choice, this.#leg.clusters, returns);
  }

  /** By route, and then by partition. What the target held before the mirror began is not new. */
  async newRecords(signal: AbortSignal): Promise<Map<Inflow, NewRecords[]>> {
    const { source: standby, target: first } = this.#leg;
    const countOf = await standby.partitionCounts(
      this.#inflows.map(({ into }) => into),
      signal,
    );
    const partitionsOf = ({ into }: Inflow) => indices(countOf(into));
    const slices = this.#inflows.map((inflow) => ({ place: inflow.into, partitions: partitionsOf(inflow) }));
    const [destinationOf] = await Promise.all([
      standby.destinations(slices, true, signal),
      first.maps.flows.catchUp([this.#journal], signal),
    ]);
    const newIn = (inflow: Inflow, partition: number): NewRecords => {
      const log = destinationOf(inflow.into, partition);
      if (log instanceof KferryError) throw log;
      const maps = log.inflows.map(({ map }) => map);
      const map = standby.maps.map({ inflow, partition });
      const cursor = first.maps.flows.cursor(this.#linkOf(inflow), partition);
      const since = cursor ? firstUnconfirmed(cursor) : (map.start?.target ?? 0);
      const from = Math.min(log.end, firstUncovered(maps, Math.max(log.start, since)));
      const count = maps.reduce((left, { covered }) => left - covered.count(from, log.end), log.end - from);
      return { from, count, lost: log.start > Math.max(since, map.confirmedEnd) };
    };
    return new Map(
      this.#inflows.map((inflow) => [inflow, partitionsOf(inflow).map((partition) => newIn(inflow, partition))]),
    );
  }

  /** How many copies an earlier run has put where each route has yet to read. They look stranded, and are not. */
  async copiesAhead(signal: AbortSignal): Promise<Map<Inflow, number>> {
    const { source: standby, target: first } = this.#leg;
    const countOf = await first.partitionCounts(
      this.#inflows.map(({ route }) => route.source),
      signal,
    );
    const refs = this.#inflows.flatMap((out) => {
      const inflow = first.inflowsInto(out.route.source).find(({ sourceId }) => sourceId === out.target.id);
      return inflow
        ? Array.from({ length: countOf(out.route.source) }, (_, partition) => ({ out, inflow, partition }))
        : [];
    });
    await first.maps.read(refs, true, signal);
    const counts = new Map<Inflow, number>();
    for (const ref of refs) {
      const cursor = standby.maps.flows.cursor(ref.out, ref.partition);
      const ahead = first.maps.map(ref).covered.count(cursor ? firstUnconfirmed(cursor) : 0, Infinity);
      counts.set(ref.out, (counts.get(ref.out) ?? 0) + ahead);
    }
    return counts;
  }

  /** Puts each cursor at the first new record, so that the flow does not read through all that was mirrored. */
  async placeCursors(signal: AbortSignal): Promise<void> {
    const { cluster } = this.#leg.target;
    await ensureStateTopic(cluster, { name: this.#journal, partitions: SHARDS }, signal);
    await using fence = await Fence.raise(cluster, this.links, signal);
    const found = await this.newRecords(signal);
    for (const inflow of this.#inflows) {
      const link = this.#linkOf(inflow);
      for (const [partition, { from }] of present(found.get(inflow)).entries()) {
        const next = sourceOffset(from);
        const cursor = fence.cursor(link, partition);
        if (!cursor) fence.set(link, partition, newCursor(next, newProducerIdHigh(cluster.runtime.random)));
        else if (cursor.pending.length === 0 && !cursor.stop && next > cursor.next)
          fence.set(link, partition, { ...cursor, next, sourceEpoch: -1 });
      }
    }
    await fence.store();
  }

  #linkOf({ source, target }: Inflow): StoredLink {
    return { source: target, target: source, journals: [this.#journal] };
  }
}
