/// <reference types="node" />
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fetchApi } from './fetch.ts';
import { Frame } from './frames.ts';
import { Writer } from './library.ts';
import { produceApi } from './produce.ts';

// The responses are written with the client library's writer, which shares nothing with our reader.

const frame = new Frame(4, false);
const int32 = fc.integer();
const offset = fc.oneof(fc.constant(-1), fc.nat(), fc.maxSafeNat());
const errorCode = fc.integer({ min: -1, max: 200 });
const bytes = (least: number, most: number) =>
  fc.uint8Array({ minLength: least, maxLength: most }).map((b) => Buffer.from(b));
const few = <T>(item: fc.Arbitrary<T>) => fc.array(item, { maxLength: 3 });
/** A field that a later Kafka adds. */
const futureTag = Buffer.of(1, 77, 2, 0xff, 0xff);

const fetched = fc.record({
  partition: fc.nat(),
  errorCode,
  highWatermark: offset,
  lastStableOffset: offset,
  logStartOffset: offset,
  aborted: few(fc.record({ idHigh: int32, idLow: int32, firstOffset: offset })),
  records: bytes(0, 300),
  divergesAt: fc.option(offset, { nil: undefined }),
});

const fetchResponse = few(fc.tuple(bytes(16, 16), few(fetched))).map((topics) => {
  const out = Writer.create()
    .appendInt32(7)
    .appendInt16(0)
    .appendInt32(42)
    .appendUnsignedVarInt(topics.length + 1);
  for (const [id, partitions] of topics) {
    out.append(id).appendUnsignedVarInt(partitions.length + 1);
    for (const p of partitions) {
      out.appendInt32(p.partition).appendInt16(p.errorCode);
      for (const value of [p.highWatermark, p.lastStableOffset, p.logStartOffset]) out.appendInt64(BigInt(value));
      out.appendArray(p.aborted, (w, a) =>
        w.appendInt32(a.idHigh).appendInt32(a.idLow).appendInt64(BigInt(a.firstOffset)),
      );
      out.appendInt32(-1).appendBytes(p.records);
      if (p.divergesAt === undefined) out.append(futureTag);
      else
        out
          .append(Buffer.of(1, 0, 13))
          .appendInt32(3)
          .appendInt64(BigInt(p.divergesAt))
          .appendTaggedFields();
    }
    out.append(futureTag);
  }
  const partitions = topics.flatMap(([id, all]) => all.map((p) => ({ ...p, topicId: id.toString('base64url') })));
  return { body: out.buffer, expected: { throttleTimeMs: 7, errorCode: 0, sessionId: 42, partitions, frame } };
});

const produced = fc.record({
  partition: fc.nat(),
  errorCode,
  baseOffset: offset,
  errorMessage: fc.string({ unit: 'grapheme' }),
});

const produceResponse = (version: number) =>
  few(fc.tuple(bytes(16, 16), few(produced))).map((topics) => {
    const out = Writer.create().appendArray(topics, (topic, [id, partitions]) => {
      if (version >= 13) topic.append(id);
      else topic.appendString(id.toString('base64url'));
      topic.appendArray(partitions, (w, p) => {
        w.appendInt32(p.partition).appendInt16(p.errorCode).appendInt64(BigInt(p.baseOffset)).append(Buffer.alloc(16));
        w.appendUnsignedVarInt(1).appendString(p.errorMessage || null);
      });
    });
    const partitions = topics.flatMap(([id, all]) => all.map((p) => ({ ...p, topic: id.toString('base64url') })));
    return { body: out.appendInt32(7).buffer, expected: { throttleTimeMs: 7, partitions } };
  });

describe.each([
  ['Fetch', fetchApi, 13, fetchResponse],
  ['Produce v9', produceApi, 9, produceResponse(9)],
  ['Produce v13', produceApi, 13, produceResponse(13)],
] as const)('a %s response', (_, api, version, responses: fc.Arbitrary<{ body: Buffer; expected: object }>) => {
  const decode = (body: Buffer) => api.decode(body, version, frame);

  test('is read as it was written', async () => {
    await fc.assert(
      fc.property(responses, ({ body, expected }) => {
        expect(decode(body)).toEqual(expected);
      }),
      { seed: 9, numRuns: 100 },
    );
  });

  test('is refused when cut short', async () => {
    const property = fc.property(responses, fc.nat(), ({ body }, at) => {
      expect(() => decode(body.subarray(0, at % body.length))).toThrow(RangeError);
    });
    await fc.assert(property, { seed: 9, numRuns: 200 });
  });

  test('is refused when damaged, or gives no more than its bytes can hold', async () => {
    const scribble = fc.oneof(
      bytes(1, 4),
      fc.constant(Buffer.of(0xff, 0xff, 0xff, 0xff, 0x0f)),
      fc.constant(Buffer.alloc(6, 0xff)),
    );
    const damages = fc.array(fc.tuple(fc.nat(), scribble), { minLength: 20, maxLength: 20 });
    const outcomes = new Set<string>();
    const property = fc.property(responses, damages, ({ body }, all) => {
      for (const [at, piece] of all) {
        const damaged = Buffer.from(body);
        piece.copy(damaged, at % body.length);
        let count = 0;
        try {
          count = decode(damaged).partitions.length;
          outcomes.add('read');
        } catch (error) {
          outcomes.add((error as Error).name);
        }
        if (count * 30 > body.length) return false;
      }
      return true;
    });
    await fc.assert(property, { seed: 9, numRuns: 250 });
    expect(outcomes).toEqual(new Set(['read', 'RangeError']));
  });
});
