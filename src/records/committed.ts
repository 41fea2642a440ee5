import type { AbortedTransaction } from '../model/records.ts';
import { type Batch, batchesIn } from './batch.ts';
import { checkCrcs } from './crc.ts';

const producerKey = ({ idHigh, idLow }: Batch | AbortedTransaction) => `${idHigh}/${idLow}`;

/** Tells which batches of one `read_committed` Fetch response hold committed records. */
export class CommitFilter {
  /** Latest first. */
  private readonly ahead: AbortedTransaction[];
  private readonly aborting = new Set<string>();

  constructor(aborted: readonly AbortedTransaction[]) {
    this.ahead = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  }

  /** Must be shown every batch of the response, in order. */
  admits(batch: Batch): boolean {
    const { ahead, aborting } = this;
    while (ahead.length > 0 && ahead.at(-1)!.firstOffset <= batch.baseOffset + batch.lastOffsetDelta) {
      aborting.add(producerKey(ahead.pop()!));
    }
    if (batch.isControl || batch.count === 0) {
      // One flipped bit could make records look like this, and no broker will check a batch that we drop.
      checkCrcs([batch]);
      if (batch.isControl && aborting.size > 0) aborting.delete(producerKey(batch));
      return false;
    }
    return !(batch.isTransactional && aborting.size > 0 && aborting.has(producerKey(batch)));
  }
}

/** Leaves out control batches, aborted batches and the cleaner's empty ones. */
export function* committedBatches(bytes: Buffer, aborted: readonly AbortedTransaction[]): Iterable<Batch> {
  const filter = new CommitFilter(aborted);
  for (const batch of batchesIn(bytes)) if (filter.admits(batch)) yield batch;
}
