import { type Copy, expectedDurationMs } from '../balance/duration.ts';
import { partitionName } from '../model/topics.ts';
import { copiesOf, isInFlight, isOver, type Move, type TrackedMove } from './move.ts';
import type { Rate } from './rate.ts';
import type { Run } from './run-format.ts';
import { reportTroubles, type Trouble, type TroubleReport } from './trouble.ts';

export interface Totals {
  moves: { total: number; done: number; inFlight: number; pending: number; reverted: number; halted: number };
  /** Of the moves that are done or still to be done, at the sizes that they had when the run began. */
  bytes: { copied: number; left: number };
  /** How long the rest takes at the throttle. */
  expectedMs?: number;
}

export interface Progress extends Totals {
  throttle: Rate;
  /** Measured, for the whole cluster. */
  bytesPerSecond: number;
  timeLeftMs?: number;
  /** Whether the run has slowed down because other partitions fell out of sync. */
  backingOff: boolean;
  stalls: TroubleReport[];
}

export function totalsOf(
  { header, moves }: Run,
  copiedTo: (move: Move, broker: number) => number | undefined = () => 0,
): Totals {
  const counts = { total: moves.length, done: 0, inFlight: 0, pending: 0, reverted: 0, halted: 0 };
  const bytes = { copied: 0, left: 0 };
  const rest: Copy[] = [];
  for (const move of moves) {
    const { phase } = move;
    counts[phase === 'pending' || isOver(phase) ? (phase as 'pending') : 'inFlight']++;
    const dropped = phase === 'reverting' || phase === 'reverted' || phase === 'halted';
    if (dropped || !move.bytes || (phase === 'pending' && header.state !== 'running')) continue;
    for (const copy of copiesOf(move)) {
      const whole = phase === 'done' || phase === 'arrived';
      const copied = whole ? copy.bytes : Math.min(copy.bytes, (isInFlight(phase) && copiedTo(move, copy.to)) || 0);
      bytes.copied += copied;
      bytes.left += copy.bytes - copied;
      if (!whole) rest.push({ ...copy, bytes: copy.bytes - copied });
    }
  }
  return {
    moves: counts,
    bytes,
    expectedMs: header.rate === 'off' ? undefined : expectedDurationMs(rest, header.rate),
  };
}

/** The throttle gives the least time that is left; a rate that has been measured for long enough may give more. */
export function timeLeftMs(
  { bytes, expectedMs }: Totals,
  { bytesPerSecond, steady }: { bytesPerSecond: number; steady: boolean },
): number | undefined {
  const measuredMs = bytesPerSecond > 0 ? (bytes.left / bytesPerSecond) * 1000 : undefined;
  if (expectedMs === undefined) return measuredMs;
  return steady ? measuredMs && Math.max(measuredMs, expectedMs) : expectedMs;
}

export function troublesOf(moves: readonly TrackedMove[]): TroubleReport[] {
  return reportTroubles(
    moves.flatMap((move): [string, Trouble][] => (move.trouble ? [[partitionName(move), move.trouble]] : [])),
  );
}

/** Every election takes a moment, and Metadata always trails. */
const WORTH_TELLING_MS = 10_000;

export function waitsOf(moves: Iterable<TrackedMove>, nowMs: number): [string, Trouble][] {
  return [...moves].flatMap((move): [string, Trouble][] => {
    const { wait } = move;
    if (!wait || wait.cause === 'settling') return [];
    const usual = wait.cause === 'not-elected' || wait.cause === 'replica-behind';
    return usual && nowMs - wait.sinceMs < WORTH_TELLING_MS ? [] : [[partitionName(move), wait]];
  });
}
