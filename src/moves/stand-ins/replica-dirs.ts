// The log dirs that a reassignment file names, and those that its replicas are in.

import type { Assignment } from '../../balance/plan.ts';
import { ANY_DIR, byPartition } from '../../balance/snapshot.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import type { DescribedDir } from '../../kafka/log-dirs.ts';
import { partitionName, type TopicPartition } from '../../model/topics.ts';
import { readLogDirs } from '../read-snapshot.ts';

export interface Replica extends TopicPartition {
  broker: number;
}

export interface DirTarget extends Replica {
  dir: string;
}

export const replicaName = (replica: Replica) => `${partitionName(replica)}-${replica.broker}`;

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
export class ReplicaDirs {
  /** A broker that is down, or will not tell, is left out. */
  readonly byBroker: ReadonlyMap<number, DescribedDir[]>;
  readonly #current = new Map<string, string>();
  readonly #future = new Map<string, string>();

  static async read(cluster: Cluster, replicas: readonly Replica[], signal?: AbortSignal): Promise<ReplicaDirs> {
    const live = new Set(cluster.brokers.map(({ id }) => id));
    const reachable = replicas.filter(({ broker }) => live.has(broker));
    const byBroker = Map.groupBy(reachable, ({ broker }) => broker);
    return new ReplicaDirs(await readLogDirs(cluster, byBroker, { signal }));
  }

  constructor(dirs: ReadonlyMap<number, DescribedDir[]>) {
    this.byBroker = dirs;
    for (const [broker, described] of dirs) {
      for (const { path, replicas } of described) {
        for (const { topic, partition, future } of replicas) {
          (future ? this.#future : this.#current).set(replicaName({ topic, partition, broker }), path);
        }
      }
    }
  }

  isCordoned(broker: number): boolean {
    return this.byBroker.get(broker)?.every(({ cordoned }) => cordoned) ?? false;
  }

  current(replica: Replica): string | undefined {
    return this.#current.get(replicaName(replica));
  }

  /** The dir that the broker is copying it to. */
  future(replica: Replica): string | undefined {
    return this.#future.get(replicaName(replica));
  }
}
