// The part of a cluster that a reassignment file is about.

import { type Assignment, sameOrder } from '../../balance/plan.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import type { PartitionMetadata, TopicMetadata } from '../../kafka/metadata.ts';
import { listReassignments, type Reassignment } from '../../kafka/reassignments.ts';
import { sleep } from '../../model/clock.ts';
import { partitionName, type TopicPartition } from '../../model/topics.ts';

/** Metadata trails the end of a move by some 30 ms, and by more on a busy broker. */
const LAG_MS = 100;
const MOST_LOOKS = 6;

export interface Layout {
  /** Every move in the cluster, by partition name. */
  moves: Map<string, Reassignment>;
  topics: Map<string, TopicMetadata>;
}

export const topicsOf = (partitions: readonly TopicPartition[]) => [...new Set(partitions.map(({ topic }) => topic))];

export function partitionIn({ topics }: Layout, { topic, partition }: TopicPartition): PartitionMetadata | undefined {
  return topics.get(topic)?.partitions[partition];
}

export async function readLayout(
  cluster: Cluster,
  partitions: readonly TopicPartition[],
  signal?: AbortSignal,
): Promise<Layout> {
  const moves = await listReassignments(cluster, { signal });
  const { topics, errors } = await cluster.metadata(topicsOf(partitions), signal);
  const denial = errors.values().find(({ denied }) => denied);
  if (denial) throw denial;
  return { moves, topics };
}

/** The partitions that are not moving, and are not on their target either. */
export function strayIn(layout: Layout, targets: readonly Assignment[]): Assignment[] {
  return targets.filter(
    (target) =>
      !layout.moves.has(partitionName(target)) &&
      !sameOrder(partitionIn(layout, target)?.replicas ?? [], target.replicas),
  );
}

/** Looks again before it calls a partition stray, and for longer while it shows its old and new replicas together. */
export async function readSettledLayout(
  cluster: Cluster,
  targets: readonly Assignment[],
  signal?: AbortSignal,
): Promise<Layout> {
  for (let look = 1; ; look++) {
    const layout = await readLayout(cluster, targets, signal);
    const mayLag = (target: Assignment) =>
      look === 1 || target.replicas.every((id) => partitionIn(layout, target)?.replicas.includes(id));
    if (look === MOST_LOOKS || !strayIn(layout, targets).some(mayLag)) return layout;
    await sleep(cluster.runtime.clock, LAG_MS, signal);
  }
}
