// What `kafka-topics --describe` shows. Nothing here does I/O.

import { NO_LEADER } from '../../balance/snapshot.ts';
import type { Settings } from '../../kafka/configs.ts';
import type { PartitionMetadata, TopicMetadata } from '../../kafka/metadata.ts';
import type { Reassignment } from '../../kafka/reassignments.ts';
import type { Eligible } from '../../kafka/topic-partitions.ts';
import { hashOfText, inHashOrder } from './java-order.ts';
import type { Filter } from './topics-flags.ts';

export interface PartitionFacts extends PartitionMetadata {
  topic: string;
  move: Reassignment | undefined;
}

export const MIN_ISR = 'min.insync.replicas';

/** Replicas that are being added do not count. A move that Metadata shows no trace of has just ended or begun. */
function replicationFactor({ replicas, move }: PartitionFacts): number {
  const showing = move && replicas.some((id) => move.adding.includes(id) || move.removing.includes(id));
  return showing ? move.replicas.length - move.adding.length : replicas.length;
}

export function passes(filter: Filter, partition: PartitionFacts, settings: Settings | undefined): boolean {
  const inSync = partition.isr.length;
  const minIsr = Number(settings?.get(MIN_ISR)?.value);
  switch (filter) {
    case 'under-replicated-partitions':
      return inSync < replicationFactor(partition);
    case 'unavailable-partitions':
      return partition.leader === NO_LEADER;
    case 'under-min-isr-partitions':
      return partition.leader === NO_LEADER || inSync < minIsr;
    case 'at-min-isr-partitions':
      return inSync === minIsr;
  }
}

export function overridesIn(settings: Settings = new Map()): string[] {
  return inHashOrder(settings, ([name]) => hashOfText(name))
    .filter(([, { source }]) => source !== 'default')
    .map(([name, { value }]) => `${name}=${value}`);
}

export function topicLine({ name, id, partitions }: TopicMetadata, first: PartitionFacts, overrides: string[]): string {
  const shape = `PartitionCount: ${partitions.length}\tReplicationFactor: ${replicationFactor(first)}`;
  return `Topic: ${name}\tTopicId: ${id}\t${shape}\tConfigs: ${overrides.join()}`;
}

export function partitionLine(facts: PartitionFacts, eligible: Eligible | 'unknown' | undefined): string {
  const { topic, partition, leader, replicas, isr, move } = facts;
  const where = `Leader: ${leader === NO_LEADER ? 'none' : leader}\tReplicas: ${replicas.join()}\tIsr: ${isr.join()}`;
  const moving = move ? `\tAdding Replicas: ${move.adding.join()}\tRemoving Replicas: ${move.removing.join()}` : '';
  const [now = '', lastKnown = ''] =
    eligible === 'unknown' ? ['N/A', 'N/A'] : [eligible?.now.join(), eligible?.lastKnown.join()];
  return `\tTopic: ${topic}\tPartition: ${partition}\t${where}${moving}\tElr: ${now}\tLastKnownElr: ${lastKnown}`;
}
