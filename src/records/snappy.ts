import { snappy } from './addons.ts';
import { join, type Stretch, tooLarge } from './payload.ts';

/** Java writes snappy-java's ("xerial") framing: this magic, two versions, then blocks with their lengths. */
const XERIAL_MAGIC = [0x82534e41, 0x50505900];
const XERIAL_HEADER_BYTES = 16;
/** Three bytes copy at most 64. */
const MAX_RATIO = 22;

/**
 * Decompresses raw and xerial payloads in one call. A block is its plain size and then steps that refer
 * only backwards, so the steps of many blocks under the sum of their sizes are one block.
 */
export function decompressSnappy(bytes: Buffer, payloads: readonly Stretch[], limitBytes: number): Buffer {
  const steps: Stretch[] = [];
  let plainBytes = 0;
  for (const { at, end } of payloads) {
    if (!isXerial(bytes, at, end)) {
      plainBytes += readBlock(bytes, at, end, steps);
      continue;
    }
    for (let block = at + XERIAL_HEADER_BYTES; block < end;) {
      const blockEnd = block + 4 + bytes.readUInt32BE(block);
      if (blockEnd > end) throw new Error('a block is cut short');
      plainBytes += readBlock(bytes, block + 4, blockEnd, steps);
      block = blockEnd;
    }
  }
  if (plainBytes > limitBytes) throw tooLarge(limitBytes);

  const size: number[] = [];
  for (; plainBytes > 0x7f; plainBytes >>>= 7) size.push(0x80 | (plainBytes & 0x7f));
  return snappy().uncompressSync(join(Buffer.from([...size, plainBytes]), bytes, steps)) as Buffer;
}

function isXerial(bytes: Buffer, at: number, end: number): boolean {
  return end - at >= XERIAL_HEADER_BYTES && XERIAL_MAGIC.every((word, i) => bytes.readUInt32BE(at + 4 * i) === word);
}

/** Adds the block's steps, and returns its plain size. */
function readBlock(bytes: Buffer, at: number, end: number, steps: Stretch[]): number {
  let size = 0;
  for (let scale = 1; at < end && scale < 2 ** 35; scale *= 128) {
    const byte = bytes[at++]!;
    size += (byte & 0x7f) * scale;
    if (byte > 0x7f) continue;
    if (size > MAX_RATIO * (end - at)) break;
    steps.push({ at, end });
    return size;
  }
  throw new Error('a block states an impossible size');
}
