import { type Batch, offsetAfter } from '../records/batch.ts';

/** How a partition's log is built, as far as its last response shows. It sizes the next fetches. */
export interface Grain {
  /** Averages. */
  batchBytes: number;
  offsetBytes: number;
  /** Bytes of records that are read and written for each byte fetched: 0 while batches pass through. */
  work: number;
}

export const UNKNOWN_GRAIN: Grain = { batchBytes: 0, offsetBytes: 0, work: 0 };

/** Of `count` batches in a row. */
export function grainOf(first: Batch, last: Batch, count: number, workBytes: number): Grain {
  const sizeBytes = last.at + last.sizeBytes - first.at;
  const offsets = offsetAfter(last) - first.baseOffset;
  return { batchBytes: sizeBytes / count, offsetBytes: sizeBytes / offsets, work: workBytes / sizeBytes };
}

/** A fetch ends with a batch that is cut short and comes again. From this size on, that wastes little. */
export function leastFetchBytes({ batchBytes }: Grain): number {
  return Math.ceil(16 * batchBytes);
}
