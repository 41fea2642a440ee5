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
} from '../../test/support/batches.ts';
import { deliver, describeRecord, fetched, from, NOW, promise, span } from '../../test/support/packing.ts';
import { type AbortedTransaction, CODECS, type KafkaRecord } from '../model/records.ts';
import { type OriginId } from '../routes/origin.ts';
import { pack } from './pack.ts';
import type { Span } from './parcel.ts';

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
        for (let hasMore = true; hasMore;) {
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
