import type { TopicRef } from '../model/topics.ts';
import { partitionName, type TopicPartition } from '../model/topics.ts';
import type { Cluster } from './cluster.ts';
import { coalesce } from './coalesce.ts';
import { BrokerError, isBrokerError, isPassing } from './errors.ts';

const UNKNOWN_TOPIC_OR_PARTITION = 3;
const LEADER_NOT_AVAILABLE = 5;
const FENCED_LEADER_EPOCH = 74;
const UNKNOWN_TOPIC_ID = 100;

/** A partition and who leads it. Requests carry the epoch, so a broker that is no longer the leader refuses them. */
export interface Leader {
  topic: TopicRef;
  partition: number;
  broker: number;
  leaderEpoch: number;
}

/** The partition's leader, from the cache if it is there. Given a topic id, a recreated topic is an error. */
export async function leaderOf(cluster: Cluster, wanted: string | TopicRef, partition: number): Promise<Leader> {
  const name = typeof wanted === 'string' ? wanted : wanted.name;
  const topic = cluster.knownTopic(name) ?? (await cluster.refreshTopic(name));
  const found = topic.partitions[partition];
  const recreated = typeof wanted !== 'string' && wanted.id !== topic.id;
  if (found && found.leader >= 0 && !recreated) {
    return { topic: { name, id: topic.id }, partition, broker: found.leader, leaderEpoch: found.leaderEpoch };
  }
  cluster.forgetTopic(name);
  const errorCode = recreated ? UNKNOWN_TOPIC_ID : found ? LEADER_NOT_AVAILABLE : UNKNOWN_TOPIC_OR_PARTITION;
  throw new BrokerError(errorCode, `find the leader of ${name}-${partition} on cluster ${cluster.name}`);
}

/** For a state topic, which reads as empty until someone creates it. */
export function leaderIfExists(cluster: Cluster, topic: string, partition: number): Promise<Leader | undefined> {
  return leaderOf(cluster, topic, partition).catch((error: unknown) => {
    if (isBrokerError(error, 'UNKNOWN_TOPIC_OR_PARTITION')) return undefined;
    throw error;
  });
}

export function leaderName({ topic, partition }: Pick<Leader, 'topic' | 'partition'>): string {
  return `${topic.name}-${partition}`;
}

/** A deposed leader that has not heard so still answers, from a log that looks truncated to one who has seen a later epoch. */
export function throwIfDeposed(cluster: Cluster, leader: Leader, seenEpoch: number): void {
  if (leader.leaderEpoch >= seenEpoch) return;
  cluster.forgetTopic(leader.topic.name);
  const doing = `find the leader of ${leaderName(leader)} on cluster ${cluster.name}`;
  throw new BrokerError(FENCED_LEADER_EPOCH, doing, `broker ${leader.broker} has been replaced`);
}

/** Runs work against a partition's leader, following the leader until the cluster's retry deadline. */
export function withLeader<T>(
  cluster: Cluster,
  { topic, partition }: { topic: string | TopicRef; partition: number },
  work: (leader: Leader) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  return cluster.retry(async () => work(await leaderOf(cluster, topic, partition)), signal);
}

/** What a broker said of one partition. */
export interface PartitionAnswer<Result> extends TopicPartition {
  errorCode: number;
  errorMessage?: string;
  result: Result;
}

/**
 * Makes a call that concerns one partition out of a request that takes many. Calls to one broker are coalesced.
 * Each is a single attempt, and a passing error drops the cached leader. `verb` completes "Cannot … orders-3".
 */
export function leaderCall<Item extends Leader, Result>(
  verb: string,
  send: (cluster: Cluster, broker: number, items: Item[]) => Promise<PartitionAnswer<Result>[]>,
): (cluster: Cluster, item: Item) => Promise<Result> {
  const queues = new WeakMap<Cluster, Map<number, (item: Item) => Promise<Result>>>();

  async function run(cluster: Cluster, broker: number, items: Item[]): Promise<(Result | Error)[]> {
    const answers = new Map((await send(cluster, broker, items)).map((answer) => [partitionName(answer), answer]));
    return items.map((item) => {
      const answer = answers.get(leaderName(item));
      if (answer?.errorCode === 0) return answer.result;
      const doing = `${verb} ${leaderName(item)} on cluster ${cluster.name}`;
      return new BrokerError(answer?.errorCode ?? UNKNOWN_TOPIC_OR_PARTITION, doing, answer?.errorMessage);
    });
  }

  return (cluster, item) => {
    const byBroker = queues.get(cluster) ?? new Map<number, (item: Item) => Promise<Result>>();
    const call =
      byBroker.get(item.broker) ?? coalesce<Item, Result>((items) => run(cluster, item.broker, items), leaderName);
    queues.set(cluster, byBroker.set(item.broker, call));
    return call(item).catch((error: unknown) => {
      if (isPassing(error)) cluster.forgetTopic(item.topic.name);
      throw error;
    });
  };
}
