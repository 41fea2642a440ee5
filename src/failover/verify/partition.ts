import { isBrokerError } from '../../kafka/errors.ts';
import type { Log } from '../../kafka/log-reader.ts';
import { findOffset } from '../../kafka/offsets.ts';
import { type Batch, CorruptBatchError } from '../../records/batch.ts';
import { committedBatches } from '../../records/committed.ts';
import { type Allowances, Comparison, type Mismatch } from './comparison.ts';
import { Feed } from './feed.ts';
import { readPooled } from './pooled-read.ts';

/** A range of a log. */
export interface Side extends Log {
  logStart: number;
  from: number;
  end: number;
}

type Read = { batches: Batch[]; next: number; logStart: number; frame?: { release(): void } | undefined };

/** Fills a feed, and reads on while it is compared. */
class Reader {
  readonly feed: Feed;
  readonly #read: (offset: number) => Promise<Read>;
  #ahead: Promise<Read> | undefined;
  #frame: Read['frame'];

  /** The target is read as a default consumer would, so an open transaction there hides nothing. */
  constructor(side: Side, readCommitted: boolean, signal: AbortSignal) {
    this.feed = new Feed(side.from, side.end, side.logStart);
    this.#read = async (offset) => {
      try {
        const { records, aborted, next, logStartOffset, frame } = await readPooled(side, offset, readCommitted, signal);
        return { batches: [...committedBatches(records, aborted)], next, logStart: logStartOffset, frame };
      } catch (error) {
        const logStart = isBrokerError(error, 'OFFSET_OUT_OF_RANGE')
          ? await findOffset(side.cluster, side, 'start', signal)
          : -1;
        if (logStart <= offset) throw error;
        return { batches: [], next: logStart, logStart };
      }
    };
  }

  async fill(): Promise<void> {
    const { feed } = this;
    while (feed.hungry) {
      // A hungry feed is done with the bytes of its last read.
      this.#frame?.release();
      const { batches, next, logStart, frame } = await (this.#ahead ?? this.#read(feed.next));
      this.#frame = frame;
      this.#ahead = next < feed.end ? this.#read(next) : undefined;
      // It is awaited on the next turn, unless a difference ends the comparison first.
      this.#ahead?.catch(() => {});
      feed.logStart = logStart;
      feed.take(batches, next);
    }
  }
}

export type Finding = Omit<Mismatch, 'kind'> & { kind: Mismatch['kind'] | 'unreadable'; detail?: string };

/** Stops at the first difference. `count` hears of the records that are found equal. */
export async function comparePartition(
  sides: { source: Side; target: Side },
  allowed: Allowances,
  count: (records: number) => void,
  signal: AbortSignal,
): Promise<Finding | undefined> {
  const [source, target] = [new Reader(sides.source, true, signal), new Reader(sides.target, false, signal)];
  const comparison = new Comparison(source.feed, target.feed, allowed);
  try {
    while (source.feed.hungry || target.feed.hungry) {
      await Promise.all([source.fill(), target.fill()]);
      const before = comparison.records;
      const mismatch = comparison.advance();
      count(comparison.records - before);
      if (mismatch) return mismatch;
    }
    // The cleaner may have gone by records that came after we began.
    if (!comparison.unexplained) return undefined;
    const end = await findOffset(sides.target.cluster, sides.target, 'end', signal);
    const later = new Reader({ ...sides.target, from: sides.target.end, end }, false, signal);
    for (; later.feed.hungry; comparison.explainBy(later.feed)) await later.fill();
    return comparison.unexplained;
  } catch (error) {
    if (!(error instanceof CorruptBatchError)) throw error;
    const [sourceOffset, targetOffset] = [source, target].map(({ feed }) => Math.min(feed.offset, feed.next));
    return { kind: 'unreadable', sourceOffset, targetOffset, detail: error.message };
  }
}
