import { present } from '../../model/errors.ts';
import { type Batch, isDense, offsetAfter } from '../../records/batch.ts';
import { RecordCursor } from '../../records/cursor.ts';

/** A range of one log, as it arrives. It stands on one record, and opens a batch only when asked for its contents. */
export class Feed {
  /** Of the record that it stands on; Infinity past the range. It means nothing while `hungry`. */
  offset = Infinity;
  /** Where the next read begins. */
  next: number;
  end: number;
  /** Where the log begins, which retention can move while we read. */
  logStart: number;
  #batches: Batch[] = [];
  #index = 0;
  #from = 0;
  #cursor: RecordCursor | undefined;

  constructor(from: number, end: number, logStart: number) {
    this.next = from;
    this.end = end;
    this.logStart = logStart;
  }

  get hungry(): boolean {
    return this.#index === this.#batches.length && this.next < this.end;
  }

  get batch(): Batch {
    return present(this.#batches[this.#index]);
  }

  /** Whether all of the batch is ahead and in range, so that it can be taken as one. */
  get isAtWholeBatch(): boolean {
    const { batch } = this;
    return !this.#cursor && this.offset === batch.baseOffset && isDense(batch) && offsetAfter(batch) <= this.end;
  }

  /** The record that it stands on. */
  get record(): RecordCursor {
    return this.#cursor ?? present(this.#open(this.offset));
  }

  /** The batches with records from a read at `next`, and the offset after that read. */
  take(batches: Batch[], next: number): void {
    [this.#batches, this.#index, this.#from, this.next] = [batches, -1, this.next, next];
    this.skipBatch();
  }

  step(): void {
    const cursor = this.record;
    if (cursor.next()) this.#standOn(cursor.offset);
    else this.skipBatch();
  }

  skipBatch(): void {
    for (this.#index++; this.#index < this.#batches.length; this.#index++) {
      const { batch } = this;
      this.#cursor = undefined;
      if (offsetAfter(batch) <= this.#from) continue;
      const offset = isDense(batch) ? Math.max(this.#from, batch.baseOffset) : this.#open(this.#from)?.offset;
      if (offset !== undefined) return this.#standOn(offset);
    }
    this.offset = Infinity;
  }

  #standOn(offset: number): void {
    this.offset = offset < this.end ? offset : Infinity;
    if (offset >= this.end) this.#index = this.#batches.length;
  }

  #open(from: number): RecordCursor | undefined {
    const cursor = new RecordCursor([this.batch]);
    for (cursor.enter(this.batch); cursor.next(); ) if (cursor.offset >= from) return (this.#cursor = cursor);
    return undefined;
  }
}
