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

/** Four bytes that take the state from zero to where a checksum begins. */
const RESTART = 0x641f6454 | 0;
const scratch = Buffer.allocUnsafeSlow(128 * 1024);

/**
 * Checks batches that lie in order in one buffer, neighbours in one call. In a copy, each batch is followed by the
 * state that it claims, which if true brings the state to zero, and then by zeros and `RESTART`. So the whole has
 * the checksum of the last.
 */
export function checkCrcs(batches: readonly Batch[]): void {
  for (let i = 0; i < batches.length;) {
    let last = batches[i++]!;
    const { bytes, at } = last;
    let end = i;
    while (end < batches.length && endOf(batches[end]!) - at <= scratch.length) end++;
    const isJoined = end > i;
    if (isJoined) bytes.copy(scratch, 0, at, endOf(batches[end - 1]!));
    for (; i < end; last = batches[i++]!) {
      const restartAt = batches[i]!.at - at + AT.crc;
      let gapAt = scratch.writeInt32LE(~last.crc, endOf(last) - at);
      while (gapAt < restartAt) scratch[gapAt++] = 0;
      scratch.writeInt32LE(RESTART, restartAt);
    }
    const found = isJoined
      ? checksum(scratch, AT.attributes, endOf(last) - at)
      : checksum(bytes, at + AT.attributes, endOf(last));
    if (found !== last.crc) throw new CorruptBatchError('its checksum is wrong');
  }
}

const endOf = ({ at, sizeBytes }: Batch) => at + sizeBytes;
