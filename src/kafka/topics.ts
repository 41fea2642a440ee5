import { sleep } from '../model/clock.ts';
import { inLoads } from '../model/lists.ts';
import { libraryApi } from './api.ts';
import { type Cluster, REQUEST_TIMEOUT_MS } from './cluster.ts';
import { BrokerError } from './errors.ts';
import { createPartitionsV3, createTopicsV7, deleteTopicsV6 } from './library.ts';
import type { TopicMetadata } from './metadata.ts';

/** @internal */
export const createTopicsApi = libraryApi('CreateTopics', createTopicsV7);
const createPartitionsApi = libraryApi('CreatePartitions', createPartitionsV3);
/** @internal */
export const deleteTopicsApi = libraryApi('DeleteTopics', deleteTopicsV6);

const CONTROLLER_TIMEOUT_MS = REQUEST_TIMEOUT_MS - 2000;
/** The controller refuses a request that would write more than 10,000 metadata records. */
const MOST_RECORDS = 5000;

export interface NewTopic {
  name: string;
  /** Both -1 for the cluster's defaults, and when `assignment` is given. */
  partitions: number;
  replicationFactor: number;
  /** Each partition's replicas. */
  assignment?: readonly (readonly number[])[];
  settings: ReadonlyMap<string, string>;
}

/** The topics that were refused. After a lost reply our own success can come back as TOPIC_ALREADY_EXISTS. */
export type Refusals = Map<string, BrokerError>;

type Outcome = { name: string | null | undefined; errorCode: number; errorMessage: string | null | undefined };

function refusalsOf(cluster: Cluster, verb: string, outcomes: readonly Outcome[]): Refusals {
  const refusals: Refusals = new Map();
  for (const { name, errorCode, errorMessage } of outcomes) {
    if (errorCode === 0 || !name) continue;
    refusals.set(name, new BrokerError(errorCode, `${verb} topic ${name} on cluster ${cluster.name}`, errorMessage));
  }
  return refusals;
}

export async function createTopics(
  cluster: Cluster,
  topics: readonly NewTopic[],
  signal?: AbortSignal,
): Promise<Refusals> {
  const outcomes: Outcome[] = [];
  for (const group of inLoads(topics, MOST_RECORDS, recordsFor)) {
    const request = group.map(({ name, partitions, replicationFactor, assignment = [], settings }) => ({
      name,
      numPartitions: partitions,
      replicationFactor,
      assignments: assignment.map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds: [...brokerIds] })),
      configs: [...settings].map(([key, value]) => ({ name: key, value })),
    }));
    outcomes.push(...(await cluster.ask(createTopicsApi, [request, CONTROLLER_TIMEOUT_MS, false], { signal })).topics);
  }
  return refusalsOf(cluster, 'create', outcomes);
}

function recordsFor({ partitions, assignment, settings }: NewTopic): number {
  return 1 + Math.max(partitions, assignment?.length ?? 1) + settings.size;
}

/** `partitions` is the new total; `assignment` lists the replicas of the added partitions only. */
export async function growTopics(
  cluster: Cluster,
  topics: readonly Pick<NewTopic, 'name' | 'partitions' | 'assignment'>[],
  signal?: AbortSignal,
): Promise<Refusals> {
  const outcomes: Outcome[] = [];
  for (const group of inLoads(topics, MOST_RECORDS, ({ partitions }) => partitions)) {
    const request = group.map(({ name, partitions, assignment }) => ({
      name,
      count: partitions,
      assignments: assignment?.map((brokerIds) => ({ brokerIds: [...brokerIds] })) ?? null,
    }));
    const { results } = await cluster.ask(createPartitionsApi, [request, CONTROLLER_TIMEOUT_MS, false], { signal });
    outcomes.push(...results);
  }
  return refusalsOf(cluster, 'add partitions to', outcomes);
}

export async function deleteTopics(
  cluster: Cluster,
  names: readonly string[],
  signal?: AbortSignal,
): Promise<Refusals> {
  const { responses } = await cluster.ask(deleteTopicsApi, [names.map((name) => ({ name })), CONTROLLER_TIMEOUT_MS], {
    signal,
  });
  for (const name of names) cluster.forgetTopic(name);
  return refusalsOf(cluster, 'delete', responses);
}

/** Metadata trails the controller. Waits until each topic shows at least so many partitions, and returns those that do. */
export async function awaitTopics(
  cluster: Cluster,
  topics: readonly Pick<NewTopic, 'name' | 'partitions'>[],
  signal?: AbortSignal,
): Promise<Map<string, TopicMetadata>> {
  const { clock } = cluster.runtime;
  const deadlineMs = clock.nowMs() + REQUEST_TIMEOUT_MS;
  const found = new Map<string, TopicMetadata>();
  // The last look starts after the deadline, so a process that was paused does not give up on an old answer.
  for (
    let missing = topics, waitMs = 5, lookedAtMs = 0;
    missing.length > 0 && lookedAtMs < deadlineMs;
    waitMs = Math.min(250, waitMs * 1.5)
  ) {
    lookedAtMs = clock.nowMs();
    const metadata = await cluster.metadata(
      missing.map(({ name }) => name),
      signal,
    );
    for (const { name, partitions } of missing) {
      const topic = metadata.topics.get(name);
      if (topic && topic.partitions.length >= partitions) found.set(name, topic);
    }
    missing = missing.filter(({ name }) => !found.has(name));
    if (missing.length > 0) await sleep(clock, waitMs, signal);
  }
  return found;
}
