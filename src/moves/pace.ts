// Backs off while the run may be pushing other partitions out of sync.

import type { TopicMetadata } from '../kafka/metadata.ts';
import { partitionName } from '../model/topics.ts';

const SLOWEST = 8;

export interface Pace {
  /** The throttle is divided by this. Above 1, each broker also runs one move at a time. */
  slowdown: number;
  /** Out of sync ever since the run began, and so not its doing. */
  excused: ReadonlySet<string>;
  lagging: string[];
}

/** Partitions with a replica that is running and still not in sync. A dead one is not helped by going slower. */
export function laggingIn(
  topics: Iterable<TopicMetadata>,
  isRunning: (broker: number) => boolean,
  isMoving: (partition: string) => boolean,
): string[] {
  const lagging: string[] = [];
  for (const { name: topic, partitions } of topics) {
    for (const { partition, replicas, isr, offline, leader } of partitions) {
      if (isr.length === replicas.length || leader < 0) continue;
      const behind = replicas.some((id) => !isr.includes(id) && !offline.includes(id) && isRunning(id));
      const name = partitionName({ topic, partition });
      if (behind && !isMoving(name)) lagging.push(name);
    }
  }
  return lagging;
}

export function nextPace(pace: Pace | undefined, laggingNow: readonly string[]): Pace {
  const excused = new Set(laggingNow.filter((name) => pace?.excused.has(name) ?? true));
  const lagging = laggingNow.filter((name) => !excused.has(name));
  const slowdown = (pace?.slowdown ?? 1) * (lagging.length > 0 ? 2 : 0.5);
  return { slowdown: Math.max(1, Math.min(SLOWEST, slowdown)), excused, lagging };
}
