/** `partitions`: adds partitions, placed so that each topic is as even as its old partitions allow. */
import { leastBy } from '../../model/arithmetic.ts';
import { refusal } from '../../model/errors.ts';
import { isKafkaInternal, isStateTopic } from '../../model/topics.ts';
import { firstFew, formatCount, plural } from '../../model/units.ts';
import { changesIn, type Draft, fleetOf, layoutOf, matching } from '../draft.ts';
import type { IntentOf } from '../intent.ts';
import { VACANT } from '../layout.ts';
import { rackNotes } from '../notes.ts';
import { isMoving, type Partition, type Snapshot } from '../snapshot.ts';
import { leadersAmong, placeByTopic } from './replicas.ts';

const MOST_NEW_PARTITIONS = 200_000;

export function planPartitions(snapshot: Snapshot, intent: IntentOf<'partitions'>): Draft {
  const chosen = matching(snapshot, intent.topics);
  const growing = [...Map.groupBy(chosen, ({ topic }) => topic)]
    .map(([topic, partitions]) => growthOf(topic, partitions, intent.count))
    .filter(({ more }) => more > 0);
  if (growing.reduce((all, { more }) => all + more, 0) > MOST_NEW_PARTITIONS) {
    throw refusal({
      code: 'TOO_MANY_PARTITIONS',
      message: `That would add over ${formatCount(MOST_NEW_PARTITIONS)} partitions, the most that one plan may.`,
      remedy: 'Check the count and the pattern.',
    });
  }
  if (growing.length === 0) return {};

  const added = new Set<Partition>();
  for (const { topic, more, factor } of growing) {
    for (let partition = intent.count - more; partition < intent.count; partition++) {
      added.add({ topic, partition, replicas: Array.from({ length: factor }, () => VACANT) });
    }
  }
  const layout = layoutOf(snapshot, intent, fleetOf(snapshot), [...snapshot.partitions, ...added]);
  placeByTopic(layout);
  const leader = leadersAmong(layout, [...chosen, ...added], (partition) => added.has(partition));
  return {
    additions: changesIn(layout, leader).map(({ topic, partition, replicas, dirs }) => ({
      topic,
      partition,
      replicas,
      dirs,
    })),
    notes: [
      `Keys of ${firstFew(growing.map(({ topic }) => topic))} will change partition: a key's new records may not follow its old ones, so their order is lost across the change. Partitions cannot be removed again.`,
      ...rackNotes(layout),
    ],
  };
}

function growthOf(topic: string, partitions: Partition[], count: number) {
  const present = partitions.reduce((most, { partition }) => Math.max(most, partition + 1), 0);
  if (isKafkaInternal(topic) || isStateTopic(topic)) {
    const message = `${topic} is an internal topic, whose entries are found by the partition count and would be lost.`;
    throw refusal({ code: 'INTERNAL_TOPIC', message, remedy: 'Leave it out of the pattern.' });
  }
  if (present > count) {
    const message = `${topic} has ${plural(present, 'partition')}, and Kafka cannot remove any.`;
    throw refusal({
      code: 'CANNOT_SHRINK',
      message,
      remedy: `The number is the new total: give more than ${present}.`,
    });
  }
  if (present < count && partitions.some(isMoving)) {
    const message = `${topic} is in mid-move, when Kafka would give new partitions the wrong number of replicas.`;
    throw refusal({
      code: 'TOPIC_MOVING',
      message,
      remedy: 'Try again when "kferry status" shows that the move has ended.',
    });
  }
  // The controller holds new partitions to the first one's replica count (ReplicationControlManager.createPartitions).
  return { topic, more: count - present, factor: leastBy(partitions, ({ partition }) => partition)!.replicas.length };
}
