import { expect } from 'vitest';
import { OWN, type SourceBatch, type SourceRecord, writeBatch } from './batches.ts';
import { sourceOffset } from '../../src/model/offsets.ts';
import { type KafkaRecord } from '../../src/model/records.ts';
import { readBatch } from '../../src/records/batch.ts';
import { RecordCursor } from '../../src/records/cursor.ts';
import { stamp } from '../../src/records/stamp.ts';
import { newProducerIdHigh, type OriginId } from '../../src/routes/origin.ts';
import type { Packed, PackRequest, Span } from '../../src/mirror/parcel.ts';

export const NOW = 1_800_000_000_000n;
export const from = (origin: OriginId) => ({ idHigh: newProducerIdHigh(() => 0.5), idLow: origin });
export const span = (offset: number, length: number, origin = OWN): Span => ({
  offset: sourceOffset(offset),
  length,
  origin,
});
export const promise = (end: number, ...spans: Span[]) => ({ spans, end: sourceOffset(end), leaderEpoch: 0 });
export const fetched = (...batches: SourceBatch[]) => Buffer.concat(batches.map(writeBatch));

export function batchOf(
  offsets: number[],
  more: Partial<SourceBatch> = {},
  fields: Partial<SourceRecord> = {},
): SourceBatch {
  const records = offsets.map((offset) => {
    const key = Buffer.from(`${offset}`);
    return { offset, timestamp: NOW + BigInt(offset), key, value: key, headers: [], ...fields };
  });
  return { baseOffset: offsets[0]!, length: offsets.at(-1)! - offsets[0]! + 1, records, ...more };
}

const hex = (bytes: Buffer | null) => bytes?.toString('hex') ?? null;
export const describeRecord = (
  origin: number,
  time: bigint,
  { key, value, headers }: Omit<KafkaRecord, 'timestampMs'>,
) => JSON.stringify([origin, `${time}`, hex(key), hex(value), headers.map((h) => [hex(h.key), hex(h.value)])]);

/** What a target would hold, after checking each parcel as a broker does. */
export function deliver({ parcels }: Packed, { link }: PackRequest): string[] {
  return parcels.flatMap(({ bytes, count, origin, timestampMs }) => {
    stamp(bytes, { ...from(origin), epoch: 0 }, 0);
    const batch = readBatch(bytes, 0)!;
    expect([batch.sizeBytes, batch.count, batch.lastOffsetDelta + 1]).toEqual([bytes.length, count, count]);
    expect(bytes.readInt16BE(21)).toBeLessThan(5);
    expect(bytes.length).toBeLessThanOrEqual(link.maxBatchBytes);
    const cursor = new RecordCursor([batch]);
    const records = [];
    let largest = -Infinity;
    for (cursor.enter(batch); cursor.next();) {
      records.push(describeRecord(origin, cursor.wideTimestamp ?? BigInt(cursor.timestampMs), cursor.read()));
      largest = Math.max(largest, cursor.timestampMs);
    }
    expect(batch.maxTimestampMs).toBe(largest);
    expect(timestampMs).toBeLessThanOrEqual(largest);
    return records;
  });
}
