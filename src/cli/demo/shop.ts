// The applications of the demo's story: an online shop's producers and one consumer group.

import type { Cluster } from '../../kafka/cluster.ts';
import { commitOffsets } from '../../kafka/group-commit.ts';
import { fetchCommits } from '../../kafka/groups.ts';
import { withLeader } from '../../kafka/leaders.ts';
import { findOffset } from '../../kafka/offsets.ts';
import { appendBatch } from '../../kafka/produce.ts';
import { awaitTopics, createTopics } from '../../kafka/topics.ts';
import { sum } from '../../model/arithmetic.ts';
import { indices } from '../../model/lists.ts';
import { encodeBatch } from '../../records/encode.ts';

export const PARTITIONS = 6;

const partitions = indices(PARTITIONS);

export async function createTopic(cluster: Cluster, name: string, signal: AbortSignal): Promise<void> {
  const topic = { name, partitions: PARTITIONS, replicationFactor: cluster.brokers.length, settings: new Map() };
  const [refusal] = (await createTopics(cluster, [topic], signal)).values();
  if (refusal) throw refusal;
  await awaitTopics(cluster, [topic], signal);
}

/** Writes so many records to each partition. */
export async function produce(cluster: Cluster, topic: string, each: number, signal: AbortSignal): Promise<void> {
  const record = () => {
    const order = { shop: cluster.name, id: crypto.randomUUID(), cents: Math.floor(Math.random() * 20_000) };
    return {
      timestampMs: Date.now(),
      key: Buffer.from(order.id),
      value: Buffer.from(JSON.stringify(order)),
      headers: [],
    };
  };
  const write = (partition: number) => {
    const batch = encodeBatch(Array.from({ length: each }, record), 'lz4');
    return withLeader(cluster, { topic, partition }, (leader) => appendBatch(cluster, { ...leader, batch }), signal);
  };
  await Promise.all(partitions.map(write));
}

/** Zero for a topic that is not there yet. */
export async function countRecords(cluster: Cluster, topic: string, signal: AbortSignal): Promise<number> {
  if (!(await cluster.metadata([topic], signal)).topics.has(topic)) return 0;
  const ends = await Promise.all(
    partitions.map((partition) => findOffset(cluster, { topic, partition }, 'end', signal)),
  );
  return sum(ends);
}

/** Commits the end of each partition, as a consumer does that has read everything. */
export async function readToEnd(cluster: Cluster, group: string, topic: string, signal: AbortSignal): Promise<void> {
  const commit = async (partition: number) => {
    return { topic, partition, offset: await findOffset(cluster, { topic, partition }, 'end', signal), metadata: '' };
  };
  const commits = await Promise.all(partitions.map(commit));
  const [refusal] = (await commitOffsets(cluster, new Map([[group, commits]]), { signal })).values();
  if (refusal) throw refusal;
}

/** How many records lie before the group's commits. */
export async function countRead(cluster: Cluster, group: string, signal: AbortSignal): Promise<number> {
  const commits = (await fetchCommits(cluster, [group], signal)).get(group) ?? [];
  if (commits instanceof Error) throw commits;
  return sum(commits.map(({ offset }) => offset));
}
