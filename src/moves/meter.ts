// Measures the moves in flight from their sizes: what producers add, and which copies have stopped gaining.

import { partitionName, type TopicPartition } from '../model/topics.ts';
import type { Trouble } from './trouble.ts';

/** A throttled copy gets one fetch every 12 s at worst, so less than this says nothing. */
export const STALL_MS = 30_000;
const SMOOTHING_MS = 5000;

export interface Reading extends TopicPartition {
  leader: number;
  /** Undefined where the broker did not answer. */
  leaderBytes: number | undefined;
  copies: { broker: number; bytes: number | undefined }[];
}

interface CopyHistory {
  bytes: number;
  /** The closest that it has come to the leader. */
  leastBehind: number;
  gainedAtMs: number;
  grewAtMs: number;
}

interface History {
  atMs: number;
  leader: number;
  leaderBytes: number | undefined;
  inflow: number | undefined;
  copies: Map<number, CopyHistory>;
}

export class Meter {
  #moves = new Map<string, History>();

  /** Takes all the moves that are copying, and forgets any other. */
  record(atMs: number, readings: readonly Reading[]): void {
    const earlier = this.#moves;
    this.#moves = new Map(
      readings.map((reading) => [partitionName(reading), advance(earlier.get(partitionName(reading)), reading, atMs)]),
    );
  }

  /** Bytes a second that producers add to the partition. */
  inflow(partition: TopicPartition): number {
    return this.#moves.get(partitionName(partition))?.inflow ?? 0;
  }

  /** Moves share their destination's throttle and may take turns, so they stall only when none of them gains. */
  stalls(nowMs: number): [partition: string, Trouble][] {
    const copies = [...this.#moves].flatMap(([name, { copies: ofMove, inflow = 0 }]) =>
      [...ofMove].map(([broker, history]) => ({ name, broker, inflow, ...history })),
    );
    return [...Map.groupBy(copies, ({ broker }) => broker)].flatMap(([broker, group]) => {
      if (group.some(({ gainedAtMs }) => nowMs - gainedAtMs < STALL_MS)) return [];
      const needed = Math.round(group.reduce((sum, { inflow }) => sum + inflow, 0));
      const outrun = needed > 0 && group.some(({ grewAtMs }) => nowMs - grewAtMs < STALL_MS);
      const trouble: Trouble = outrun ? { cause: 'outrun', broker, needed } : { cause: 'no-progress', broker };
      return group.map(({ name }): [string, Trouble] => [name, trouble]);
    });
  }
}

function advance(before: History | undefined, reading: Reading, atMs: number): History {
  const { leader, leaderBytes } = reading;
  const copies = new Map<number, CopyHistory>();
  for (const { broker, bytes: read } of reading.copies) {
    const last = before?.copies.get(broker) ?? { bytes: 0, leastBehind: Infinity, gainedAtMs: atMs, grewAtMs: atMs };
    const bytes = read ?? last.bytes;
    const behind = leaderBytes === undefined ? Infinity : leaderBytes - bytes;
    copies.set(broker, {
      bytes,
      leastBehind: Math.min(behind, last.leastBehind),
      gainedAtMs: behind < last.leastBehind ? atMs : last.gainedAtMs,
      grewAtMs: bytes > last.bytes ? atMs : last.grewAtMs,
    });
  }
  return { atMs, leader, leaderBytes, inflow: inflowAfter(before, reading, atMs), copies };
}

/** Replicas differ in size, and retention shrinks a log, so neither a new leader nor a fall is a measurement. */
function inflowAfter(before: History | undefined, { leader, leaderBytes }: Reading, atMs: number): number | undefined {
  if (before?.leader !== leader || before.leaderBytes === undefined || leaderBytes === undefined) return before?.inflow;
  const spanMs = atMs - before.atMs;
  if (leaderBytes < before.leaderBytes || spanMs <= 0) return before.inflow;
  const measured = ((leaderBytes - before.leaderBytes) / spanMs) * 1000;
  const last = before.inflow ?? measured;
  return last + ((measured - last) * spanMs) / (spanMs + SMOOTHING_MS);
}

/** The rate of copying over the last half minute, which evens out the throttle's bursts. */
export class RateWindow {
  readonly #samples: { atMs: number; bytes: number }[] = [];

  add(atMs: number, bytes: number): { bytesPerSecond: number; steady: boolean } {
    this.#samples.push({ atMs, bytes });
    while (atMs - (this.#samples[1]?.atMs ?? atMs) >= STALL_MS) this.#samples.shift();
    const [first = { atMs, bytes }] = this.#samples;
    const spanMs = atMs - first.atMs;
    const bytesPerSecond = spanMs > 0 ? Math.max(0, Math.round(((bytes - first.bytes) / spanMs) * 1000)) : 0;
    return { bytesPerSecond, steady: spanMs >= STALL_MS };
  }
}
