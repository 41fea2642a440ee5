import { randomBytes } from 'node:crypto';
import { crc32c } from '@node-rs/crc32';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type SourceBatch, squeeze, writeBatch, xerial } from '../../test/support/batches.ts';
import { CODECS, type KafkaRecord } from '../model/records.ts';
import { batchesIn, CorruptBatchError, offsetAfter, readBatch } from './batch.ts';
import { committedBatches } from './committed.ts';
import { compress, decompress, MAX_PLAIN_BYTES, surelyFits } from './compression.ts';
import { checkCrcs } from './crc.ts';
import { decodeBatch } from './decode.ts';
import { encodeBatch } from './encode.ts';
import { advanceSequence, stamp } from './stamp.ts';

const NOW = 1_800_000_000_000;
const DAY = 86_400_000;
const COMPRESSED = CODECS.filter((codec) => codec !== 'none');

const decode = (bytes: Buffer) => decodeBatch(readBatch(bytes, 0)!);
const recordAt = (timestampMs: number, value = Buffer.from('v')): KafkaRecord => ({
  timestampMs,
  key: null,
  value,
  headers: [],
});
const stored = (records: KafkaRecord[], more: Partial<SourceBatch> = {}) => {
  const baseOffset = more.baseOffset ?? 0;
  return writeBatch({
    baseOffset,
    length: records.length,
    records: records.map((record, i) => ({ ...record, offset: baseOffset + i, timestamp: BigInt(record.timestampMs) })),
    ...more,
  });
};
const numbered = (records: KafkaRecord[], from = 0) => records.map((record, i) => ({ ...record, offset: from + i }));

const anyBytes = fc.uint8Array({ maxLength: 80, size: 'max' }).map((bytes) => Buffer.from(bytes));
const anyRecords = fc.array(
  fc.record({
    timestampMs: fc.oneof(fc.constant(-1), fc.integer({ min: NOW, max: NOW + 99 }), fc.maxSafeNat()),
    key: fc.option(anyBytes),
    value: fc.option(anyBytes),
    headers: fc.array(fc.record({ key: anyBytes, value: fc.option(anyBytes) }), { maxLength: 2 }),
  }),
  { minLength: 1, maxLength: 5 },
);
const anyCodec = fc.constantFrom(...CODECS);

describe('encoding', () => {
  test('any records come back exactly, in any codec', () => {
    void fc.assert(
      fc.property(anyRecords, anyCodec, (records, codec) => {
        expect(decode(encodeBatch(records, codec))).toEqual(numbered(records));
      }),
      { seed: 1 },
    );
  });

  test('what another writer stored is read exactly, at any offset', () => {
    void fc.assert(
      fc.property(anyRecords, anyCodec, fc.boolean(), fc.nat(2 ** 20), (records, codec, framed, high) => {
        const baseOffset = high * (2 ** 32 - 1);
        expect(decode(stored(records, { codec, framed, baseOffset }))).toEqual(numbered(records, baseOffset));
      }),
      { seed: 2 },
    );
  });

  test('timestamps of -1, 30 days apart and decades apart are written as Kafka defines them', () => {
    const times = [NOW, -1, NOW + 30 * DAY, NOW - 30 * DAY, NOW + 2 ** 31, 0, NOW + 20_000 * DAY, 1.8e18];
    const records = times.map((time) => recordAt(time));
    const ours = encodeBatch(records);
    expect(ours.subarray(61)).toEqual(stored(records).subarray(61));
    expect(readBatch(ours, 0)).toMatchObject({ baseTimestampMs: NOW, maxTimestampMs: 1.8e18, idHigh: -1, idLow: -1 });
  });

  test('timestamps beyond the precision of a double survive decoding and encoding', () => {
    const times = [0n, 1_800_000_000_000_000_001n, 2n ** 63n - 1n];
    const records = times.map((timestamp, offset) => ({ ...recordAt(0), offset, timestamp }));
    const theirs = writeBatch({ baseOffset: 0, length: 3, records });
    const ours = encodeBatch(decode(theirs));
    expect([ours.subarray(21, 43), ours.subarray(57)]).toEqual([theirs.subarray(21, 43), theirs.subarray(57)]);
  });

  test('a LogAppendTime batch gives every record the append time', () => {
    const records = decode(stored([recordAt(5), recordAt(9)], { appendTime: BigInt(NOW) }));
    expect(records.map(({ timestampMs }) => timestampMs)).toEqual([NOW, NOW]);
  });

  test.each(COMPRESSED)('several %s payloads decompress in one call', (codec) => {
    const plains = [Buffer.alloc(300, 'one'), randomBytes(9), Buffer.alloc(300_000, 'three'), Buffer.alloc(50, 'four')];
    const parts = plains.map((plain, i) => squeeze(codec, plain, i % 2 === 1));
    let end = 0;
    const payloads = parts.map(({ length }) => ({ at: end, end: (end += length) }));
    expect(decompress(codec, Buffer.concat(parts), payloads, MAX_PLAIN_BYTES).equals(Buffer.concat(plains))).toBe(true);
  });

  test.each(COMPRESSED)('%s never outgrows the room that is said to be sure', (codec) => {
    for (const room of [70, 200, 5000, 300_000]) {
      expect(compress(codec, randomBytes(surelyFits(room))).length).toBeLessThanOrEqual(room);
    }
  });
});

