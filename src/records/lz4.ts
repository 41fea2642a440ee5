import { lz4 } from './addons.ts';
import { join, NOTHING, type Stretch, tooLarge, wrap } from './payload.ts';

const FRAME_MAGIC = 0x184d2204;
const FLAG = { contentChecksum: 0x04, contentSize: 0x08, blockChecksums: 0x10 };
/** Version 1, independent blocks and no dictionary: all that Kafka's Lz4BlockInputStream takes. */
const REQUIRED = { mask: 0xe1, flags: 0x60 };
const STORED = 0x80000000;
const END_MARK_BYTES = 4;
const MAX_RATIO = 255;

/** Frame headers, with their checksums, for blocks of up to 64 KiB, 256 KiB, 1 MiB and 4 MiB. */
const HEADERS = ['4082', '50fb', '6051', '7073'].map((tail) => Buffer.from(`04224d1860${tail}`, 'hex'));

const blockBytesOf = (sizeClass: number) => 65_536 << (2 * sizeClass);

/** A frame of one block, which the library makes a third quicker than its own frames. The next call may overwrite it. */
export function compressLz4(plain: Buffer): Buffer {
  const header = HEADERS.find((_, sizeClass) => plain.length <= blockBytesOf(sizeClass));
  const block = header && lz4().compressSync(plain);
  if (!block || block.length >= plain.length) return lz4().compressFrameSync(plain);
  // The library starts a block with its plain size, where a frame has its length.
  block.writeInt32LE(block.length - 4);
  return wrap(header, block, END_MARK_BYTES);
}

/**
 * Decompresses frames in one call, as one frame of all their blocks. Their own checksums are left out,
 * since the batch's CRC covers the same bytes.
 */
export function decompressLz4(bytes: Buffer, frames: readonly Stretch[], limitBytes: number): Buffer {
  const blocks: Stretch[] = [];
  let sizeClass = 0;
  for (const frame of frames) sizeClass = Math.max(sizeClass, readFrame(bytes, frame, blocks));

  // The library takes no limit. Counting exactly is slow, so it is done only where the limit is within reach.
  const blockBytes = blockBytesOf(sizeClass);
  const atMost = blocks.reduce((sum, { at, end }) => sum + Math.min(blockBytes, MAX_RATIO * (end - at)), 0);
  if (atMost > limitBytes && blocks.reduce((sum, block) => sum + plainSize(bytes, block), 0) > limitBytes) {
    throw tooLarge(limitBytes);
  }
  const [lone] = blocks;
  if (lone && blocks.length === 1 && sizeClass === 0 && !(bytes.readInt32LE(lone.at) & STORED)) {
    // The library's call for one block is a fifth quicker. In place of the length it takes room for the output.
    const block = join(NOTHING, bytes, blocks);
    block.writeInt32LE(atMost);
    return lz4().uncompressSync(block);
  }
  return lz4().decompressFrameSync(join(HEADERS[sizeClass]!, bytes, blocks, END_MARK_BYTES));
}

/** Adds the frame's blocks, each with its length field, and returns the index of its header in `HEADERS`. */
function readFrame(bytes: Buffer, { at, end }: Stretch, blocks: Stretch[]): number {
  const flags = bytes.readUInt8(at + 4);
  const sizeClass = (bytes.readUInt8(at + 5) >> 4) - 4;
  if (bytes.readUInt32LE(at) !== FRAME_MAGIC || (flags & REQUIRED.mask) !== REQUIRED.flags || !HEADERS[sizeClass]) {
    throw new Error('the frame header is not one that Kafka takes');
  }
  at += flags & FLAG.contentSize ? 15 : 7;
  while (at < end) {
    const length = bytes.readInt32LE(at);
    if (length === 0) break;
    const blockEnd = at + 4 + (length & ~STORED);
    if (length & ~STORED) blocks.push({ at, end: blockEnd });
    at = blockEnd + (flags & FLAG.blockChecksums ? 4 : 0);
  }
  if (at + END_MARK_BYTES + (flags & FLAG.contentChecksum ? 4 : 0) !== end) {
    throw new Error('the frame does not end with the batch');
  }
  return sizeClass;
}

/** Adds up the lengths of a block's literals and matches. */
function plainSize(bytes: Buffer, { at, end }: Stretch): number {
  if (bytes.readInt32LE(at) & STORED) return end - at - 4;
  const length = (nibble: number) => {
    if (nibble < 15) return nibble;
    do nibble += bytes.readUInt8(at);
    while (bytes[at++] === 255);
    return nibble;
  };
  let size = 0;
  for (at += 4; at < end;) {
    const token = bytes.readUInt8(at++);
    const literals = length(token >> 4);
    at += literals + 2;
    size += literals + (at <= end ? 4 + length(token & 15) : 0);
  }
  return size;
}
