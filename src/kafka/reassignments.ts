import { partitionName, type TopicPartition } from '../model/topics.ts';
import { libraryApi } from './api.ts';
import type { CallOptions, Cluster } from './cluster.ts';
import { throwOnError } from './errors.ts';
import { alterPartitionReassignmentsV0, listPartitionReassignmentsV0 } from './library.ts';
import { controllerTimeoutMs, inRequests, noteRefusal, type PartitionRefusals, underTopics } from './partitions.ts';

const alterReassignmentsApi = libraryApi('AlterPartitionReassignments', alterPartitionReassignmentsV0);
const listReassignmentsApi = libraryApi('ListPartitionReassignments', listPartitionReassignmentsV0);

/** A move that the controller is running. */
export interface Reassignment extends TopicPartition {
  /** The target, followed by the replicas that are leaving. */
  replicas: number[];
  adding: number[];
  removing: number[];
}

export interface NewReplicas extends TopicPartition {
  /** Null cancels the partition's move. */
  replicas: readonly number[] | null;
}

/** Every move in the cluster, by partition name. The controller answers, so unlike Metadata it is never stale. */
export function listReassignments(cluster: Cluster, options: CallOptions = {}): Promise<Map<string, Reassignment>> {
  return cluster.retry(async () => {
    const response = await cluster.send('any', listReassignmentsApi, [controllerTimeoutMs(options), null], options);
    throwOnError(response.errorCode, `list the moves on cluster ${cluster.name}`, response.errorMessage);
    const moves = new Map<string, Reassignment>();
    for (const { name: topic, partitions } of response.topics) {
      for (const { partitionIndex: partition, replicas, addingReplicas, removingReplicas } of partitions) {
        const move = { topic, partition, replicas, adding: addingReplicas, removing: removingReplicas };
        moves.set(partitionName(move), move);
      }
    }
    return moves;
  }, options.signal);
}

/** Starts or cancels moves. One attempt; the same target again is harmless, so `cluster.retry` may wrap it. */
export async function alterReassignments(
  cluster: Cluster,
  changes: readonly NewReplicas[],
  options: CallOptions = {},
): Promise<PartitionRefusals> {
  const refusals: PartitionRefusals = new Map();
  for (const some of inRequests(changes)) {
    const topics = underTopics(some, ({ partition, replicas }) => ({
      partitionIndex: partition,
      replicas: replicas && [...replicas],
    }));
    const timeoutMs = controllerTimeoutMs(options);
    const response = await cluster.send('any', alterReassignmentsApi, [timeoutMs, true, topics], options);
    throwOnError(response.errorCode, `move partitions on cluster ${cluster.name}`, response.errorMessage);
    for (const { name: topic, partitions } of response.responses) {
      for (const { partitionIndex: partition, ...outcome } of partitions) {
        noteRefusal(refusals, 'reassign', { topic, partition, ...outcome });
      }
    }
  }
  return refusals;
}
