/**
 * kferry chose the replica count of its own topics, so that count follows the cluster: they give up a replica rather
 * than stand in the way of a drain, and a balance gives them what a smaller cluster could not.
 */
import { sum } from '../../model/arithmetic.ts';
import { isStateTopic, partitionName } from '../../model/topics.ts';
import { firstFew } from '../../model/units.ts';
import { Disks } from '../disks.ts';
import { type Draft, obstacleTo } from '../draft.ts';
import type { Fleet } from '../fleet.ts';
import { DEFAULT_DISK_LIMIT, type Intent, STATE_REPLICAS } from '../intent.ts';
import { VACANT } from '../layout.ts';
import type { Change } from '../plan.ts';
import { isMoving, minIsrByTopic, type Partition, type Snapshot, settledReplicas } from '../snapshot.ts';

export function sheddingStateReplicas(snapshot: Snapshot, leaving: number[], plan: (of: Snapshot) => Draft): Draft {
  const open = snapshot.brokers.filter(({ id, state }) => state === 'live' && !leaving.includes(id));
  const minIsr = minIsrByTopic(snapshot);
  const shed = new Map<string, Change>();
  const trim = (partition: Partition): Partition => {
    const { topic, replicas, dirs } = partition;
    if (!isStateTopic(topic) || isMoving(partition)) return partition;
    const homes = open.filter(({ id }) => !replicas.includes(id)).length;
    const homeless = replicas.filter((id) => leaving.includes(id)).slice(homes);
    const kept = replicas.filter((id) => !homeless.includes(id));
    if (homeless.length === 0 || kept.length < (minIsr.get(topic) ?? 1)) return partition;
    shed.set(partitionName(partition), { topic, partition: partition.partition, replicas: kept, before: replicas });
    const isr = partition.isr?.filter((id) => kept.includes(id));
    const leader = homeless.includes(partition.leader ?? -1) ? (isr ?? kept)[0] : partition.leader;
    return { ...partition, replicas: kept, isr, leader, dirs: dirs?.filter((_, at) => kept.includes(replicas[at]!)) };
  };
  const partitions = snapshot.partitions.map(trim);
  if (shed.size === 0) return plan(snapshot);

  const draft = plan({ ...snapshot, partitions });
  const topics = firstFew([...new Set([...shed.values()].map(({ topic }) => topic))]);
  const changes = new Map(shed);
  for (const change of draft.changes ?? []) {
    const name = partitionName(change);
    changes.set(name, shed.has(name) ? { ...change, before: shed.get(name)?.before, dirsBefore: undefined } : change);
  }
  const note = `Too few brokers remain for all the replicas of kferry's own ${topics}, so some are dropped.`;
  return { ...draft, changes: [...changes.values()], notes: [...(draft.notes ?? []), note] };
}

/** Which of the partitions gain replicas, as the lists for a layout to start from. */
export function gainingStateReplicas(snapshot: Snapshot, intent: Intent, fleet: Fleet, partitions: Partition[]) {
  const count = Math.min(STATE_REPLICAS, fleet.open.length);
  const thin = partitions.filter(
    (partition) => partition.replicas.length < count && isStateTopic(partition.topic) && !obstacleTo(partition, fleet),
  );
  const gaining = new Set(thin.length > 0 && fitsAnywhere(snapshot, intent, fleet, thin) ? thin : []);
  const topics = firstFew([...new Set([...gaining].map(({ topic }) => topic))]);
  return {
    startOf: (partition: Partition) =>
      gaining.has(partition)
        ? Array.from({ length: count }, (_, at) => partition.replicas[at] ?? VACANT)
        : settledReplicas(partition),
    notes: gaining.size > 0 ? [`There are now brokers enough for ${count} replicas of kferry's own ${topics}.`] : [],
  };
}

/** A replica that finds no disk would refuse the very balance that is to free some space. */
function fitsAnywhere({ partitions }: Snapshot, { diskLimit }: Intent, fleet: Fleet, thin: Partition[]): boolean {
  const disks = new Disks(fleet, partitions, diskLimit ?? DEFAULT_DISK_LIMIT);
  const needed = sum(thin.map(({ bytes = 0 }) => bytes));
  return fleet.open.every((broker) => disks.hasRoom(broker, needed));
}
