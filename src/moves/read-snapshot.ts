import {
  ANY_DIR,
  type Broker,
  type LogDir,
  type Partition,
  type Snapshot,
  withAllBrokers,
} from '../balance/snapshot.ts';
import { type RegisteredBroker, registeredBrokers } from '../kafka/brokers.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { topicSettings } from '../kafka/configs.ts';
import { BrokerError, NetworkError } from '../kafka/errors.ts';
import { type DescribedDir, describeLogDirs } from '../kafka/log-dirs.ts';
import type { TopicMetadata } from '../kafka/metadata.ts';
import { quorumVoters } from '../kafka/quorum.ts';
import { listReassignments, type Reassignment } from '../kafka/reassignments.ts';
import { sleep } from '../model/clock.ts';
import { KferryError } from '../model/errors.ts';
import type { TopicPartition } from '../model/topics.ts';

const MIN_ISR = 'min.insync.replicas';
/** Three times what Metadata was seen to trail the end of a move by. */
const METADATA_LAG_MS = 100;

/** The whole layout. Sizes, dirs, settings and the quorum are left out where the cluster will not tell them. */
export async function readSnapshot(cluster: Cluster, signal?: AbortSignal): Promise<Snapshot> {
  const registered = await registeredBrokers(cluster, signal);
  const running = registered.filter(({ fenced }) => !fenced).map(({ id }) => id);
  const [{ topics, moves, minIsr }, dirs, voters] = await Promise.all([
    readTopics(cluster, signal),
    readLogDirs(cluster, new Map(running.map((id) => [id, undefined])), { signal }),
    quorumVoters(cluster, { signal, lane: 'quorum', timeoutMs: 3000 }).catch(unlessRefused),
  ]);
  const byTopic = partitionsOf(topics, moves.values());
  for (const [broker, described] of dirs) addSizes(byTopic, broker, described);
  const brokers = registered.map((broker) => toBroker(broker, dirs.get(broker.id)));
  const snapshot = {
    clusterId: cluster.id,
    brokers,
    topics: topics.map(({ name, id }) => ({ name, id, minIsr: minIsr.get(name) })),
    partitions: [...byTopic.values()].flat(),
    controllers: voters?.map(({ id, following }) => ({
      id,
      rack: brokers.find((broker) => broker.id === id)?.rack,
      down: following ? undefined : true,
    })),
  };
  return withAllBrokers(snapshot, 'dead');
}

function unlessRefused(error: unknown): undefined {
  if (!(error instanceof KferryError)) throw error;
}

/** The dirs of each broker that answers, with the replicas of the given partitions, or of all. */
export async function readLogDirs(
  cluster: Cluster,
  wanted: ReadonlyMap<number, readonly TopicPartition[] | undefined>,
  options: { signal?: AbortSignal; timeoutMs?: number },
): Promise<Map<number, DescribedDir[]>> {
  const found = new Map<number, DescribedDir[]>();
  const read = async ([broker, partitions]: [number, readonly TopicPartition[] | undefined]) => {
    try {
      found.set(broker, await describeLogDirs(cluster, broker, { ...options, partitions, lane: 'sizes' }));
    } catch (error) {
      if (!(error instanceof NetworkError || error instanceof BrokerError)) throw error;
    }
  };
  await Promise.all([...wanted].map(read));
  return found;
}

/** The `min.insync.replicas` in force for each topic whose settings may be read. */
export async function readMinIsr(
  cluster: Cluster,
  topics: readonly string[],
  signal?: AbortSignal,
): Promise<Map<string, number>> {
  const found = new Map<string, number>();
  for (const [topic, settings] of await topicSettings(cluster, topics, { keys: [MIN_ISR], signal })) {
    const value = settings instanceof BrokerError ? undefined : settings.get(MIN_ISR)?.value;
    if (value) found.set(topic, Number(value));
  }
  return found;
}

/** Metadata lists a move's old and new replicas together, and goes on doing so for a moment after it has ended. */
async function readTopics(cluster: Cluster, signal?: AbortSignal) {
  const earlier = await listReassignments(cluster, { signal });
  const { topics } = await cluster.metadata('all', signal);
  const minIsr = await readMinIsr(cluster, [...topics.keys()], signal);
  const moves = await listReassignments(cluster, { signal });
  const ended = new Set([...earlier].filter(([name]) => !moves.has(name)).map(([, { topic }]) => topic));
  const doubtful = [...topics.values()].filter((topic) => ended.has(topic.name) || isUneven(topic));
  if (doubtful.length > 0) {
    await sleep(cluster.runtime.clock, METADATA_LAG_MS, signal);
    const names = doubtful.map(({ name }) => name);
    for (const [name, topic] of (await cluster.metadata(names, signal)).topics) topics.set(name, topic);
    for (const [name, move] of await listReassignments(cluster, { signal })) moves.set(name, move);
  }
  return { topics: [...topics.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), moves, minIsr };
}

function isUneven({ partitions }: TopicMetadata): boolean {
  return partitions.some(({ replicas }) => replicas.length !== partitions[0]?.replicas.length);
}

function partitionsOf(topics: readonly TopicMetadata[], moves: Iterable<Reassignment>): Map<string, Partition[]> {
  const byTopic = new Map<string, Partition[]>();
  for (const { name: topic, partitions } of topics) {
    // Every partition starts with the same fields, which keeps a million of them small and quick to read.
    const blank = { bytes: undefined, dirs: undefined };
    byTopic.set(
      topic,
      partitions.map(({ partition, replicas, leader, isr }) => ({ topic, partition, replicas, leader, isr, ...blank })),
    );
  }
  for (const move of moves) Object.assign(byTopic.get(move.topic)?.[move.partition] ?? {}, move);
  return byTopic;
}

/** A partition's size is its leader's, or failing that its largest replica's. */
function addSizes(byTopic: Map<string, Partition[]>, broker: number, dirs: readonly DescribedDir[]): void {
  for (const { path, replicas } of dirs) {
    for (const { topic, partition: index, bytes, future } of replicas) {
      const partition = byTopic.get(topic)?.[index];
      const at = partition?.replicas.indexOf(broker) ?? -1;
      if (!partition || at < 0) continue;
      const known = (partition.dirs ??= partition.replicas.map(() => ANY_DIR));
      const leaderKnown = (known[partition.replicas.indexOf(partition.leader ?? -1)] ?? ANY_DIR) !== ANY_DIR;
      if (future || known[at] === ANY_DIR) known[at] = path;
      if (future) continue;
      if (broker === partition.leader) partition.bytes = bytes;
      else if (!leaderKnown) partition.bytes = Math.max(bytes, partition.bytes ?? 0);
    }
  }
}

function toBroker({ id, rack, fenced }: RegisteredBroker, described: DescribedDir[] | undefined): Broker {
  const dirs = described?.map(toLogDir);
  const closed = dirs?.some(({ state }) => state === 'cordoned') && dirs.every(({ state }) => state);
  return { id, rack, state: fenced ? 'fenced' : closed ? 'cordoned' : 'live', dirs };
}

export function toLogDir({ path, failed, cordoned, totalBytes, usableBytes }: DescribedDir): LogDir {
  const usedBytes = totalBytes === undefined || usableBytes === undefined ? undefined : totalBytes - usableBytes;
  return { path, totalBytes, usedBytes, state: failed ? 'offline' : cordoned ? 'cordoned' : undefined };
}
