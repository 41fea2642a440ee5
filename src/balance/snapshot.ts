/** A cluster's layout at one moment, as plain data: all that the planner knows. What a source cannot tell is absent. */
import type { TopicPartition } from '../model/topics.ts';

/**
 * Only a `live` broker may receive a replica.
 * - `cordoned`: running, with every log dir closed to new replicas (KIP-1066).
 * - `fenced`: registered with the controller, but not running.
 * - `dead`: named in replica lists, and otherwise unknown to the cluster.
 */
export const BROKER_STATES = ['live', 'cordoned', 'fenced', 'dead'] as const;
export type BrokerState = (typeof BROKER_STATES)[number];

export interface LogDir {
  path: string;
  /** The size of the volume. */
  totalBytes?: number;
  /** What the volume holds, Kafka's or not: DescribeLogDirs' total less its usable bytes. */
  usedBytes?: number;
  /** Absent when the dir takes new replicas. */
  state?: 'cordoned' | 'offline';
}

export interface Broker {
  id: number;
  rack?: string;
  state: BrokerState;
  dirs?: LogDir[];
}

export interface Topic {
  name: string;
  id?: string;
  /** The `min.insync.replicas` in force. */
  minIsr?: number;
}

/** Kafka's word for "whichever log dir the broker picks", which also stands for a dir that is not known. */
export const ANY_DIR = 'any';
export const NO_LEADER = -1;

export interface Partition extends TopicPartition {
  /** As Kafka lists them: during a move, the target followed by the replicas that are leaving. */
  replicas: number[];
  leader?: number;
  isr?: number[];
  /** The size of one full replica. */
  bytes?: number;
  /** The log dir of each of `replicas`, or `ANY_DIR`. During a move between disks, the dir that it is heading for. */
  dirs?: string[];
  adding?: number[];
  removing?: number[];
}

/** A voter of the KRaft quorum. Its rack is known when it is also a broker, or when the operator gives it. */
export interface Controller {
  id: number;
  rack?: string;
  /** True when it is known not to be following the quorum's leader. */
  down?: boolean;
}

export interface Snapshot {
  clusterId?: string;
  /** Every broker that a replica list names is here: `withAllBrokers` sees to that. */
  brokers: Broker[];
  /** A topic of which nothing is known may be left out. */
  topics?: Topic[];
  partitions: Partition[];
  controllers?: Controller[];
}

export function isRunning({ state }: Broker): boolean {
  return state === 'live' || state === 'cordoned';
}

export function isMoving({ adding, removing }: Partition): boolean {
  return Boolean(adding?.length || removing?.length);
}

/** The replicas that the partition has once its move, if it has one, is over. */
export function settledReplicas({ replicas, removing }: Partition): number[] {
  return removing?.length ? replicas.filter((id) => !removing.includes(id)) : replicas;
}

/** The replicas that the partition had before its move, if it has one. Kafka does not keep their order. */
export function earlierReplicas({ replicas, adding }: Partition): number[] {
  return adding?.length ? replicas.filter((id) => !adding.includes(id)) : replicas;
}

/** Adds, in the given state, each broker that only replica lists name, and sorts the brokers by id. */
export function withAllBrokers(snapshot: Snapshot, state: BrokerState): Snapshot {
  const brokers = new Map(snapshot.brokers.map((broker) => [broker.id, broker]));
  for (const { replicas } of snapshot.partitions) {
    for (const id of replicas) if (!brokers.has(id)) brokers.set(id, { id, state });
  }
  return { ...snapshot, brokers: [...brokers.values()].sort((a, b) => a.id - b.id) };
}

/** Gives brokers and controllers these racks in place of their own. */
export function withRacks(snapshot: Snapshot, racks: { id: number; rack: string }[] = []): Snapshot {
  const rackOf = new Map(racks.map(({ id, rack }) => [id, rack]));
  const placed = <Node extends Controller>(node: Node) => ({ ...node, rack: rackOf.get(node.id) ?? node.rack });
  return { ...snapshot, brokers: snapshot.brokers.map(placed), controllers: snapshot.controllers?.map(placed) };
}

/** Each topic's list is indexed by partition number. */
export function partitionsByTopic({ partitions }: Snapshot): Map<string, Partition[]> {
  const byTopic = new Map<string, Partition[]>();
  for (const partition of partitions) {
    const ofTopic = byTopic.getOrInsert(partition.topic, []);
    ofTopic[partition.partition] = partition;
  }
  return byTopic;
}

export function topicIdsOf({ topics = [] }: Snapshot): Map<string, string | undefined> {
  return new Map(topics.map(({ name, id }) => [name, id]));
}

export function minIsrByTopic({ topics = [] }: Snapshot): Map<string, number | undefined> {
  return new Map(topics.map(({ name, minIsr }) => [name, minIsr]));
}

/** The order of Kafka's own tools: by topic, then by number. */
export function byPartition(a: TopicPartition, b: TopicPartition): number {
  if (a.topic === b.topic) return a.partition - b.partition;
  return a.topic < b.topic ? -1 : 1;
}
