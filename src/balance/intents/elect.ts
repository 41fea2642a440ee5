/** `elect`: has preferred replicas lead. With `leadersIn` it first prefers that rack's replicas, which copies nothing. */
import { refusal } from '../../model/errors.ts';
import { partitionName, type TopicPartition } from '../../model/topics.ts';
import { changesIn, type Draft, fleetOf, layoutOf, matching, pinBlocked } from '../draft.ts';
import { Fleet } from '../fleet.ts';
import type { IntentOf } from '../intent.ts';
import { Leaders } from '../leaders.ts';
import { blockedNotes, rackNotes } from '../notes.ts';
import { isMoving, isRunning, type Partition, type Snapshot } from '../snapshot.ts';
import { partitionsNamed } from '../wording.ts';

export function planElect(snapshot: Snapshot, intent: IntentOf<'elect'>): Draft {
  const partitions = matching(snapshot, intent.topics).filter(
    ({ partition }) => intent.partition === undefined || partition === intent.partition,
  );
  if (intent.partition !== undefined && partitions.length === 0) {
    throw refusal({
      code: 'NO_SUCH_PARTITION',
      message: `No topic that matches has a partition ${intent.partition}.`,
      remedy: 'Partitions are numbered from 0; "kferry topics --describe" lists them.',
    });
  }
  const fleet = new Fleet(snapshot.brokers);
  if (intent.leadersIn !== undefined) {
    const layout = layoutOf(snapshot, intent, fleetOf(snapshot), partitions);
    const blocked = pinBlocked(layout);
    const leaders = new Leaders(layout, layout.scrambled, (p) => !blocked.has(p));
    leaders.even(layout.scrambled, true);
    const changes = changesIn(layout, leaders.leader);
    const notes = [...rackNotes(layout), ...blockedNotes(layout, blocked)];
    return { changes, elections: dueElections(partitions, fleet, changes), notes };
  }

  const elections = dueElections(partitions, fleet, []);
  const unable = partitions.filter((partition) => isLedByAnother(partition) && !canLead(partition, fleet));
  if (unable.length === 0) {
    const unknown = partitions.some(({ leader }) => leader === undefined);
    return {
      elections,
      notes: unknown ? ['The snapshot does not say who leads, so no election can be planned from it.'] : [],
    };
  }
  const message = `The preferred replica of ${partitionsNamed(unable)} cannot lead yet: it is down, out of sync or being moved.`;
  const remedy = 'Run this again when it is in sync, or have "kferry balance" prefer another.';
  if (elections.length === 0) throw refusal({ code: 'PREFERRED_UNAVAILABLE', message, remedy });
  return { elections, notes: [`${message} ${remedy}`] };
}

/** The partitions, other than those that change anyway, whose preferred replica could lead and does not. */
export function dueElections(partitions: Partition[], fleet: Fleet, changing: TopicPartition[]): TopicPartition[] {
  const due = partitions.filter((partition) => isLedByAnother(partition) && canLead(partition, fleet));
  const changed = new Set(due.length > 0 ? changing.map(partitionName) : []);
  return due
    .filter((partition) => !changed.has(partitionName(partition)))
    .map(({ topic, partition }) => ({ topic, partition }));
}

export function isLedByAnother({ leader, replicas }: Partition): boolean {
  return leader !== undefined && leader !== replicas[0];
}

function canLead(partition: Partition, fleet: Fleet): boolean {
  const preferred = partition.replicas[0]!;
  return !isMoving(partition) && isRunning(fleet.byId(preferred)) && (partition.isr?.includes(preferred) ?? true);
}
