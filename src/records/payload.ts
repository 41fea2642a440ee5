import { formatBytes } from '../model/units.ts';
import { CorruptBatchError } from './batch.ts';

/** A stretch of a buffer. It is much cheaper to make than a `subarray`. */
export interface Stretch {
  at: number;
  end: number;
}

export const NOTHING = Buffer.alloc(0);

const scratch = Buffer.allocUnsafeSlow(256 * 1024);

/** Joins stretches of `bytes` between a head and a tail. The next call may overwrite the result. */
export function join(head: Buffer, bytes: Buffer, stretches: readonly Stretch[], tailZeros = 0): Buffer {
  const sizeBytes = stretches.reduce((sum, { at, end }) => sum + end - at, head.length + tailZeros);
  const joined = sizeBytes <= scratch.length ? scratch.subarray(0, sizeBytes) : Buffer.allocUnsafe(sizeBytes);
  let size = head.copy(joined);
  for (const { at, end } of stretches) size += bytes.copy(joined, size, at, end);
  return joined.fill(0, size);
}

/**
 * Frees what a codec has returned, and empties every view of it. Left to the collector, such buffers pile up to 90 MB
 * and cost a page fault every 4 kB. A part of a larger buffer may be shared, and is left alone.
 */
export function free(output: Buffer): void {
  if (output.length > 0 && output.length === output.buffer.byteLength) (output.buffer as ArrayBuffer).transfer(0);
}

/** Moves what a codec has returned between a head and a tail. The next call may overwrite the result. */
export function wrap(head: Buffer, output: Buffer, tailZeros = 0): Buffer {
  const wrapped = join(head, output, [{ at: 0, end: output.length }], tailZeros);
  free(output);
  return wrapped;
}

export function tooLarge(limitBytes: number): CorruptBatchError {
  return new CorruptBatchError(`it decompresses to more than ${formatBytes(limitBytes)}, the most that kferry opens`);
}
