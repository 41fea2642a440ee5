import type { Cluster } from '../../kafka/cluster.ts';
import { withLeader } from '../../kafka/leaders.ts';
import { type Cursor, copyOf, firstUnconfirmed } from '../../mirror/cursor.ts';
import { FlowState } from '../../mirror/flow-state.ts';
import { mapKey, SegmentReader } from '../../mirror/offsets-topic.ts';
import { resync } from '../../mirror/resync.ts';
import type { Run } from '../../mirror/runs.ts';
import type { Stop } from '../../mirror/stop.ts';
import { partitionKey, shardOf } from '../../mirror/stored.ts';
import { KferryError, present } from '../../model/errors.ts';
import { inParallel } from '../../model/parallel.ts';
import type { Inflow } from './inflow.ts';
import { MapBuilder } from './map-builder.ts';
import type { OffsetMap } from './offset-map.ts';

/** A shard's segments take twice the memory of its finished maps. */
const SHARDS_AT_ONCE = 2;

export interface MapRef {
  inflow: Inflow;
  partition: number;
}

interface Held {
  /** Its name in the offsets topic, once it has a cursor. */
  name: string | undefined;
  builder: MapBuilder;
  /** Whether its shard's reader has kept its segments from the start. */
  followed: boolean;
  cursor?: Cursor;
  /** The stored cursor at the last read, and that cursor with its promises looked up in the log. */
  promise?: { mark: string; cursor: Cursor };
}

/** Confirms a cursor's promises against the target's log. It writes nothing. */
export function confirmPromises(
  cluster: Cluster,
  { inflow, partition }: MapRef,
  cursor: Cursor,
  signal: AbortSignal,
): Promise<Stop | undefined> {
  // Whether a missing record is a loss or compaction is for the mirror to judge, and `verify`.
  const where = { topic: inflow.target, partition };
  return withLeader(cluster, where, (leader) => resync({ cluster, leader, compacted: true, signal }, cursor), signal);
}

/** Follows the offset maps that one cluster stores, for the partitions that are asked for. */
export class MapReader {
  readonly flows: FlowState;
  readonly #cluster: Cluster;
  readonly #held = new Map<string, Held>();
  readonly #readers = new Map<number, SegmentReader>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.flows = new FlowState(cluster);
  }

  /** As of the last `read`, which must have asked for it. */
  map(ref: MapRef): OffsetMap {
    return this.#heldOf(ref).builder.map;
  }

  cursor(ref: MapRef): Cursor | undefined {
    return this.#heldOf(ref).cursor;
  }

  /**
   * A worker that dies leaves promises in its cursors, most of which have landed. They are looked up in the log
   * if `thorough`, and otherwise once they have stood since the last read.
   */
  async read(refs: readonly MapRef[], thorough: boolean, signal: AbortSignal): Promise<void> {
    await this.flows.catchUp(new Set(refs.flatMap(({ inflow }) => inflow.journals)), signal);
    const distinct = new Map(refs.map((ref) => [partitionKey(ref.inflow, ref.partition), ref]));
    const byShard = Map.groupBy(distinct.values(), ({ inflow, partition }) => shardOf(inflow.sourceId, partition));
    const readShard = async ([shard, ofShard]: [number, MapRef[]]) => {
      await this.#readSegments(
        shard,
        ofShard.map((ref) => this.#takeCursor(ref)),
        signal,
      );
      await Promise.all(ofShard.map((ref) => this.#finish(ref, thorough, signal)));
    };
    await inParallel([...byShard], SHARDS_AT_ONCE, readShard);
  }

  #heldOf({ inflow, partition }: MapRef): Held {
    return present(this.#held.get(partitionKey(inflow, partition)), 'a map that was read');
  }

  #takeCursor({ inflow, partition }: MapRef): Held {
    const key = partitionKey(inflow, partition);
    const cursor = this.flows.cursor(inflow, partition);
    const name = cursor && mapKey(inflow, partition, cursor);
    const before = this.#held.get(key);
    const held =
      before && before.name === name
        ? before
        : { name, builder: newBuilder(inflow, partition, cursor), followed: false };
    this.#held.set(key, held);
    return Object.assign(held, { cursor });
  }

  async #readSegments(shard: number, helds: readonly Held[], signal: AbortSignal): Promise<void> {
    const lacking = helds.filter(({ builder, cursor }) => cursor && builder.lacksSegments(cursor));
    if (lacking.length === 0) return;
    if (lacking.some(({ followed }) => !followed)) {
      this.#readers.set(shard, new SegmentReader(this.#cluster, shard));
      for (const held of helds) held.followed = true;
    }
    const followed = this.#held.values().filter((held) => held.followed);
    const builders = new Map(followed.map(({ name, builder }) => [name, builder]));
    await present(this.#readers.get(shard)).read(
      (name, _, segment) => segment && builders.get(name)?.keep(segment),
      signal,
    );
  }

  async #finish(ref: MapRef, thorough: boolean, signal: AbortSignal): Promise<void> {
    const held = this.#heldOf(ref);
    const { cursor: stored, builder } = held;
    if (!stored) return;
    builder.advance(stored);
    const mark = `${stored.epoch} ${firstUnconfirmed(stored)} ${stored.next}`;
    const stood = held.promise?.mark === mark;
    if (!stood) held.promise = { mark, cursor: stored };
    if (stored.pending.length === 0 || !(thorough || stood)) return;

    const cursor = copyOf(present(held.promise).cursor);
    try {
      await confirmPromises(this.#cluster, ref, cursor, signal);
    } catch (error) {
      // The stored cursor is true too, if less exact.
      if (error instanceof KferryError) return;
      throw error;
    }
    Object.assign(held, { cursor, promise: { mark, cursor } });
    builder.foresee(cursor);
  }
}

function newBuilder(inflow: Inflow, partition: number, cursor: Cursor | undefined): MapBuilder {
  const { route, mayLackMap, hasPredecessor } = inflow;
  const builder = new MapBuilder();
  const offset = route.startOffsets[partition] ?? 0;
  const target = route.boundary?.[partition];
  builder.map.frontier = { unconfirmed: offset };
  builder.map.hasPast = (mayLackMap && !cursor) || (hasPredecessor && offset > 0);
  if (target !== undefined) builder.map.add({ offset, target, length: 0 } as Run);
  return builder;
}
