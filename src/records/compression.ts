import { constants, gunzipSync, gzipSync, zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import { messageOf } from '../model/errors.ts';
import type { Codec } from '../model/records.ts';
import { loadAddons, snappy } from './addons.ts';
import { CorruptBatchError } from './batch.ts';
import { compressLz4, decompressLz4 } from './lz4.ts';
import { join, NOTHING, type Stretch, tooLarge, wrap } from './payload.ts';
import { decompressSnappy } from './snappy.ts';

/** The most that one batch may decompress to. A batch that passes through is never decompressed. */
export const MAX_PLAIN_BYTES = 64 * 1024 * 1024;

/** `tight` is for a record that would not fit otherwise. Only gzip and zstd have levels. */
export type Effort = 'fast' | 'tight';

interface Compression {
  compress(plain: Buffer, effort: Effort): Buffer;
  decompress(bytes: Buffer, payloads: readonly Stretch[], limitBytes: number): Buffer;
}

/** Both formats allow one stream to follow another, and zlib stops as soon as its output passes the limit. */
function throughZlib(decompressSync: typeof gunzipSync | typeof zstdDecompressSync): Compression['decompress'] {
  return (bytes, payloads, maxOutputLength) => {
    const joined = join(NOTHING, bytes, payloads);
    return decompressSync(joined, { maxOutputLength, chunkSize: Math.min(1024 + 6 * joined.length, 1 << 20) });
  };
}

const COMPRESSIONS: Record<Exclude<Codec, 'none'>, Compression> = {
  gzip: {
    compress: (plain, effort) => gzipSync(plain, { level: effort === 'fast' ? 1 : 9 }),
    decompress: throughZlib(gunzipSync),
  },
  // Raw, as librdkafka writes it. Java reads that too.
  snappy: { compress: (plain) => wrap(NOTHING, snappy().compressSync(plain)), decompress: decompressSnappy },
  lz4: { compress: compressLz4, decompress: decompressLz4 },
  zstd: {
    compress: (plain, effort) =>
      zstdCompressSync(plain, { params: { [constants.ZSTD_c_compressionLevel]: effort === 'fast' ? 1 : 9 } }),
    decompress: throughZlib(zstdDecompressSync),
  },
};

/** The next call, to this or to `decompress`, may overwrite the result. */
export function compress(codec: Codec, plain: Buffer, effort: Effort = 'fast'): Buffer {
  return codec === 'none' ? plain : COMPRESSIONS[codec].compress(plain, effort);
}

/** How many plain bytes are sure to fit `roomBytes` in any codec. Snappy's worst case is the worst: a sixth more. */
export function surelyFits(roomBytes: number): number {
  return Math.floor(((roomBytes - 64) * 6) / 7);
}

/**
 * The plain bytes of several payloads, end to end. They are decompressed together because a call into
 * a codec costs 3 to 20 microseconds however little it is given.
 */
export function decompress(
  codec: Exclude<Codec, 'none'>,
  bytes: Buffer,
  payloads: readonly Stretch[],
  limitBytes: number,
): Buffer {
  loadAddons();
  try {
    return COMPRESSIONS[codec].decompress(bytes, payloads, limitBytes);
  } catch (cause) {
    if (cause instanceof CorruptBatchError) throw cause;
    if ((cause as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(limitBytes);
    throw new CorruptBatchError(`its ${codec} data is damaged (${messageOf(cause)})`, { cause });
  }
}
