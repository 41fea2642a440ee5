// What a running flow tells `status`, through its journal.

import type { Stoppage } from './stop.ts';

/** What holds a lagging flow back. */
export type Bottleneck = 'source' | 'target' | 'bandwidth' | 'open-transaction';

/** Goes with each of a shard's writes, and so at least once a second. Times are by the worker's wall clock. */
export interface ShardNote {
  /** When the shard's topics were last known to be complete in the target, but for those in `behind`. */
  completeAtMs: number;
  /** Source topics, each with its own such time. */
  behind: [topic: string, completeAtMs: number][];
  bottleneck?: Bottleneck;
  /** A passing fault that has lasted. */
  fault?: string;
}

/** Kept by the owner of shard 0. */
export const REPORT_KEY = 'report';

export interface FlowReport {
  version: number;
  blocked: Stoppage[];
  leftOut: { topic: string; reason: string }[];
}

/** Topics that are less behind than this share the note's one time, which keeps the note small. */
const BEHIND_MS = 3000;

export function noteOf(completeAtByTopic: ReadonlyMap<string, number>, nowMs: number): ShardNote {
  const note: ShardNote = { completeAtMs: nowMs, behind: [] };
  for (const [topic, completeAtMs] of completeAtByTopic) {
    if (nowMs - completeAtMs > BEHIND_MS) note.behind.push([topic, completeAtMs]);
    else note.completeAtMs = Math.min(note.completeAtMs, completeAtMs);
  }
  return note;
}

/** A note is asked about each of its shard's partitions. */
const indexes = new WeakMap<ShardNote, Map<string, number>>();

export function completeAtOf(note: ShardNote, topic: string): number {
  const behind = indexes.getOrInsertComputed(note, () => new Map(note.behind));
  return behind.get(topic) ?? note.completeAtMs;
}
