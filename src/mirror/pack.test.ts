import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import {
  DROPPED,
  OWN,
  requestFor,
  type SourceBatch,
  type SourceRecord,
  UNKNOWN,
  writeBatch,
} from '../../test/support/batches.ts';
import { batchOf, deliver, describeRecord, fetched, from, NOW, promise, span } from '../../test/support/packing.ts';
import { CODECS, type KafkaRecord } from '../model/records.ts';
import { readBatch } from '../records/batch.ts';
import { pack } from './pack.ts';
import type { PackRequest } from './parcel.ts';

describe('parcels', () => {
  const shapeOf = (request: PackRequest) =>
    pack(request).parcels.map(({ bytes, count }) => {
      const isView = bytes.buffer === request.records.buffer;
      return `${isView ? 'view' : 'new'} ${readBatch(bytes, 0)!.codec} ${count}`;
    });
  /** In a buffer of its own, so that a view of it can be told from new bytes. */
  const own = (...batches: SourceBatch[]) => Buffer.from(new Uint8Array(fetched(...batches)).buffer);
  const large = () => ({ value: randomBytes(40_000) });

  test.each(CODECS)('large and lone %s batches pass through, and small neighbours merge', (codec) => {
    const batches = [[0], [1], [2], [3, 4], [5]].map((offsets, i) =>
      batchOf(offsets, { codec }, i % 4 === 0 ? large() : {}),
    );
    expect(shapeOf(requestFor(own(...batches)))).toEqual([`view ${codec} 1`, `new ${codec} 4`, `view ${codec} 1`]);
    expect(shapeOf(requestFor(own(batches[1]!)))).toEqual([`view ${codec} 1`]);
  });

  test("a default producer's uncompressed batches are merged only where few partitions share a request", () => {
    const records = own(...[0, 1].map((offset) => batchOf([offset], {}, { value: randomBytes(16_000) })));
    expect(shapeOf(requestFor(records))).toEqual(['view none 1', 'view none 1']);
    expect(shapeOf(requestFor(records, { link: { partitions: 1 } }))).toEqual(['new none 2']);
  });

  test('batches that a producer left uncompressed merge with their compressed neighbours', () => {
    const batches = (['none', 'lz4', 'none', 'zstd', 'zstd'] as const).map((codec, i) => batchOf([i], { codec }));
    expect(shapeOf(requestFor(own(...batches)))).toEqual(['new lz4 3', 'new zstd 2']);
  });

  test('`compress` applies to uncompressed batches only', () => {
    const bytes = own(batchOf([0], {}, large()), batchOf([1], { codec: 'gzip' }, large()));
    expect(shapeOf(requestFor(bytes, { link: { compress: 'zstd' } }))).toEqual(['new zstd 1', 'view gzip 1']);
  });

  test('a batch that the target would not take is split', () => {
    const bytes = own(batchOf([0, 1, 2], {}, large()));
    expect(shapeOf(requestFor(bytes, { link: { maxBatchBytes: 100_000 } }))).toEqual(['new none 2', 'new none 1']);
  });

  test('a record above the limit still goes if it compresses below it', () => {
    const bytes = own(batchOf([0, 2], { codec: 'lz4' }, { value: Buffer.alloc(3_000_000) }));
    expect(shapeOf(requestFor(bytes))).toEqual(['new lz4 1', 'new lz4 1']);
  });

  test('new parcels are written whole into the memory that the caller gives', () => {
    const bytes = fetched(batchOf([0]), batchOf([1]));
    const dirty = Buffer.alloc(10_000, 0xaa);
    const [parcel] = pack(requestFor(bytes, { allocate: (sizeBytes) => dirty.subarray(0, sizeBytes) })).parcels;
    expect(parcel!.bytes.buffer).toBe(dirty.buffer);
    expect(parcel).toEqual(pack(requestFor(bytes)).parcels[0]);
  });

  test('a merged parcel is as old as its oldest part', () => {
    const { parcels } = pack(requestFor(fetched(batchOf([0, 1, 2]), batchOf([3, 4]))));
    expect(parcels.map(({ timestampMs }) => timestampMs)).toEqual([Number(NOW) + 2]);
  });

  test('a largest timestamp that the producer left unset is found', () => {
    const { parcels } = pack(requestFor(fetched(batchOf([0, 1], { maxTimestamp: -1n }, large()))));
    expect(parcels.map(({ timestampMs }) => timestampMs)).toEqual([Number(NOW) + 1]);
  });

  test('a transform changes what arrives', () => {
    const header = { key: Buffer.from('via'), value: null };
    const transform = (record: KafkaRecord) => ({ ...record, headers: [header] });
    const batch = batchOf([0], {}, { timestamp: 1_800_000_000_000_000_001n });
    const request = requestFor(fetched(batch), { link: { transform } });
    const record = batch.records[0]!;
    expect(deliver(pack(request), request)).toEqual([
      describeRecord(OWN, record.timestamp, { ...record, headers: [header] }),
    ]);
  });

  test('dropped bytes and the last leader epoch are reported, and a batch cut short is left', () => {
    const dropped = batchOf([1], { producer: from(DROPPED), leaderEpoch: 4 });
    const bytes = fetched(batchOf([0]), dropped, batchOf([2], { leaderEpoch: 5 })).subarray(0, -1);
    const droppedBytes = writeBatch(dropped).length;
    expect(pack(requestFor(bytes))).toMatchObject({ next: 2, leaderEpoch: 4, droppedBytes, hasMore: false });
  });
});

