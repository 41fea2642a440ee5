import { crc32c } from '@node-rs/crc32';
import { AT, type Batch, CorruptBatchError } from './batch.ts';

// CRC-32C is a remainder of polynomials, so a checksum can be patched or joined to another without reading the
// bytes again. Polynomials are held as the CRC holds them: the highest bit is x^0.
const POLYNOMIAL = 0x82f63b78 | 0;
const ONE = 1 << 31;
const X_TO_THE_8 = ONE >>> 8;

function multiply(a: number, b: number): number {
  let product = 0;
  for (; a !== 0; a <<= 1) {
    product ^= b & (a >> 31);
    b = (b >>> 1) ^ (POLYNOMIAL & -(b & 1));
  }
  return product;
}

const DIGIT_BITS = 11;
const DIGITS = 1 << DIGIT_BITS;

/** x^(8n), for each value of each of the three digits of n. */
const POWERS = new Int32Array(3 * DIGITS);
for (let i = 0, step = X_TO_THE_8, power = ONE; i < POWERS.length; i++) {
  if (i > 0 && i % DIGITS === 0) [step, power] = [power, ONE];
  POWERS[i] = power;
  power = multiply(power, step);
}

/** The state after `count` more zero bytes. */
export function shift(state: number, count: number): number {
  for (let row = 0; count !== 0; row += DIGITS, count >>>= DIGIT_BITS) {
    state = multiply(state, POWERS[row + (count & (DIGITS - 1))]!);
  }
  return state;
}

/** What a byte adds to the state when 0, 1, 2 or 3 more follow it. */
const SLICES = Int32Array.from({ length: 1024 }, (_, i) => shift(i & 0xff, 1 + (i >> 8)));

/** The state after a few more bytes, without the inversions that begin and end a checksum. */
export function feed(state: number, bytes: Buffer, at: number, end: number): number {
  for (; at + 4 <= end; at += 4) {
    state =
      SLICES[768 + ((state ^ bytes[at]!) & 0xff)]! ^
      SLICES[512 + (((state >>> 8) ^ bytes[at + 1]!) & 0xff)]! ^
      SLICES[256 + (((state >>> 16) ^ bytes[at + 2]!) & 0xff)]! ^
      SLICES[(state >>> 24) ^ bytes[at + 3]!]!;
  }
  for (; at < end; at++) state = (state >>> 8) ^ SLICES[(state ^ bytes[at]!) & 0xff]!;
  return state;
}

/** Below this many bytes, a call into the library costs more than the work. */
const SHORT_BYTES = 128;

export function checksum(bytes: Buffer, at: number, end: number): number {
  return end - at < SHORT_BYTES ? ~feed(-1, bytes, at, end) : crc32c(bytes.subarray(at, end)) | 0;
}

/**
 * Checks batches that lie in order in one buffer. Neighbours are checked in one call: the checksums that they
 * claim are joined, with the bytes between them, into the one that the whole stretch must have.
 */
export function checkCrcs(batches: readonly Batch[]): void {
  for (let i = 0; i < batches.length; ) {
    const { bytes, at, sizeBytes, crc } = batches[i++]!;
    let expected = crc;
    let end = at + sizeBytes;
    for (let next = batches[i]; next && next.at - end < SHORT_BYTES; next = batches[++i]) {
      const covered = next.at + AT.attributes;
      expected = shift(~feed(~expected, bytes, end, covered), next.sizeBytes - AT.attributes) ^ next.crc;
      end = next.at + next.sizeBytes;
    }
    if (checksum(bytes, at + AT.attributes, end) !== expected) throw new CorruptBatchError('its checksum is wrong');
  }
}
