import type { Cluster } from '../kafka/cluster.ts';
import type { TopicMetadata } from '../kafka/metadata.ts';
import { awaitTopics, createTopics } from '../kafka/topics.ts';
import { KferryError } from '../model/errors.ts';

export interface StateTopic {
  name: string;
  partitions: number;
  /** Each partition's replicas, for a caller that must keep the topic off some brokers. */
  assignment?: number[][];
}

function settingsFor(replicas: number): Map<string, string> {
  return new Map([
    ['cleanup.policy', 'compact'],
    // Producer state expires by record time, and with it the fence.
    ['message.timestamp.type', 'LogAppendTime'],
    ['min.insync.replicas', replicas >= 3 ? '2' : '1'],
    ['unclean.leader.election.enable', 'false'],
    // The cleaner never touches the newest segment.
    ['segment.bytes', String(16 * 2 ** 20)],
    ['max.message.bytes', String(4 * 2 ** 20)],
    ['compression.type', 'producer'],
  ]);
}

/** Creates one of kferry's state topics unless it exists. Several processes may do so at once. */
export async function ensureStateTopic(
  cluster: Cluster,
  wanted: StateTopic,
  signal?: AbortSignal,
): Promise<TopicMetadata> {
  const { name, partitions, assignment } = wanted;
  const { topics, errors, brokers } = await cluster.metadata([name], signal);
  if (errors.get(name)?.denied) throw errors.get(name);
  if (!topics.has(name)) {
    const replicas = assignment?.[0]?.length ?? Math.min(3, brokers.length);
    const shape = assignment
      ? { partitions: -1, replicationFactor: -1, assignment }
      : { partitions, replicationFactor: replicas };
    const refused = (await createTopics(cluster, [{ name, ...shape, settings: settingsFor(replicas) }], signal)).get(
      name,
    );
    if (refused && refused.code !== 'TOPIC_ALREADY_EXISTS') throw refused;
  }
  const topic = topics.get(name) ?? (await awaitTopics(cluster, [wanted], signal)).get(name);
  if (topic && topic.partitions.length >= partitions) return topic;
  throw new KferryError({
    code: 'STATE_TOPIC_UNUSABLE',
    message: `The topic ${name} on cluster ${cluster.name} does not show its ${partitions} partitions.`,
    remedy: "Check the cluster's controller. If the topic was made by hand, delete it and let kferry create it.",
  });
}