describe('obstacles', () => {
  const flipped = (bytes: Buffer, at: number, bits = 1) =>
    bytes.fill(bytes.at(at)! ^ bits, bytes.length + at, bytes.length + at + 1);
  const head = writeBatch(batchOf([0, 1]));
  const after = (...batches: (SourceBatch | Buffer)[]) =>
    Buffer.concat([head, ...batches.map((batch) => (Buffer.isBuffer(batch) ? batch : writeBatch(batch)))]);
  const withThird = (fields: Partial<SourceRecord>) => {
    const batch = batchOf([2, 3, 4], { codec: 'lz4' });
    Object.assign(batch.records[1]!, fields);
    return after(batch);
  };
  const second = () => writeBatch(batchOf([2, 3]));
  const magic1 = Buffer.from(`000000000000000400000016000000000100${'00'.repeat(8)}ffffffffffffffff`, 'hex');
  const refuse = (record: KafkaRecord) => {
    if (record.value === null) throw new Error('No schema.');
    return record;
  };

  const cases: [what: string, reason: string, offset: number, end: number, request: PackRequest][] = [
    ['a wrong checksum', 'corrupt-batch', 2, 4, requestFor(after(flipped(second(), -2), batchOf([4])))],
    ['a flipped control bit', 'corrupt-batch', 2, 4, requestFor(after(flipped(second(), 22 - second().length, 32)))],
    ['offsets that go back', 'corrupt-batch', 2, 3, requestFor(after(batchOf([1])))],
    ['bad zstd', 'corrupt-batch', 2, 3, requestFor(after(batchOf([2], { codec: 'zstd', payload: Buffer.from('x') })))],
    ['magic 1', 'old-format', 2, 5, requestFor(after(magic1))],
    ['a huge record', 'oversized-record', 3, 4, requestFor(withThird({ value: randomBytes(1_100_000) }))],
    ['a null key', 'null-key', 3, 4, requestFor(withThird({ key: null }), { link: { targetCompacted: true } })],
    ['a stranger', 'unknown-origin', 2, 4, requestFor(after(batchOf([2, 3], { producer: from(UNKNOWN) })))],
    ['a refusal', 'transform-refused', 3, 4, requestFor(withThird({ value: null }), { link: { transform: refuse } })],
    [
      'a thinned promise',
      'promise-broken',
      3,
      5,
      requestFor(after(batchOf([2, 5])), { promised: promise(6, span(0, 6)) }),
    ],
    ['a vanished batch', 'promise-broken', 2, 4, requestFor(after(batchOf([9])), { promised: promise(4, span(0, 4)) })],
    [
      'a lost tail',
      'promise-broken',
      3,
      4,
      requestFor(after(batchOf([2], { length: 2 })), { promised: promise(4, span(0, 4)) }),
    ],
    [
      'a replaced batch',
      'source-truncated',
      2,
      4,
      requestFor(after(batchOf([2, 3], { leaderEpoch: 1 })), { promised: promise(4, span(0, 4)) }),
    ],
  ];

  test.each(cases)('%s stops as %s at %i, with all before it packed', (_what, reason, offset, end, request) => {
    const packed = pack(request);
    expect(packed).toMatchObject({ next: offset, hasMore: false, obstacle: { reason, offset, end } });
    expect(deliver(packed, request)).toHaveLength(offset);
  });
});

describe('bounds', () => {
  test('a response of small bombs is packed a little at a time', () => {
    const bomb = writeBatch(batchOf([0], { codec: 'zstd' }, { value: Buffer.alloc(8 << 20) }));
    const bombs = Array.from({ length: 1000 }, (_, offset) => {
      const copy = Buffer.from(bomb);
      copy.writeInt32BE(offset, 4);
      return copy;
    });
    const { next, hasMore, obstacle } = pack(requestFor(Buffer.concat(bombs)));
    expect([hasMore, obstacle]).toEqual([true, undefined]);
    expect(next).toBeGreaterThan(0);
    expect(next).toBeLessThan(5);
  });

  test('spans stop at a batch boundary, or inside a batch that alone would overflow the journal', () => {
    const gappy = fetched(batchOf([0, 2, 4]), batchOf([6, 8]));
    expect(pack(requestFor(gappy, { maxSpans: 2 }))).toMatchObject({ next: 6, hasMore: true, spans: { length: 3 } });
    const sieve = fetched(batchOf(Array.from({ length: 6000 }, (_, i) => 2 * i)));
    expect(pack(requestFor(sieve, { maxSpans: 4 }))).toMatchObject({
      next: 8200,
      hasMore: true,
      spans: { length: 4100 },
    });
  });
});
