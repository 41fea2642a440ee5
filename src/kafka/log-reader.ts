import type { KafkaRecord } from '../model/records.ts';
import type { TopicRef } from '../model/topics.ts';
import { type Batch, batchesIn, offsetAfter } from '../records/batch.ts';
import { committedBatches } from '../records/committed.ts';
import { decodeBatch } from '../records/decode.ts';
import type { Cluster } from './cluster.ts';
import { BrokerError, OFFSET_NOT_AVAILABLE } from './errors.ts';
import { type FetchedPartition, readCommittedLog, readLog } from './fetch.ts';
import { type Leader, leaderName, withLeader } from './leaders.ts';

const READ_BYTES = 2 ** 20;

export interface Log<Topic = TopicRef> {
  cluster: Cluster;
  topic: Topic;
  partition: number;
}

export interface LogRange {
  topic: string | TopicRef;
  partition: number;
  from: number;
  /** Exclusive. At most the high watermark, or the committed end when `committed`. */
  end: number;
  /** Leaves out aborted records. */
  committed?: boolean;
}

/** One read that holds at least a batch, and the offset after it. The log must reach beyond `offset`. */
export async function readFrom(
  log: Log<string | TopicRef>,
  offset: number,
  signal: AbortSignal | undefined,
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

/** A range's records, a batch at a time, following the leader. Transaction markers are left out. */
export async function* recordsIn(
  cluster: Cluster,
  range: LogRange,
  signal?: AbortSignal,
): AsyncGenerator<[records: (KafkaRecord & { offset: number })[], batch: Batch]> {
  const read = range.committed ? readCommittedLog : readLog;
  for (let offset = range.from; offset < range.end;) {
    const from = offset;
    const { records, aborted, next } = await readFrom({ ...range, cluster }, from, signal, read);
    offset = next;
    for (const batch of committedBatches(records, aborted)) {
      yield [decodeBatch(batch).filter((record) => record.offset >= from && record.offset < range.end), batch];
    }
  }
}