describe('headers', () => {
  test('a batch that is cut short is left out', () => {
    const first = stored([recordAt(1)]);
    const both = Buffer.concat([first, stored([recordAt(2)], { baseOffset: 1, length: 9 })]);
    for (let size = first.length; size < both.length; size++) {
      expect([...batchesIn(both.subarray(0, size))].map(offsetAfter)).toEqual([1]);
    }
    expect([...batchesIn(both)].map(offsetAfter)).toEqual([1, 10]);
  });

  test('a producer is aborted only up to its marker', () => {
    const [a, b] = [
      { idHigh: 0, idLow: 1 },
      { idHigh: 1, idLow: 1 },
    ];
    const log: Partial<SourceBatch>[] = [
      { producer: a, transactional: true },
      { producer: a, marker: 'commit' },
      { producer: a, transactional: true },
      { producer: b, transactional: true },
      { producer: b, marker: 'commit' },
      { producer: a, transactional: true },
      { producer: a, marker: 'abort' },
      { producer: a, transactional: true },
      { records: [] },
    ];
    const bytes = Buffer.concat(log.map((more, baseOffset) => stored([recordAt(1)], { baseOffset, ...more })));
    const kept = [...committedBatches(bytes, [{ ...a, firstOffset: 2 }])];
    expect(kept.map(({ baseOffset }) => baseOffset)).toEqual([0, 3, 7]);
  });
});

describe('stamping', () => {
  const producer = { idHigh: 0x6b6fffff, idLow: -5, epoch: 32_767 };
  const isIntact = (batch: Buffer) => crc32c(batch.subarray(21)) === batch.readUInt32BE(17);

  test('the patched checksum is the one that reading the batch would give', () => {
    for (const size of [0, 1, 1980, 2047, 2048, 70_000, 4_194_304, 9_000_001]) {
      const more = { baseOffset: 2 ** 40, leaderEpoch: 9, transactional: true };
      const batch = stored([recordAt(NOW, Buffer.alloc(size, 'kferry'))], more);
      for (const sequence of [0, 2 ** 31 - 1]) {
        stamp(batch, producer, sequence);
        expect(isIntact(batch)).toBe(true);
        const header = readBatch(batch, 0)!;
        expect([header.baseOffset, header.leaderEpoch, header.isTransactional]).toEqual([0, -1, false]);
        expect({ idHigh: header.idHigh, idLow: header.idLow, epoch: header.producerEpoch }).toEqual(producer);
        expect(header.baseSequence).toBe(sequence);
      }
    }
  });

  test('damage from before the stamp is still seen after it', () => {
    const batch = stored([recordAt(NOW)]);
    batch[batch.length - 2]! ^= 1;
    stamp(batch, producer, 0);
    expect(isIntact(batch)).toBe(false);
  });

  test('clearing the delete horizon keeps the times of the records', () => {
    const records = [recordAt(NOW), recordAt(NOW + 5)];
    const batch = stored(records, { deleteHorizon: BigInt(NOW + DAY) });
    stamp(batch, producer, 0);
    expect(batch.readInt16BE(21)).toBe(0);
    expect(decode(batch)).toEqual(numbered(records));
  });

  test('sequences wrap at 2^31', () => {
    expect([advanceSequence(2 ** 31 - 2, 1), advanceSequence(2 ** 31 - 2, 2)]).toEqual([2 ** 31 - 1, 0]);
    expect(advanceSequence(2 ** 31 - 1, 2 ** 31 - 1)).toBe(2 ** 31 - 2);
  });
});

