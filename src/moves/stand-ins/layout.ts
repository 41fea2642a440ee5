// The part of a cluster that a reassignment file is about.

import { type Assignment, sameOrder } from '../../balance/plan.ts';
import { ANY_DIR, byPartition } from '../../balance/snapshot.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import type { DescribedDir } from '../../kafka/log-dirs.ts';
import type { PartitionMetadata, TopicMetadata } from '../../kafka/metadata.ts';
import { listReassignments, type Reassignment } from '../../kafka/reassignments.ts';
import { sleep } from '../../model/clock.ts';
import { partitionName, type TopicPartition } from '../../model/topics.ts';
import { readLogDirs } from '../read-snapshot.ts';

/** Metadata trails the end of a move by some 30 ms, and by more on a busy broker. */
const LAG_MS = 100;
const MOST_LOOKS = 6;

export interface Layout {
  /** Every move in the cluster, by partition name. */
  moves: Map<string, Reassignment>;
  topics: Map<string, TopicMetadata>;
}

export interface Replica extends TopicPartition {
  broker: number;
}

export interface DirTarget extends Replica {
  dir: string;
}

export const replicaName = (replica: Replica) => `${partitionName(replica)}-${replica.broker}`;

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

/** The log dirs that the targets name, by broker and then by partition. */
export function dirTargetsOf(targets: readonly Assignment[]): DirTarget[] {
  return targets
    .flatMap(({ topic, partition, replicas, dirs = [] }) =>
      replicas.map((broker, at) => ({ topic, partition, broker, dir: dirs[at] ?? ANY_DIR })),
    )
    .filter(({ dir }) => dir !== ANY_DIR)
    .sort((a, b) => a.broker - b.broker || byPartition(a, b));
}

/** Where some replicas lie on their brokers' disks. */
export class Shelves {
  /** A broker that is down, or will not tell, is left out. */
  readonly dirs: ReadonlyMap<number, DescribedDir[]>;
  readonly #current = new Map<string, string>();
  readonly #future = new Map<string, string>();

  static async read(cluster: Cluster, replicas: readonly Replica[], signal?: AbortSignal): Promise<Shelves> {
    const live = new Set(cluster.brokers.map(({ id }) => id));
    const reachable = replicas.filter(({ broker }) => live.has(broker));
    const byBroker = Map.groupBy(reachable, ({ broker }) => broker);
    return new Shelves(await readLogDirs(cluster, byBroker, { signal }));
  }

  constructor(dirs: ReadonlyMap<number, DescribedDir[]>) {
    this.dirs = dirs;
    for (const [broker, described] of dirs) {
      for (const { path, replicas } of described) {
        for (const { topic, partition, future } of replicas) {
          (future ? this.#future : this.#current).set(replicaName({ topic, partition, broker }), path);
        }
      }
    }
  }

  isCordoned(broker: number): boolean {
    return this.dirs.get(broker)?.every(({ cordoned }) => cordoned) ?? false;
  }

  current(replica: Replica): string | undefined {
    return this.#current.get(replicaName(replica));
  }

  /** The dir that the broker is copying it to. */
  future(replica: Replica): string | undefined {
    return this.#future.get(replicaName(replica));
  }
}
