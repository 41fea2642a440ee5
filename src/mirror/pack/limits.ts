import type { Codec } from '../../model/records.ts';

const KIB = 1024;
const MIB = 1024 * KIB;

/**
 * A batch below this size is merged with its neighbours. At about these sizes, opening one takes as long as
 * the broker takes to append it. Uncompressed ones are that cheap only with `PackRequest.allocate`.
 */
export const SMALL_BYTES: Record<Codec, number> = {
  none: 12 * KIB,
  snappy: 3 * KIB,
  lz4: 3 * KIB,
  zstd: 2 * KIB,
  gzip: 1 * KIB,
};

/** A topic with fewer partitions fills no Produce request, so its uncompressed batches are merged up to a larger size. */
export const NARROW = { partitions: 4, smallBytes: 48 * KIB };

/** A merged batch, uncompressed. Above this, lz4 frames ask every consumer for a 4 MiB buffer. */
export const MERGED_BYTES = 256 * KIB;

/** How much of the source is opened in one go, and how much that may decompress to before it is opened singly. */
export const RUN_BYTES = 64 * KIB;
export const RUN_PLAIN_BYTES = 16 * MIB;

/** From this size an lz4 batch is quicker to open by itself. */
export const LONE_LZ4_BYTES = 8 * KIB;

/** One call stops at the next batch once it has read and written this many bytes of records. */
export const WORK_BYTES = 32 * MIB;

/** What decoding a record or a header counts as, on top of its bytes. */
export const DECODING_BYTES = 128;

/** A single batch is left part-way only when it alone goes this far past a call's bounds. */
export const OVERRUN = { workBytes: 32 * MIB, spans: 4096 };
