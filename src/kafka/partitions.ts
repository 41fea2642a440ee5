// What the admin requests that take lists of partitions have in common.

import { inSlices } from '../model/lists.ts';
import { partitionName, type TopicPartition } from '../model/topics.ts';
import { type CallOptions, REQUEST_TIMEOUT_MS } from './cluster.ts';
import { BrokerError } from './errors.ts';

/** The controller refuses a request that would write more than 10,000 metadata records. */
const PARTITIONS_PER_REQUEST = 5000;

/** The partitions that were refused, by partition name. */
export type PartitionRefusals = Map<string, BrokerError>;

export interface PartitionOutcome extends TopicPartition {
  errorCode: number;
  errorMessage?: string | null;
}

/** `verb` completes "Cannot … orders-3". */
export function noteRefusal(refusals: PartitionRefusals, verb: string, outcome: PartitionOutcome): void {
  if (outcome.errorCode === 0) return;
  const name = partitionName(outcome);
  refusals.set(name, new BrokerError(outcome.errorCode, `${verb} ${name}`, outcome.errorMessage));
}

export function inRequests<T>(items: readonly T[]): Generator<T[]> {
  return inSlices(items, PARTITIONS_PER_REQUEST);
}

export function underTopics<Item extends TopicPartition, Entry>(
  items: readonly Item[],
  entryOf: (item: Item) => Entry,
): { name: string; partitions: Entry[] }[] {
  const groups = Map.groupBy(items, ({ topic }) => topic);
  return [...groups].map(([name, group]) => ({ name, partitions: group.map(entryOf) }));
}

/** Below our own deadline, so that a slow controller costs no connection. */
export function controllerTimeoutMs({ timeoutMs = REQUEST_TIMEOUT_MS }: CallOptions): number {
  return Math.floor(timeoutMs * 0.85);
}
