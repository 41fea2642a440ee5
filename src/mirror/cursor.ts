// A cursor keeps this true: in one target partition, a (producer id, epoch, sequence) stands for one source record
// for ever, and that is durable before the record is sent. Brokers match duplicates by sequence alone, so the
// invariant is what makes their answer right.

import { present } from '../model/errors.ts';
import { type SourceOffset, sourceOffset, type TargetOffset, targetOffset } from '../model/offsets.ts';
import { advanceSequence } from '../records/stamp.ts';
import type { OriginId } from '../routes/origin.ts';
import type { Span } from './parcel.ts';
import { Runs } from './runs.ts';
import type { Stop } from './stop.ts';

export interface Cursor {
  /** Where to fetch after the pending records. */
  next: SourceOffset;
  /** The source's leader epoch just before `next`, or -1. */
  sourceEpoch: number;
  /** Set when `next` has jumped. `sourceEpoch` then shows a truncation only if the source's log parts from ours below this. */
  vouchedUpTo?: number;
  /** A replicated target offset below which nothing unconfirmed has landed or can land. */
  floor: TargetOffset;
  /** The target's leader epoch when `floor` was set. */
  targetEpoch: number;
  /** With an origin as the low half, the producer id of that origin's records. */
  idHigh: number;
  epoch: number;
  /** Each origin's first unconfirmed sequence. */
  sequences: Map<OriginId, number>;
  /** Offsets that are promised, in this order, to the sequences that follow. */
  pending: Runs;
  /** The newest part of the offset map. The last run may still grow. */
  runs: Runs;
  /** How many earlier runs have gone to the offsets topic. */
  sealedRuns: number;
  /** The source's high watermark when it was last fetched, which is all that is known of it after a disaster. */
  sourceEnd?: number;
  stop?: Stop;
}

export function newCursor(next: SourceOffset, idHigh: number): Cursor {
  const unsynced = { floor: targetOffset(0), targetEpoch: -1 };
  return {
    next,
    sourceEpoch: -1,
    ...unsynced,
    idHigh,
    epoch: 0,
    sequences: new Map(),
    pending: new Runs(),
    runs: new Runs(),
    sealedRuns: 0,
  };
}

export function copyOf(cursor: Cursor): Cursor {
  const { sequences, pending, runs, stop } = cursor;
  return {
    ...cursor,
    sequences: new Map(sequences),
    pending: pending.copy(),
    runs: runs.copy(),
    stop: stop && { ...stop },
  };
}

/** Every committed source record below this is in the target, unless a loss was announced. */
export function firstUnconfirmed(cursor: Cursor): SourceOffset {
  return cursor.pending.at(0)?.offset ?? cursor.next;
}

/** The target offset after our last confirmed record, or 0. */
export function confirmedEnd(cursor: Cursor): TargetOffset {
  const last = cursor.runs.at(-1);
  return targetOffset(last ? last.target + last.length : 0);
}

export function sequenceOf(cursor: Cursor, origin: OriginId): number {
  return cursor.sequences.get(origin) ?? 0;
}

function continues(before: Span | undefined, after: Span): before is Span {
  return before?.origin === after.origin && before.offset + before.length === after.offset;
}

export function promise(cursor: Cursor, spans: readonly Span[], next: SourceOffset, sourceEpoch: number): void {
  for (const span of spans) {
    if (continues(cursor.pending.at(-1), span)) cursor.pending.lengthenLast(span.length);
    else cursor.pending.push(span);
  }
  if (next <= cursor.next) return;
  cursor.next = next;
  cursor.sourceEpoch = sourceEpoch;
  cursor.vouchedUpTo = undefined;
}

/** Records that the first `count` pending records are in the target, from `target` on. */
export function confirm(cursor: Cursor, count: number, target: TargetOffset): void {
  const { pending, runs } = cursor;
  let [whole, part] = [0, 0];
  for (let done = 0; done < count;) {
    const span = present(pending.at(whole), 'a promise for every record sent');
    const length = Math.min(span.length, count - done);
    const last = runs.at(-1);
    if (continues(last, span) && last.target + last.length === target + done && last.length > 0)
      runs.lengthenLast(length);
    else runs.push({ offset: span.offset, length, origin: span.origin, target: targetOffset(target + done) });
    cursor.sequences.set(span.origin, advanceSequence(sequenceOf(cursor, span.origin), length));
    if (length === span.length) whole++;
    else part = length;
    done += length;
  }
  pending.drop(whole, part);
  cursor.floor = targetOffset(target + count);
}

/** The source offset of a pending record, counted from 0. */
export function pendingOffset(cursor: Cursor, index: number): SourceOffset {
  let before = 0;
  for (const { offset, length } of cursor.pending) {
    if (index < before + length) return sourceOffset(offset + index - before);
    before += length;
  }
  return cursor.next;
}

export function pendingBelow(cursor: Cursor, end: SourceOffset): number {
  let count = 0;
  for (const { offset, length } of cursor.pending) count += Math.max(0, Math.min(length, end - offset));
  return count;
}

/**
 * How many pending records, of any origin, have landed if this origin's sequences up to `endSequence` have.
 * They land in the order promised, so it is a prefix. Undefined if that is more than was promised.
 */
export function landedThrough(cursor: Cursor, origin: OriginId, endSequence: number): number | undefined {
  let wanted = (endSequence - sequenceOf(cursor, origin)) & 0x7fff_ffff;
  // Sequences wrap, so half of their range counts as behind.
  if (wanted === 0 || wanted > 2 ** 30) return 0;
  let count = 0;
  for (const span of cursor.pending) {
    if (span.origin === origin && span.length >= wanted) return count + wanted;
    if (span.origin === origin) wanted -= span.length;
    count += span.length;
  }
  return undefined;
}

/** The only way out of a promise: a new epoch, under which the sequences start again and stand for nothing yet. */
export function startEpoch(cursor: Cursor, next: SourceOffset): void {
  const vouchedUpTo = Math.min(next, firstUnconfirmed(cursor), cursor.vouchedUpTo ?? Infinity);
  const unpromised = { epoch: cursor.epoch + 1, sequences: new Map(), pending: new Runs(), stop: undefined };
  Object.assign(cursor, { next, vouchedUpTo, ...unpromised });
}
