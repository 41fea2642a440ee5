/** `replicas`: sets the replication factor. Raising it copies the new replicas; lowering it copies only to keep a rack. */
import { refusal } from '../../model/errors.ts';
import { firstFew, plural } from '../../model/units.ts';
import { changesIn, type Draft, fleetOf, forcedFloor, layoutOf, matching, obstacleTo } from '../draft.ts';
import { evenDisks } from '../even-disks.ts';
import type { Fleet } from '../fleet.ts';
import type { IntentOf } from '../intent.ts';
import { type Layout, VACANT } from '../layout.ts';
import { Leaders } from '../leaders.ts';
import { chooseKept } from '../lowering.ts';
import { OBSTACLES, rackNotes } from '../notes.ts';
import { Placement } from '../placement.ts';
import { Rules } from '../rules.ts';
import { fairShares } from '../shares.ts';
import { minIsrByTopic, type Partition, type Snapshot, settledReplicas } from '../snapshot.ts';
import { partitionsNamed } from '../wording.ts';

export function planReplicas(snapshot: Snapshot, intent: IntentOf<'replicas'>): Draft {
  const { count } = intent;
  const fleet = fleetOf(snapshot);
  const chosen = matching(snapshot, intent.topics);
  const lowered = chosen.filter((partition) => settledReplicas(partition).length > count);
  const raised = chosen.filter((partition) => settledReplicas(partition).length < count);
  if (raised.length > 0) checkFactor(fleet, count);
  const notes = checkMinIsr(snapshot, lowered, count);

  const { starts, lostRack } = chooseKept(snapshot, fleet, lowered, count);
  for (const partition of raised) starts.set(partition, partition.replicas);
  checkUnblocked(fleet, starts);
  const layout = layoutOf(snapshot, intent, fleet, snapshot.partitions, (partition) => {
    const ids = starts.get(partition);
    return ids ? Array.from({ length: count }, (_, i) => ids[i] ?? VACANT) : settledReplicas(partition);
  });
  const wasNoReplica = (slot: number, broker: number) =>
    !layout.partitions[layout.partitionOf[slot]!]!.replicas.includes(fleet.idOf(broker));
  placeByTopic(layout).repairSpread(
    [...layout.partitions.keys()].filter((p) => lostRack.has(layout.partitions[p]!)),
    wasNoReplica,
  );
  evenDisks(layout);
  const leader = leadersAmong(layout, chosen, (partition) => starts.has(partition));
  return { changes: changesIn(layout, leader), floor: forcedFloor(layout), notes: [...notes, ...rackNotes(layout)] };
}

/** Fills the vacancies so that each topic is even, and the cluster as far as that leaves a choice. */
export function placeByTopic(layout: Layout): Placement {
  const shares = fairShares(layout, layout.fleet.weight);
  const placement = new Placement(layout, shares, new Rules(layout, shares), 'topic');
  placement.fillVacancies();
  return placement;
}

/** Evens the leaders of these partitions among themselves. */
export function leadersAmong(layout: Layout, partitions: Partition[], mayChange: (partition: Partition) => boolean) {
  const inScope = new Set(partitions);
  const scope = layout.scrambled.filter((p) => inScope.has(layout.partitions[p]!));
  const leaders = new Leaders(layout, scope, (p) => mayChange(layout.partitions[p]!));
  leaders.even(scope, true);
  return leaders.leader;
}

function checkFactor(fleet: Fleet, count: number): void {
  const live = fleet.open.length;
  if (count <= live) return;
  throw refusal({
    code: 'TOO_FEW_BROKERS',
    message: `${plural(count, 'replica')} need as many brokers, and only ${live} can take replicas.`,
    remedy: `Add brokers, or ask for at most ${live}.`,
  });
}

function checkMinIsr(snapshot: Snapshot, lowered: Partition[], count: number): string[] {
  const minIsr = minIsrByTopic(snapshot);
  const topics = [...new Set(lowered.map(({ topic }) => topic))];
  const tooLow = topics.filter((topic) => count < (minIsr.get(topic) ?? 1));
  if (tooLow.length > 0) {
    throw refusal({
      code: 'BELOW_MIN_ISR',
      message: `A replication factor of ${count} is below min.insync.replicas of ${firstFew(tooLow.map((topic) => `${topic} (${minIsr.get(topic) ?? 1})`))}.`,
      remedy: 'Keep more replicas, or first lower min.insync.replicas with kafka-configs.',
    });
  }
  const unknown = topics.filter((topic) => minIsr.get(topic) === undefined);
  const tight = topics.filter((topic) => minIsr.get(topic) === count && count > 1);
  return [
    ...(unknown.length > 0
      ? [`min.insync.replicas of ${firstFew(unknown)} is not known. Check that it is at most ${count}.`]
      : []),
    ...(tight.length > 0
      ? [
          `min.insync.replicas of ${firstFew(tight)} is ${count} too, so acks=all writes will stop whenever one replica is down.`,
        ]
      : []),
  ];
}

function checkUnblocked(fleet: Fleet, starts: Map<Partition, number[]>): void {
  for (const [obstacle, entries] of Map.groupBy(starts, ([partition, ids]) => obstacleTo(partition, fleet, ids))) {
    if (!obstacle) continue;
    throw refusal({
      code: 'PARTITION_BLOCKED',
      message: `${partitionsNamed(entries.map(([partition]) => partition))} cannot change, because ${OBSTACLES[obstacle].cause}.`,
      remedy: OBSTACLES[obstacle].remedy,
    });
  }
}
