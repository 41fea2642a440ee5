import { randomBytes } from 'node:crypto';
import { crc32c } from '@node-rs/crc32';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  DROPPED,
  FORWARDED,
  OWN,
  requestFor,
  type SourceBatch,
  type SourceRecord,
  UNKNOWN,
  writeBatch,
} from '../../test/support/batches.ts';
import { sourceOffset } from '../model/offsets.ts';
import { type AbortedTransaction, CODECS, type KafkaRecord } from '../model/records.ts';
import { readBatch } from '../records/batch.ts';
import { RecordCursor } from '../records/cursor.ts';
import { stamp } from '../records/stamp.ts';
import { newProducerIdHigh, type OriginId } from '../routes/origin.ts';
import { pack } from './pack.ts';
import type { Packed, PackRequest, Span } from './parcel.ts';

const NOW = 1_800_000_000_000n;
const from = (origin: OriginId) => ({ idHigh: newProducerIdHigh(() => 0.5), idLow: origin });
const span = (offset: number, length: number, origin = OWN): Span => ({ offset: sourceOffset(offset), length, origin });
const promise = (end: number, ...spans: Span[]) => ({ spans, end: sourceOffset(end), leaderEpoch: 0 });
const fetched = (...batches: SourceBatch[]) => Buffer.concat(batches.map(writeBatch));

function batchOf(offsets: number[], more: Partial<SourceBatch> = {}, fields: Partial<SourceRecord> = {}): SourceBatch {
  const records = offsets.map((offset) => {
    const key = Buffer.from(`${offset}`);
    return { offset, timestamp: NOW + BigInt(offset), key, value: key, headers: [], ...fields };
  });
  return { baseOffset: offsets[0]!, length: offsets.at(-1)! - offsets[0]! + 1, records, ...more };
}

const hex = (bytes: Buffer | null) => bytes?.toString('hex') ?? null;
const describeRecord = (origin: number, time: bigint, { key, value, headers }: Omit<KafkaRecord, 'timestampMs'>) =>
  JSON.stringify([origin, `${time}`, hex(key), hex(value), headers.map((h) => [hex(h.key), hex(h.value)])]);

/** What a target would hold, after checking each parcel as a broker does. */
function deliver({ parcels }: Packed, { link }: PackRequest): string[] {
  return parcels.flatMap(({ bytes, count, origin, timestampMs }) => {
    stamp(bytes, { ...from(origin), epoch: 0 }, 0);
    const batch = readBatch(bytes, 0)!;
    expect([batch.sizeBytes, batch.count, batch.lastOffsetDelta + 1]).toEqual([bytes.length, count, count]);
    expect(bytes.readInt16BE(21)).toBeLessThan(5);
    expect(bytes.length).toBeLessThanOrEqual(link.maxBatchBytes);
    const cursor = new RecordCursor([batch]);
    const records = [];
    let largest = -Infinity;
    for (cursor.enter(batch); cursor.next(); ) {
      records.push(describeRecord(origin, cursor.wideTimestamp ?? BigInt(cursor.timestampMs), cursor.read()));
      largest = Math.max(largest, cursor.timestampMs);
    }
    expect(batch.maxTimestampMs).toBe(largest);
    expect(timestampMs).toBeLessThanOrEqual(largest);
    return records;
  });
}

const anyBytes = fc.option(fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from(bytes)));
const anyRecord = fc.record({
  timestamp: fc.oneof(
    { weight: 8, arbitrary: fc.bigInt(NOW, NOW + 999n) },
    fc.constantFrom(-1n, 0n, NOW + 2n ** 31n),
    fc.bigInt(0n, 2n ** 63n - 1n),
  ),
  key: anyBytes,
  value: anyBytes,
  headers: fc.array(fc.record({ key: fc.constant(Buffer.from('h')), value: anyBytes }), { maxLength: 2 }),
});
const rarely = <T>(value: T) => fc.constantFrom(undefined, undefined, undefined, undefined, value);
const anyEntry = fc.record({
  slots: fc.array(fc.option(anyRecord, { freq: 10 }), { minLength: 1, maxLength: 5 }),
  gap: rarely(3),
  codec: fc.option(fc.constantFrom(...CODECS), { freq: 2, nil: undefined }),
  framed: fc.boolean(),
  appendTime: rarely(NOW + 5000n),
  deleteHorizon: rarely(NOW + 500n),
  writer: fc.constantFrom('plain', 'plain', 'plain', 'forwarded', 'dropped', 0, 0, 1),
  marker: fc.constantFrom(undefined, 'commit', 'abort'),
});

/** A source log, and the records that a naive mirror would copy from it. */
const anyLog = fc
  .tuple(fc.array(anyEntry, { maxLength: 14, size: 'max' }), fc.constantFrom(...CODECS))
  .map(([entries, usual]) => {
    const batches: SourceBatch[] = [];
    const aborted: AbortedTransaction[] = [];
    const wanted = new Map<number, { origin: OriginId; record: SourceRecord }>();
    const open = new Map<number, SourceBatch[]>();
    let next = 2 ** 32 - 9;
    for (const { slots, gap = 0, writer, marker, codec = usual, ...more } of entries) {
      const baseOffset = next + gap;
      const records = slots.flatMap((slot, i) => (slot ? [{ ...slot, offset: baseOffset + i }] : []));
      const origin = writer === 'forwarded' ? FORWARDED : writer === 'dropped' ? DROPPED : OWN;
      const transactional = typeof writer === 'number';
      const producer = transactional ? { idHigh: writer, idLow: 9 } : origin === OWN ? undefined : from(origin);
      const batch = { ...more, baseOffset, length: slots.length, records, codec, producer, transactional };
      batches.push(batch);
      next = baseOffset + slots.length;
      for (const record of origin === DROPPED ? [] : records) {
        wanted.set(record.offset, { origin, record: { ...record, timestamp: more.appendTime ?? record.timestamp } });
      }
      if (!transactional) continue;
      const transaction = [...(open.get(writer) ?? []), batch];
      open.set(writer, marker ? [] : transaction);
      if (marker) batches.push({ baseOffset: next++, length: 1, records: [], marker, producer });
      if (marker !== 'abort') continue;
      aborted.unshift({ ...producer!, firstOffset: transaction[0]!.baseOffset });
      for (const { offset } of transaction.flatMap((part) => part.records)) wanted.delete(offset);
    }
    return { bytes: fetched(...batches), aborted, wanted, start: 2 ** 32 - 9, end: next };
  });

