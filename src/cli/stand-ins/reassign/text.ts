// The words of kafka-reassign-partitions. Nothing here does I/O.

import { type Assignment, sameOrder } from '../../../balance/plan.ts';
import { ANY_DIR } from '../../../balance/snapshot.ts';
import { type KferryError, refusal } from '../../../model/errors.ts';
import { partitionName, type TopicPartition } from '../../../model/topics.ts';
import { type Layout, partitionIn, topicsOf } from '../../../moves/stand-ins/layout.ts';
import { type DirTarget, replicaName, type ReplicaDirs } from '../../../moves/stand-ins/replica-dirs.ts';
import { hashOfText, inHashOrder } from '../java-order.ts';

export const s = ({ length }: readonly unknown[]) => (length === 1 ? '' : 's');

export const names = (partitions: readonly TopicPartition[]) => partitions.map(partitionName).join();

export function notFound(what: string, remedy: string): KferryError {
  return refusal({
    code: 'PARTITION_MISSING',
    message: `org.apache.kafka.common.errors.UnknownTopicOrPartitionException: ${what}`,
    remedy,
  });
}

export function topicNotFound(topic: string): KferryError {
  return notFound(`Topic ${topic} not found.`, '"kferry topics --list" shows the topics.');
}

export function assignmentJson(assignments: readonly Assignment[]): string {
  const partitions = assignments.map(({ topic, partition, replicas, dirs }) => {
    return { topic, partition, replicas, log_dirs: dirs ?? replicas.map(() => ANY_DIR) };
  });
  return JSON.stringify({ version: 1, partitions });
}

export function partitionStatus(layout: Layout, target: Assignment): string {
  const name = partitionName(target);
  if (layout.moves.has(name)) return `Reassignment of partition ${name} is still in progress.`;
  const replicas = partitionIn(layout, target)?.replicas ?? [];
  if (sameOrder(replicas, target.replicas)) return `Reassignment of partition ${name} is completed.`;
  return `There is no active reassignment of partition ${name}, but replica set is ${replicas.join()} rather than ${target.replicas.join()}.`;
}

export function dirStatus(replicaDirs: ReplicaDirs, target: DirTarget): string {
  const { broker, dir } = target;
  const [current, future] = [replicaDirs.current(target), replicaDirs.future(target)];
  const partition = `Partition ${partitionName(target)}`;
  const replica = `Reassignment of replica ${replicaName(target)}`;
  if (!replicaDirs.byBroker.has(broker))
    return `${partition} cannot be found in any live log directory on broker ${broker}.`;
  if (current === undefined) {
    return `${partition} is not found in any live log dir on broker ${broker}. There is likely an offline log directory on the broker.`;
  }
  if (future === dir) return `${replica} is still in progress.`;
  if (future) return `${partition} on broker ${broker} is being moved to log dir ${future} instead of ${dir}.`;
  if (current === dir) return `${replica} completed successfully.`;
  return `${partition} on broker ${broker} is not being moved from log dir ${current} to ${dir}.`;
}

export function clearingLines(nodes: readonly { id: number }[], targets: readonly Assignment[]): string {
  const ids = new Set([...nodes.map(({ id }) => id), ...targets.flatMap(({ replicas }) => replicas)]);
  const brokers = inHashOrder(ids, (id) => id);
  const topics = inHashOrder(topicsOf(targets), hashOfText);
  return [
    `Clearing broker-level throttles on broker${s(brokers)} ${brokers.join()}`,
    `Clearing topic-level throttles on topic${s(topics)} ${topics.join()}`,
  ].join('\n');
}