describe('bad input', () => {
  test('checking many batches at once sees a flipped bit in any of them', () => {
    const bytes = Buffer.concat([0, 1, 2].map((baseOffset) => stored([recordAt(NOW)], { baseOffset })));
    const batches = [...batchesIn(bytes)];
    checkCrcs(batches);
    for (const { at, sizeBytes } of batches) {
      for (let i = at + 17; i < at + sizeBytes; i++) {
        bytes[i]! ^= 16;
        expect(() => checkCrcs(batches)).toThrow('checksum');
        bytes[i]! ^= 16;
      }
    }
  });

  test('a damaged batch with a right checksum is read whole or called corrupt', () => {
    const edits = fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 1, 2, 0x7f, 0x80, 0xff)), { minLength: 1 });
    let refused = 0;
    void fc.assert(
      fc.property(anyRecords, anyCodec, fc.boolean(), edits, (records, codec, framed, changes) => {
        const bytes = stored(records, { codec, framed });
        for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
        bytes.writeUInt32BE(crc32c(bytes.subarray(21)), 17);
        try {
          for (const batch of batchesIn(bytes)) expect(decodeBatch(batch)).toHaveLength(batch.count);
        } catch (error) {
          if (!(error instanceof CorruptBatchError)) throw error;
          refused++;
        }
      }),
      { seed: 3, numRuns: 2000 },
    );
    expect(refused).toBeGreaterThan(1000);
  });

  test.each(['lz4', 'snappy'] as const)('%s still works after thousands of damaged inputs', (codec) => {
    const plain = Buffer.alloc(500, 'kferry');
    const good = squeeze(codec, plain);
    const bad = Buffer.from(good).fill(0xfe, 12, 24);
    const open = (bytes: Buffer) => decompress(codec, bytes, [{ at: 0, end: bytes.length }], MAX_PLAIN_BYTES);
    for (let i = 0; i < 2500; i++) expect(() => open(bad)).toThrow(CorruptBatchError);
    expect(open(good)).toEqual(plain);
  });

  test.each(COMPRESSED)('%s opens up to the limit and not a byte more', (codec) => {
    const plain = Buffer.concat([randomBytes(70_000), Buffer.alloc(300_000, 'kferry')]);
    for (const bytes of [squeeze(codec, plain), ...(codec === 'snappy' ? [xerial(plain, 32_768)] : [])]) {
      const open = (limit: number) => decompress(codec, bytes, [{ at: 0, end: bytes.length }], limit);
      expect(open(plain.length).equals(plain)).toBe(true);
      expect(() => open(plain.length - 1)).toThrow('decompresses to more than');
    }
  });

  test('millions of empty headers or records are refused before they fill the heap', () => {
    const headers = Array.from({ length: 100_001 }, () => ({ key: Buffer.alloc(0), value: null }));
    expect(() => decode(encodeBatch([{ ...recordAt(0), headers }], 'zstd'))).toThrow('over 100,000 headers');

    const count = 2_000_001;
    const swarm = stored([], { length: count, payload: Buffer.alloc(7 * count, '0c000000010100', 'hex') });
    swarm.writeInt32BE(count, 57);
    swarm.writeUInt32BE(crc32c(swarm.subarray(21)), 17);
    expect(() => decode(swarm)).toThrow('over 2,000,000 records');
  });

  test.each(COMPRESSED)('a %s bomb of 2 GiB is refused without being unpacked', (codec) => {
    const zeros = Buffer.alloc(4 << 20);
    const unit = codec === 'snappy' ? xerial(zeros, zeros.length) : squeeze(codec, zeros);
    const [head, tail] = { gzip: [0, 0], zstd: [0, 0], lz4: [7, 4], snappy: [16, 0] }[codec] as [number, number];
    const middle = Array.from({ length: 512 }, () => unit.subarray(head, unit.length - tail));
    const payload = Buffer.concat([unit.subarray(0, head), ...middle, unit.subarray(unit.length - tail)]);
    const bomb = stored([recordAt(NOW)], { codec, payload });
    const peakKib = process.resourceUsage().maxRSS;
    expect(() => decode(bomb)).toThrow('decompresses to more than 64 MiB');
    expect(process.resourceUsage().maxRSS - peakKib).toBeLessThan(200 * 1024);
  });
});
