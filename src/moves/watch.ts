import type { LogDir } from '../balance/snapshot.ts';
import type { Cluster } from '../kafka/cluster.ts';
import type { DescribedDir } from '../kafka/log-dirs.ts';
import type { PartitionMetadata, TopicMetadata } from '../kafka/metadata.ts';
import { listReassignments, type Reassignment } from '../kafka/reassignments.ts';
import { partitionName, type TopicPartition } from '../model/topics.ts';
import { copiesOf, type Move } from './move.ts';
import { readLogDirs, toLogDir } from './read-snapshot.ts';
import type { Seen, Stored } from './step.ts';

const SIZES_TIMEOUT_MS = 5000;

/** What the cluster last showed of the partitions that are moving. */
export class Watch {
  listed = new Map<string, Reassignment>();
  readonly #cluster: Cluster;
  readonly #topics = new Map<string, TopicMetadata>();
  readonly #downSinceMs = new Map<number, number>();
  readonly #dirs = new Map<number, LogDir[]>();
  #stored = new Map<number, Map<string, Stored>>();
  #live = new Set<number>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** Read this before the topics: the controller is never stale, so Metadata can then only trail it. */
  async readMoves(signal?: AbortSignal, timeoutMs?: number): Promise<void> {
    this.listed = await listReassignments(this.#cluster, { signal, timeoutMs });
  }

  async readTopics(of: readonly TopicPartition[] | 'all', signal?: AbortSignal): Promise<Iterable<TopicMetadata>> {
    const names = of === 'all' ? of : [...new Set(of.map(({ topic }) => topic))];
    const { topics, brokers } = await this.#cluster.metadata(names, signal);
    if (names === 'all') this.#topics.clear();
    else for (const name of names) this.#topics.delete(name);
    for (const [name, topic] of topics) this.#topics.set(name, topic);
    this.#live = new Set(brokers.map(({ id }) => id));
    for (const id of this.#live) this.#downSinceMs.delete(id);
    return topics.values();
  }

  /** The sizes at both ends of each copy, and how full those brokers' disks are. */
  async readSizes(moves: readonly Move[], signal?: AbortSignal): Promise<void> {
    const wanted = new Map([...this.#live].map((id) => [id, [] as TopicPartition[]]));
    for (const move of moves) {
      const ends = copiesOf(move, this.leaderOf(move)).flatMap(({ from, to }) => [from, to]);
      for (const id of new Set(move.toDirs ? [...ends, ...move.to] : ends)) wanted.get(id)?.push(move);
    }
    for (const [id, partitions] of wanted) if (partitions.length === 0) wanted.delete(id);
    const found = await readLogDirs(this.#cluster, wanted, { signal, timeoutMs: SIZES_TIMEOUT_MS });
    this.#stored = new Map([...found].map(([broker, dirs]) => [broker, storedIn(dirs)]));
    for (const [broker, dirs] of found) this.#dirs.set(broker, dirs.map(toLogDir));
  }

  readonly dirsOf = (broker: number): LogDir[] | undefined => this.#dirs.get(broker);

  readonly downMs = (broker: number): number | undefined => {
    if (broker < 0 || this.#live.has(broker)) return undefined;
    const nowMs = this.#cluster.runtime.clock.nowMs();
    if (!this.#downSinceMs.has(broker)) this.#downSinceMs.set(broker, nowMs);
    return nowMs - (this.#downSinceMs.get(broker) ?? nowMs);
  };

  readonly leaderOf = (move: Move): number => this.partitionOf(move)?.leader ?? move.leaderBefore;

  /** Undefined where the broker has not told. */
  readonly copiedTo = (move: Move, broker: number): number | undefined => {
    const stored = this.storedOn(move, broker);
    if (!stored || !move.from.includes(broker)) return stored?.bytes;
    return stored.future?.bytes ?? (stored.dir === move.toDirs?.[move.to.indexOf(broker)] ? stored.bytes : 0);
  };

  partitionOf({ topic, topicId, partition }: TopicPartition & { topicId?: string }): PartitionMetadata | undefined {
    const found = this.#topics.get(topic);
    return topicId === undefined || found?.id === topicId ? found?.partitions[partition] : undefined;
  }

  storedOn(move: TopicPartition, broker: number): Stored | undefined {
    return this.#stored.get(broker)?.get(partitionName(move));
  }

  seen(move: Move, fullBroker: number | undefined): Seen {
    return {
      partition: this.partitionOf(move),
      listed: this.listed.get(partitionName(move)),
      storedOn: (broker) => this.storedOn(move, broker),
      downMs: this.downMs,
      fullBroker,
    };
  }
}

function storedIn(dirs: readonly DescribedDir[]): Map<string, Stored> {
  const stored = new Map<string, Stored>();
  for (const { path: dir, replicas } of dirs) {
    for (const { bytes, future, ...replica } of replicas) {
      const name = partitionName(replica);
      stored.set(name, { bytes: 0, ...stored.get(name), ...(future ? { future: { dir, bytes } } : { dir, bytes }) });
    }
  }
  return stored;
}
