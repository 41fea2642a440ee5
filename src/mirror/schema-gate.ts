import type { FetchedPartition } from '../kafka/fetch.ts';
import { batchesIn, CorruptBatchError, offsetAfter } from '../records/batch.ts';
import { committedBatches } from '../records/committed.ts';
import { decodeBatch } from '../records/decode.ts';
import type { Link } from '../routes/link.ts';
import { schemaIdOf } from '../schemas/subjects.ts';
import type { Faults } from './faults.ts';

/** Holds one partition's records back until their schemas are in the target. One look covers a whole backlog. */
export class SchemaGate {
  readonly #faults: Faults;
  #openUpTo = 0;
  #waiting: AbortController | undefined;

  constructor(faults: Faults) {
    this.#faults = faults;
  }

  /** When it says no, `opened` is called once it would say yes. */
  lets({ awaitSchemas }: Link, fetched: FetchedPartition, opened: () => void): boolean {
    if (!awaitSchemas || endOf(fetched.records) <= this.#openUpTo) return true;
    if (this.#waiting) return false;
    const waiting = (this.#waiting = new AbortController());
    const framed = isFramed(fetched);
    void this.#faults.repeat('copying schemas', waiting.signal, async () => {
      await awaitSchemas(framed);
      if (waiting.signal.aborted) return;
      this.reset();
      this.#openUpTo = Math.max(fetched.highWatermark, endOf(fetched.records));
      opened();
    });
    return false;
  }

  /** After a truncation the same offsets can hold other records. */
  reset(): void {
    this.#waiting?.abort();
    this.#waiting = undefined;
    this.#openUpTo = 0;
  }
}

function endOf(records: Buffer): number {
  let end = 0;
  ignoringDamage(() => {
    for (const batch of batchesIn(records)) end = offsetAfter(batch);
  });
  return end;
}

function isFramed({ records, aborted }: FetchedPartition): boolean {
  let framed = false;
  ignoringDamage(() => {
    const [batch] = committedBatches(records, aborted);
    framed = batch !== undefined && decodeBatch(batch).some(({ value }) => schemaIdOf(value) !== undefined);
  });
  return framed;
}

/** Packing reports a damaged batch, and goes no further than it. */
function ignoringDamage(read: () => void): void {
  try {
    read();
  } catch (error) {
    if (!(error instanceof CorruptBatchError)) throw error;
  }
}
