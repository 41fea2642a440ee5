import type { KafkaRecord } from '../model/records.ts';
import type { TopicRef } from '../model/topics.ts';
import { type Batch, batchesIn, offsetAfter } from '../records/batch.ts';
import { committedBatches } from '../records/committed.ts';
import { decodeBatch } from '../records/decode.ts';
import type { Cluster } from './cluster.ts';
import { readCommittedLog, readLog } from './fetch.ts';
import { withLeader } from './leaders.ts';

export interface LogRange {
  topic: string | TopicRef;
  partition: number;
  from: number;
  /** Exclusive. At most the high watermark, or the committed end when `committed`. */
  end: number;
  /** Leaves out aborted records. */
  committed?: boolean;
}

/** A range's records, a batch at a time, following the leader. Transaction markers are left out. */
export async function* recordsIn(
  cluster: Cluster,
  range: LogRange,
  signal?: AbortSignal,
): AsyncGenerator<[records: (KafkaRecord & { offset: number })[], batch: Batch]> {
  const read = range.committed ? readCommittedLog : readLog;
  for (let offset = range.from; offset < range.end; ) {
    const from = offset;
    const { records, aborted } = await withLeader(
      cluster,
      range,
      (leader) => read(cluster, { ...leader, offset: from, maxBytes: 2 ** 20 }),
      signal,
    );
    for (const batch of batchesIn(records)) offset = offsetAfter(batch);
    for (const batch of committedBatches(records, aborted)) {
      yield [decodeBatch(batch).filter((record) => record.offset >= from && record.offset < range.end), batch];
    }
  }
}
