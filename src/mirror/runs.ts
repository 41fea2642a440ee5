import type { SourceOffset, TargetOffset } from '../model/offsets.ts';
import type { OriginId } from '../routes/origin.ts';
import type { Span } from './parcel.ts';

/** Records that are consecutive on both sides. One of length 0 marks where copying went on after a recovery. */
export interface Run extends Span {
  target: TargetOffset;
}

/** The lowest source offset among those that a cut of the target took. After a source's truncation it is not the first. */
export function leastLost(runs: readonly Run[], cutAt: number): number {
  let least = Infinity;
  // Newest first, since a later run overrides those that an earlier cut took.
  for (const { offset, length, target } of runs.toReversed()) {
    if (target + length > cutAt) least = Math.min(least, offset + Math.max(0, cutAt - target));
    if (target <= cutAt) break;
  }
  return least;
}

const WIDTH = 4;

/**
 * A queue of runs, held as plain numbers: a compacted source makes one every other record, and collecting them as
 * objects took a fifth of the time. What is read from it is a copy. A span is a run whose target is not known yet.
 */
export class Runs {
  private numbers: number[] = [];

  get length(): number {
    return this.numbers.length / WIDTH;
  }

  /** A negative index counts from the end. */
  at(index: number): Run | undefined {
    const at = index * WIDTH + (index < 0 ? this.numbers.length : 0);
    return at >= 0 && at < this.numbers.length ? this.read(at) : undefined;
  }

  *[Symbol.iterator](): Generator<Run> {
    for (let at = 0; at < this.numbers.length; at += WIDTH) yield this.read(at);
  }

  push({ offset, length, origin, target = 0 as TargetOffset }: Span & Partial<Run>): void {
    this.numbers.push(offset, length, origin, target);
  }

  lengthenLast(records: number): void {
    this.numbers[this.numbers.length - WIDTH + 1]! += records;
  }

  /** Removes whole runs from the front, and then the first records of the next. */
  drop(runs: number, records = 0): void {
    this.numbers.splice(0, runs * WIDTH);
    if (records === 0) return;
    this.numbers[0]! += records;
    this.numbers[1]! -= records;
  }

  /** A copy of the first runs, or of all. */
  copy(count = this.length): Runs {
    return Object.assign(new Runs(), { numbers: this.numbers.slice(0, count * WIDTH) });
  }

  private read(at: number): Run {
    const { numbers } = this;
    return {
      offset: numbers[at] as SourceOffset,
      length: numbers[at + 1]!,
      origin: numbers[at + 2] as OriginId,
      target: numbers[at + 3] as TargetOffset,
    };
  }
}
