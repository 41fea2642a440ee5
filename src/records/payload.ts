import { formatBytes } from '../model/units.ts';
import { CorruptBatchError } from './batch.ts';

/** A stretch of a buffer. It is much cheaper to make than a `subarray`. */
export interface Stretch {
  at: number;
  end: number;
}

const scratch = Buffer.allocUnsafeSlow(256 * 1024);

/** Joins stretches of `bytes` between a head and a tail. The next call may overwrite the result. */
export function join(head: Buffer, bytes: Buffer, stretches: readonly Stretch[], tailZeros = 0): Buffer {
  const sizeBytes = stretches.reduce((sum, { at, end }) => sum + end - at, head.length + tailZeros);
  const joined = sizeBytes <= scratch.length ? scratch.subarray(0, sizeBytes) : Buffer.allocUnsafe(sizeBytes);
  let size = head.copy(joined);
  for (const { at, end } of stretches) size += bytes.copy(joined, size, at, end);
  return joined.fill(0, size);
}

export function tooLarge(limitBytes: number): CorruptBatchError {
  return new CorruptBatchError(`it decompresses to more than ${formatBytes(limitBytes)}, the most that kferry opens`);
}
