import { completeAtOf, type ShardNote } from '../../mirror/report.ts';
import { shardOf } from '../../mirror/stored.ts';
import { ownerOf } from '../../routes/route.ts';
import type { Inflow } from '../map/inflow.ts';
import type { Site } from '../map/site.ts';
import type { Offsets } from './ends.ts';
import type { Located } from './transfer.ts';

/** What the source holds of one topic and the target lacks. */
export interface Stranded {
  topic: string;
  /** Offsets, so transaction markers count too. Unless the source answered, more may have come since it was last heard. */
  records: number;
  /** When the target was last known to hold everything. */
  completeAtMs: number | undefined;
  /** At most so many seconds of writing are stranded: the time since then, unless the source shows that none is. */
  seconds: number;
}

/** From the target alone, unless the source's `ends` are given. */
export async function strandedOn(
  target: Site,
  inflows: readonly Inflow[],
  known: { ends: Offsets | undefined; located: readonly Located[] },
  signal: AbortSignal,
): Promise<Stranded[]> {
  const countOf = await target.partitionCounts(
    inflows.map(({ into }) => into),
    signal,
  );
  const partitionsOf = ({ into, source }: Inflow) => Math.max(countOf(into), known.ends?.get(source.id)?.length ?? 0);
  const refsOf = (inflow: Inflow) =>
    Array.from({ length: partitionsOf(inflow) }, (_, partition) => ({ inflow, partition }));
  await target.maps.read(inflows.flatMap(refsOf), true, signal);

  // A group cannot have committed beyond the source's end.
  const committed = new Map<string, number>();
  for (const { pair, position } of known.located) {
    for (const { partition, offset } of position.partitions) {
      const key = `${pair.from.topicId}/${partition}`;
      committed.set(key, Math.max(offset, committed.get(key) ?? 0));
    }
  }
  const nowMs = target.cluster.runtime.clock.wallMs();
  return inflows.map((inflow) => {
    const { source, route } = inflow;
    const stranded: Stranded = { topic: source.name, records: 0, completeAtMs: undefined, seconds: 0 };
    for (const ref of refsOf(inflow)) {
      const cursor = target.maps.cursor(ref);
      const heard = Math.max(
        cursor?.next ?? 0,
        cursor?.sourceEnd ?? 0,
        committed.get(`${source.id}/${ref.partition}`) ?? 0,
      );
      const records = Math.max(
        0,
        (known.ends?.get(source.id)?.[ref.partition] ?? heard) - target.maps.map(ref).frontier.unconfirmed,
      );
      stranded.records += records;
      const note = target.maps.flows.shards(ownerOf(route))[shardOf(source.id, ref.partition)]?.last?.owner.note as
        | ShardNote
        | undefined;
      if (!note) continue;
      const completeAtMs = completeAtOf(note, source.name);
      stranded.completeAtMs = Math.min(stranded.completeAtMs ?? Infinity, completeAtMs);
      if (records > 0 || !known.ends)
        stranded.seconds = Math.max(stranded.seconds, Math.ceil((nowMs - completeAtMs) / 1000));
    }
    return stranded;
  });
}
