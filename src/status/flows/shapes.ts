// What `status -o json` prints and the library returns.

import type { Alarm, Untranslated } from '../../failover/groups/sync-state.ts';
import type { Bottleneck } from '../../mirror/report.ts';
import type { Stoppage } from '../../mirror/stop.ts';
import type { Held } from '../../routes/changes.ts';

export interface Problem {
  /** `trouble` fails `status --check`. */
  level: 'trouble' | 'notice';
  code: string;
  message: string;
  remedy: string;
}

export interface Pace {
  /** Source offsets that are not copied yet. Transaction markers and compacted records take offsets too. */
  lagRecords: number;
  /** Some of the source could not be asked, so `lagRecords` is what the mirror last heard. */
  lagIsLowerBound: boolean;
  /** Since the target was last known to be complete. Absent if it never was. */
  lagSeconds?: number;
  /** Written to the target. */
  recordsPerSecond: number;
  /** Absent unless there is a backlog and it shrinks. */
  catchUpSeconds?: number;
}

export interface TopicStatus extends Pace {
  topic: string;
  targetTopic: string;
  partitions: number;
  /** `stopped` if any partition is; `unserved` if any has no live worker. */
  state: 'copying' | 'stopped' | 'unserved' | Held;
}

export interface WorkerStatus {
  /** Such as `ana@build-7 (pid 4121)`. */
  label: string;
  /** How many of the flow's shards it holds. */
  shards: number;
}

/**
 * - `behind`: running, with more lag than is allowed.
 * - `dead`: its workers fell silent. `shut-down`: they handed over, and none came after.
 * - `unknown`: the target cannot be read.
 */
export type FlowCondition = 'running' | 'behind' | 'dead' | 'shut-down' | 'not-started' | 'unknown' | Held;

/** Its figures leave out held topics, unless all are held. They are absent when it is unknown or not started. */
export interface FlowStatus extends Partial<Pace> {
  mirror: string;
  source: string;
  target: string;
  state: FlowCondition;
  healthy: boolean;
  bottleneck?: Bottleneck;
  /** The live ones. */
  workers: WorkerStatus[];
  /** Those that need attention come first. */
  topics: TopicStatus[];
  /** Stopped partitions, and topics that are blocked as a whole. */
  stopped: Stoppage[];
  leftOut: { topic: string; reason: string }[];
  groups?: { count: number; ageSeconds: number; untranslated: Untranslated[] };
  /** Source topics that were written to after their failover. */
  alarms: Alarm[];
  /** All else that an operator should know. */
  problems: Problem[];
}

export interface MirrorStatus {
  atMs: number;
  healthy: boolean;
  flows: FlowStatus[];
}