const dropNullValues = (record: KafkaRecord) => (record.value ? record : undefined);
const anyLink = fc.record({
  maxBatchBytes: fc.constantFrom(300, 700, 1_048_588),
  compress: rarely('lz4' as const),
  transform: rarely(dropNullValues),
});
const offsetsOf = (spans: Span[]) =>
  spans.flatMap(({ offset, length, origin }) => Array.from({ length }, (_, i) => [offset + i, origin]));

describe('against a naive mirror', () => {
  test('every committed record arrives once, in order and exact, however packing is cut up', () => {
    const options = fc.record({ link: anyLink, maxSpans: fc.constantFrom(1, 2, 99) });
    void fc.assert(
      fc.property(anyLog, options, fc.nat(6), ({ bytes, aborted, wanted, start, end }, more, skipped) => {
        const first = Math.min(start + skipped, end);
        const request = requestFor(bytes, { ...more, aborted, from: first });
        const arrived: string[] = [];
        const spans: Span[] = [];
        for (let hasMore = true; hasMore; ) {
          const before = Buffer.from(bytes);
          const packed = pack(request);
          expect(bytes.equals(before)).toBe(true);
          expect(packed.obstacle).toBeUndefined();
          if (packed.hasMore) expect(packed.next).toBeGreaterThan(request.from);
          arrived.push(...deliver(packed, request));
          spans.push(...packed.spans);
          ({ hasMore, next: request.from } = packed);
        }
        const expected = [...wanted.values()].filter(
          ({ record }) => record.offset >= first && (record.value || !more.link.transform),
        );
        expect(arrived).toEqual(expected.map(({ origin, record }) => describeRecord(origin, record.timestamp, record)));
        expect(offsetsOf(spans)).toEqual(expected.map(({ origin, record }) => [record.offset, origin]));
        expect(request.from).toBe(end);
      }),
      { seed: 1, numRuns: 400 },
    );
  });

  test('a promise is replayed exactly, whatever the link says now', () => {
    const picks = fc.array(fc.constantFrom(true, true, true, false), { minLength: 7, maxLength: 7 });
    void fc.assert(
      fc.property(anyLog, anyLink, picks, fc.nat(40), ({ bytes, aborted, wanted, start, end }, link, pick, length) => {
        const promisedEnd = Math.min(start + length, end);
        const owed = [...wanted.values()].filter(({ record }, i) => record.offset < promisedEnd && pick[i % 7]);
        const spans: Span[] = [];
        for (const { record, origin } of owed) {
          const last = spans.at(-1);
          if (last?.origin === origin && last.offset + last.length === record.offset) last.length++;
          else spans.push(span(record.offset, 1, origin));
        }
        const drops = new Set([DROPPED, FORWARDED]);
        const promised = promise(promisedEnd, ...spans);
        const request = requestFor(bytes, { aborted, from: start, promised, link: { ...link, drops } });
        const packed = pack(request);

        const fresh = [...wanted.values()].filter(
          ({ origin, record }) => record.offset >= promisedEnd && origin === OWN && (record.value || !link.transform),
        );
        expect(deliver(packed, request)).toEqual(
          [...owed, ...fresh].map(({ origin, record }) => describeRecord(origin, record.timestamp, record)),
        );
        expect(offsetsOf(packed.spans)).toEqual(fresh.map(({ record }) => [record.offset, OWN]));
        expect([packed.next, packed.obstacle]).toEqual([end, undefined]);
      }),
      { seed: 2, numRuns: 400 },
    );
  });

  test('damaged bytes give at worst an obstacle, with every parcel accounted for', () => {
    const edits = fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 1, 2, 0x7f, 0x80, 0xff)), { minLength: 1 });
    let obstacles = 0;
    void fc.assert(
      fc.property(anyLog, anyLink, fc.array(edits, { minLength: 5 }), ({ bytes, aborted, start }, link, rounds) => {
        fc.pre(bytes.length > 0);
        for (const [round, changes] of rounds.entries()) {
          const damaged = Buffer.from(bytes);
          for (const [at, byte] of changes) damaged[at % damaged.length] = byte;
          // Right checksums let the damage reach the decompressors and the record parser.
          for (let at = 0, end = 0; round % 3 > 0 && at < bytes.length; at = end) {
            end = at + 12 + bytes.readInt32BE(at + 8);
            damaged.writeUInt32BE(crc32c(damaged.subarray(at + 21, end)), at + 17);
          }
          const request = requestFor(damaged, {
            aborted,
            from: start,
            link: { ...link, ...(round % 2 && { transform: dropNullValues }) },
          });
          const { parcels, spans, next, obstacle } = pack(request);
          expect(parcels.reduce((sum, { count }) => sum + count, 0)).toBe(offsetsOf(spans).length);
          if (obstacle) obstacles++;
          expect(obstacle === undefined || (obstacle.offset === next && obstacle.end > next)).toBe(true);
        }
      }),
      { seed: 3, numRuns: 250 },
    );
    expect(obstacles).toBeGreaterThan(500);
  });
});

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
