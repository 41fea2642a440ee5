import type { Cluster } from '../kafka/cluster.ts';
import { BrokerError } from '../kafka/errors.ts';
import { type FetchedPartition, readCommittedLog } from '../kafka/fetch.ts';
import { type Leader, leaderName, withLeader } from '../kafka/leaders.ts';
import type { TopicRef } from '../model/topics.ts';
import { type Batch, batchesIn, offsetAfter } from '../records/batch.ts';
import { committedBatches } from '../records/committed.ts';
import { originOf } from '../routes/origin.ts';

export interface Log {
  cluster: Cluster;
  topic: TopicRef;
  partition: number;
}

const READ_BYTES = 2 ** 20;
const OFFSET_NOT_AVAILABLE = 78;

/** One read that holds at least a batch, and the offset after it. The log must reach beyond `offset`. */
export async function readFrom(
  log: Log,
  offset: number,
  signal: AbortSignal,
  read = readCommittedLog,
): Promise<FetchedPartition & { next: number }> {
  const { cluster } = log;
  const readAt = async (leader: Leader) => {
    const fetched = await read(cluster, { ...leader, offset, maxBytes: READ_BYTES });
    if (offset < (read === readCommittedLog ? fetched.lastStableOffset : fetched.highWatermark)) return fetched;
    // A new leader can trail for a moment. If it lasts, the log was truncated.
    const doing = `read offset ${offset} of ${leaderName(leader)} on cluster ${cluster.name}`;
    throw new BrokerError(OFFSET_NOT_AVAILABLE, doing, 'the log no longer reaches that far');
  };
  for (;;) {
    const fetched = await withLeader(cluster, log, readAt, signal);
    let next = offset;
    for (const batch of batchesIn(fetched.records)) next = offsetAfter(batch);
    if (next > offset) return { ...fetched, next };
  }
}

export function isLocal({ idHigh, idLow }: Batch): boolean {
  return originOf(idHigh, idLow) === undefined;
}

/** The first committed record in a range that a producer wrote, and no mirror. `end` is at most the committed end. */
export async function firstLocalRecord(
  log: Log,
  from: number,
  end: number,
  signal: AbortSignal,
): Promise<number | undefined> {
  for (let offset = from; offset < end; ) {
    const { records, aborted, next } = await readFrom(log, offset, signal);
    for (const batch of committedBatches(records, aborted)) {
      if (batch.baseOffset < end && isLocal(batch)) return Math.max(offset, batch.baseOffset);
    }
    offset = next;
  }
  return undefined;
}
