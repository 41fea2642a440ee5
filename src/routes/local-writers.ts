import type { Cluster } from '../kafka/cluster.ts';
import { readLog } from '../kafka/fetch.ts';
import { withLeader } from '../kafka/leaders.ts';
import type { TopicOutline } from '../kafka/topic-watch.ts';
import { present } from '../model/errors.ts';
import { type Batch, batchesIn, offsetAfter } from '../records/batch.ts';
import { offsetsOf } from './opening.ts';
import { originOf } from './origin.ts';

const READ_BYTES = 2 ** 20;
const MOST_SCANNED_BYTES = 64 * 2 ** 20;

/** Whether every record in a topic was written by a mirror. Where that would take too much reading, it says no. */
export async function holdsOnlyCopies(cluster: Cluster, topic: TopicOutline, signal?: AbortSignal): Promise<boolean> {
  const [starts, ends] = await Promise.all([
    offsetsOf(cluster, topic, 'start', signal),
    offsetsOf(cluster, topic, 'end', signal),
  ]);
  const isCopy = (batch: Batch) => originOf(batch.idHigh, batch.idLow) !== undefined;
  const read = async (partition: number, offset: number, maxBytes: number) => {
    const log = await withLeader(
      cluster,
      { topic, partition },
      (leader) => readLog(cluster, { ...leader, offset, maxBytes }),
      signal,
    );
    return [...batchesIn(log.records)];
  };
  let budgetBytes = MOST_SCANNED_BYTES;
  for (const [partition, end] of ends.entries()) {
    let offset = present(starts[partition]);
    if (offset === end) continue;
    // A producer whose sequence equals the offset wrote every record before it, so one batch usually settles it.
    const [last] = await read(partition, end - 1, 1);
    if (last && !isCopy(last)) return false;
    if (last && last.baseSequence === last.baseOffset % 2 ** 31) continue;
    while (offset < end) {
      const batches = await read(partition, offset, READ_BYTES);
      budgetBytes -= Math.max(
        1024,
        batches.reduce((sum, batch) => sum + batch.sizeBytes, 0),
      );
      if (budgetBytes < 0 || !batches.every(isCopy)) return false;
      for (const batch of batches) offset = offsetAfter(batch);
    }
  }
  return true;
}
