/// <reference types="node" />
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { BadLength, FrameReader } from './frame-reader.ts';
import { Frame } from './frames.ts';

const LIMIT = 100_000;
const reads = fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 70_000 })), { minLength: 1 });

/** Feeds the stream as a socket would: each read fills some of the space that the reader offers. */
function cut(stream: Buffer, readSizes: number[]): { frames: Buffer[]; refused: boolean } {
  const frames: Buffer[] = [];
  const open = (size: number) => {
    if (size < 4 || size > LIMIT) throw new BadLength(size);
    return new Frame(size, true);
  };
  const reader = new FrameReader(open, (frame) => {
    frames.push(Buffer.from(frame.bytes));
    frame.release();
  });
  try {
    for (let at = 0, turn = 0; at < stream.length; turn++) {
      const space = reader.space();
      const length = stream.copy(space, 0, at, at + (turn < 200 ? readSizes[turn % readSizes.length]! : stream.length));
      reader.took(length, space);
      at += length;
    }
    return { frames, refused: false };
  } catch (error) {
    if (!(error instanceof BadLength)) throw error;
    return { frames, refused: true };
  }
}

function cutWhole(stream: Buffer): ReturnType<typeof cut> {
  const frames: Buffer[] = [];
  for (let rest = stream; rest.length >= 4;) {
    const size = rest.readUInt32BE();
    if (size < 4 || size > LIMIT) return { frames, refused: true };
    if (rest.length < 4 + size) break;
    frames.push(rest.subarray(4, 4 + size));
    rest = rest.subarray(4 + size);
  }
  return { frames, refused: false };
}

const size = fc.oneof(
  fc.integer({ min: 4, max: 40 }),
  fc.integer({ min: 16_370, max: 16_400 }),
  fc.integer({ min: 4, max: LIMIT }),
);
const framed = fc.tuple(size, fc.uint8Array({ minLength: 7, maxLength: 7 })).map(([length, pattern]) => {
  const frame = Buffer.alloc(4 + length, pattern);
  frame.writeUInt32BE(length);
  return frame;
});
const same = (a: Buffer[], b: Buffer[]) => a.length === b.length && a.every((frame, index) => frame.equals(b[index]!));

test('frames come out as they went in, however the reads fall', async () => {
  const property = fc.property(fc.array(framed, { maxLength: 8 }), reads, (frames, readSizes) => {
    const bodies = frames.map((frame) => frame.subarray(4));
    expect(same(cut(Buffer.concat(frames), readSizes).frames, bodies)).toBe(true);
  });
  await fc.assert(property, { seed: 9, numRuns: 400 });
});

test('a damaged stream gives the frames before the damage, then waits or refuses', async () => {
  const piece = fc.oneof(framed, fc.uint8Array({ maxLength: 12 }), fc.constant(Buffer.of(0, 0)));
  const property = fc.property(fc.array(piece, { maxLength: 8 }), reads, (pieces, readSizes) => {
    const stream = Buffer.concat(pieces);
    const [got, wanted] = [cut(stream, readSizes), cutWhole(stream)];
    expect([same(got.frames, wanted.frames), got.refused]).toEqual([true, wanted.refused]);
  });
  await fc.assert(property, { seed: 9, numRuns: 400 });
});
