import type { KafkaRecord } from '../model/records.ts';
import type { Batch } from './batch.ts';
import { RecordCursor } from './cursor.ts';

/**
 * The records as a consumer sees them, after checking the CRC. Those of an uncompressed batch are views
 * of `batch.bytes`: copy what must outlive it.
 */
export function decodeBatch(batch: Batch): (KafkaRecord & { offset: number })[] {
  const cursor = new RecordCursor([batch]);
  const records = [];
  for (cursor.enter(batch); cursor.next(); ) {
    const { timestampMs, key, value, headers } = cursor.read();
    records.push({ offset: cursor.offset, timestampMs, key, value, headers });
  }
  return records;
}
