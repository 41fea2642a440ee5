// A leader that is cut off from its cluster goes on answering reads, from a log that has stopped growing. So a reader
// remembers the latest leader epoch that it knows of, and takes no answer from an earlier one.

import type { Cluster } from '../kafka/cluster.ts';
import { type Leader, throwIfDeposed } from '../kafka/leaders.ts';

/** By `NAME/PARTITION/TOPIC_ID`. */
export type Epochs = Record<string, number>;

const known = new WeakMap<Cluster, Epochs>();

function epochsIn(cluster: Cluster): Epochs {
  return known.getOrInsert(cluster, {});
}

/** Throws a passing error if the leader is known to have been replaced. */
export function checkLeader(cluster: Cluster, leader: Leader): void {
  const key = `${leader.topic.name}/${leader.partition}/${leader.topic.id}`;
  throwIfDeposed(cluster, leader, epochsIn(cluster)[key] ?? 0);
  epochsIn(cluster)[key] = leader.leaderEpoch;
}

/** What is known of one topic, to be told to another process. Epoch 0 rules nothing out. */
export function knownEpochs(cluster: Cluster, topic: string): Epochs {
  const entries = Object.entries(epochsIn(cluster));
  return Object.fromEntries(entries.filter(([key, epoch]) => key.startsWith(`${topic}/`) && epoch > 0));
}

export function learnEpochs(cluster: Cluster, told: Epochs = {}): void {
  const epochs = epochsIn(cluster);
  for (const [key, epoch] of Object.entries(told)) epochs[key] = Math.max(epoch, epochs[key] ?? 0);
}
