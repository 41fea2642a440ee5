/** kferry chose the replica count of its own topics, so they give up a replica rather than stand in the way of a drain. */
import { isStateTopic, partitionName } from '../../model/topics.ts';
import { firstFew } from '../../model/units.ts';
import type { Draft } from '../draft.ts';
import type { Change } from '../plan.ts';
import { isMoving, minIsrByTopic, type Partition, type Snapshot } from '../snapshot.ts';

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
