import type { TopicRef } from '../model/topics.ts';
import type { Address } from './address.ts';
import { libraryApi, topicIdFromUuid } from './api.ts';
import { BrokerError } from './errors.ts';
import { metadataV12 } from './library.ts';

/** @internal */
export const metadataApi = libraryApi('Metadata', metadataV12);

export interface Broker extends Address {
  id: number;
  rack?: string;
}

export interface PartitionMetadata {
  partition: number;
  /** -1 when there is none. */
  leader: number;
  leaderEpoch: number;
  /** During a move this lists the old replicas and the new. */
  replicas: number[];
  isr: number[];
  offline: number[];
}

export interface TopicMetadata extends TopicRef {
  internal: boolean;
  /** In order of their numbers. */
  partitions: PartitionMetadata[];
}

export interface Metadata {
  clusterId: string;
  /** Only the live ones. */
  brokers: Broker[];
  topics: Map<string, TopicMetadata>;
  /** Topics that were asked for by name and are missing or may not be described. */
  errors: Map<string, BrokerError>;
}

/** @internal */
export function toMetadata(response: ReturnType<typeof metadataApi.decode>, clusterName: string): Metadata {
  const metadata: Metadata = {
    clusterId: response.clusterId ?? '',
    brokers: response.brokers
      .map(({ nodeId, host, port, rack }) => ({ id: nodeId, host, port, rack: rack || undefined }))
      .sort((a, b) => a.id - b.id),
    topics: new Map(),
    errors: new Map(),
  };
  for (const topic of response.topics) {
    const name = topic.name ?? '';
    if (topic.errorCode !== 0) {
      metadata.errors.set(name, new BrokerError(topic.errorCode, `find topic ${name} on cluster ${clusterName}`));
      continue;
    }
    const partitions = topic.partitions.map((partition) => ({
      partition: partition.partitionIndex,
      leader: partition.leaderId,
      leaderEpoch: partition.leaderEpoch,
      replicas: partition.replicaNodes,
      isr: partition.isrNodes,
      offline: partition.offlineReplicas,
    }));
    partitions.sort((a, b) => a.partition - b.partition);
    metadata.topics.set(name, { name, id: topicIdFromUuid(topic.topicId), internal: topic.isInternal, partitions });
  }
  return metadata;
}

/** Brokers learn of elections at different times, so an answer can be older than one that we already hold. */
export function newerOf(held: TopicMetadata | undefined, fresh: TopicMetadata): TopicMetadata {
  if (held?.id !== fresh.id) return fresh;
  const partitions = fresh.partitions.map((partition, index) => {
    const before = held.partitions[index];
    return before && before.leaderEpoch > partition.leaderEpoch ? before : partition;
  });
  return { ...fresh, partitions };
}
