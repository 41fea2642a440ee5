import type { KafkaRecord } from '../model/records.ts';
import { formatCount } from '../model/units.ts';
import { type Batch, CorruptBatchError } from './batch.ts';
import { RecordCursor } from './cursor.ts';

/** Records and headers together. Each is an object in memory, however few bytes it took. */
const MAX_PARTS = 2_000_000;

export interface DecodedRecord extends KafkaRecord {
  offset: number;
  /** Only where `timestampMs` is rounded, as when a producer wrote nanoseconds. `encodeBatch` writes it back. */
  wideTimestamp?: bigint;
}

/**
 * The records as a consumer sees them, after checking the CRC. Those of an uncompressed batch are views
 * of `batch.bytes`: copy what must outlive it.
 */
export function decodeBatch(batch: Batch): DecodedRecord[] {
  const cursor = new RecordCursor([batch]);
  const records = [];
  let parts = batch.count;
  for (cursor.enter(batch); cursor.next();) {
    const { timestampMs, key, value, headers } = cursor.read();
    parts += headers.length;
    if (parts > MAX_PARTS) throw new CorruptBatchError(`it has over ${formatCount(MAX_PARTS)} records and headers`);
    const record: DecodedRecord = { offset: cursor.offset, timestampMs, key, value, headers };
    if (!Number.isSafeInteger(timestampMs)) record.wideTimestamp = cursor.wideTimestamp;
    records.push(record);
  }
  return records;
}
