import { present } from '../../model/errors.ts';
import { type Batch, CorruptBatchError, isDense, offsetAfter } from '../../records/batch.ts';
import { RecordCursor } from '../../records/cursor.ts';

/** Opening a small batch costs mostly the calls, so small ones are opened together. */
const SMALL_BYTES = 4096;
const RUN_BYTES = 128 * 1024;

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
  /** Set once the present batch is entered. */
  #cursor: RecordCursor | undefined;
  /** Opened batches, of which those from `next` up to `end` are yet to be entered. */
  #run: { cursor: RecordCursor; next: number; end: number } | undefined;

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
    else this.#nextBatch();
  }

  skipBatch(): void {
    // A run can be read only straight through.
    this.#run?.cursor.close();
    this.#run = undefined;
    this.#nextBatch();
  }

  #nextBatch(): void {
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
    const run = this.#run?.next === this.#index && this.#index < this.#run.end ? this.#run : this.#openRun();
    const { cursor } = run;
    run.next++;
    for (cursor.enter(this.batch); cursor.next();) if (cursor.offset >= from) return (this.#cursor = cursor);
    return undefined;
  }

  #openRun() {
    const { batch: first } = this;
    const batches: [Batch, ...Batch[]] = [first];
    // After a batch that was taken whole or passed over, the next may not need opening either.
    for (
      let next = this.#run && this.#batches[this.#index + 1];
      next;
      next = this.#batches[this.#index + batches.length]
    ) {
      if (next.sizeBytes > SMALL_BYTES || next.codec !== first.codec || next.at - first.at > RUN_BYTES) break;
      batches.push(next);
    }
    this.#run?.cursor.close();
    const open = (some: typeof batches) => ({
      cursor: new RecordCursor(some),
      next: this.#index,
      end: this.#index + some.length,
    });
    try {
      return (this.#run = open(batches));
    } catch (error) {
      // Opening them singly finds the one at fault.
      if (!(error instanceof CorruptBatchError)) throw error;
      return (this.#run = open([first]));
    }
  }
}
