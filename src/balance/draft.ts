/** What every intent starts from and ends with: a layout of the snapshot, and the plan read off it afterwards. */
import { refusal } from '../model/errors.ts';
import { parsePattern } from '../model/patterns.ts';
import { firstFew, formatCount } from '../model/units.ts';
import { Disks } from './disks.ts';
import { Fleet } from './fleet.ts';
import { DEFAULT_DISK_LIMIT, type Intent } from './intent.ts';
import { Layout } from './layout.ts';
import { type Change, type Plan, sameOrder } from './plan.ts';
import {
  ANY_DIR,
  type Broker,
  byPartition,
  isMoving,
  isRunning,
  NO_LEADER,
  type Partition,
  type Snapshot,
  settledReplicas,
} from './snapshot.ts';

/** The flow keeps a table of every pair of brokers. */
const MOST_BROKERS = 2000;

export function fleetOf({ brokers }: Snapshot, mayReceive?: (broker: Broker) => boolean): Fleet {
  if (brokers.length > MOST_BROKERS) {
    throw refusal({
      code: 'TOO_MANY_BROKERS',
      message: `The cluster has ${formatCount(brokers.length)} brokers, and kferry plans for at most ${formatCount(MOST_BROKERS)}.`,
      remedy: 'Check that the snapshot is of one cluster.',
    });
  }
  const fleet = new Fleet(brokers, mayReceive);
  if (fleet.open.length > 0) return fleet;
  throw refusal({
    code: 'TOO_FEW_BROKERS',
    message: 'No live broker is left that can take replicas.',
    remedy: 'Start, add or uncordon a broker.',
  });
}

export function layoutOf(
  snapshot: Snapshot,
  intent: Pick<Intent, 'diskLimit' | 'leadersIn'>,
  fleet: Fleet,
  partitions: Partition[],
  startOf?: (partition: Partition) => number[],
): Layout {
  const disks = new Disks(fleet, snapshot.partitions, intent.diskLimit ?? DEFAULT_DISK_LIMIT);
  const layout = new Layout(fleet, disks, partitions.toSorted(byPartition), startOf);
  if (intent.leadersIn === undefined) return layout;
  layout.leaderRack = fleet.rackNames.indexOf(intent.leadersIn, 1);
  if (fleet.openInRack[layout.leaderRack]?.length) return layout;
  const racks = fleet.rackNames.filter((name, rack) => name && fleet.openInRack[rack]!.length > 0);
  throw refusal({
    code: 'UNKNOWN_RACK',
    message: `No broker that can lead is in rack "${intent.leadersIn}".`,
    remedy:
      racks.length > 0 ? `Choose one of: ${firstFew(racks, 10)}.` : 'Set broker.rack, or give the racks with --racks.',
  });
}

/** The partitions of the topics that the pattern matches, or all. */
export function matching({ partitions }: Snapshot, topics: string | undefined): Partition[] {
  if (topics === undefined) return partitions;
  const names = [...new Set(partitions.map(({ topic }) => topic))];
  const matched = new Set(names.filter(parsePattern(topics).matches));
  if (matched.size > 0) return partitions.filter(({ topic }) => matched.has(topic));
  throw refusal({
    code: 'NO_SUCH_TOPIC',
    message: `No topic matches "${topics}".`,
    remedy: `The pattern is a regular expression over the whole name. The topics are: ${firstFew(names.sort()) || 'none'}.`,
  });
}

/**
 * Why a partition cannot be changed now.
 * - `moving`: a new target for a move in flight can leave it stuck, or with a replica too many.
 * - `offline`: there is no leader to copy from.
 * - `cordoned`: the controller refuses any replica list that names a cordoned broker, even an old member.
 */
export type Obstacle = 'moving' | 'offline' | 'cordoned';

export function obstacleTo(partition: Partition, fleet: Fleet, staying = partition.replicas): Obstacle | undefined {
  if (isMoving(partition)) return 'moving';
  if (partition.leader === NO_LEADER || !partition.replicas.some((id) => isRunning(fleet.byId(id)))) return 'offline';
  return staying.some((id) => fleet.byId(id).state === 'cordoned') ? 'cordoned' : undefined;
}

/** Pins every partition that has an obstacle, and returns the obstacles by partition. */
export function pinBlocked(layout: Layout, leaves: (id: number) => boolean = () => false): Map<number, Obstacle> {
  const blocked = new Map<number, Obstacle>();
  layout.partitions.forEach((partition, p) => {
    const obstacle = obstacleTo(
      partition,
      layout.fleet,
      partition.replicas.filter((id) => !leaves(id)),
    );
    if (!obstacle) return;
    blocked.set(p, obstacle);
    layout.pinned.fill(1, layout.firstSlot[p], layout.firstSlot[p + 1]);
  });
  return blocked;
}

/** What differs between the layout and the snapshot. `leader` gives each partition's preferred leader, if it was chosen. */
export function changesIn(layout: Layout, leader?: Int32Array): Change[] {
  const { fleet, broker, origin, firstSlot, disk, disks } = layout;
  const movesToDisk = (slot: number) =>
    disk[slot] !== layout.diskBefore(slot) && disks.byBroker[broker[slot]!]!.length > 1;
  const changes: Change[] = [];
  layout.partitions.forEach((source, p) => {
    const before = settledReplicas(source);
    const [first, end] = [firstSlot[p]!, firstSlot[p + 1]!];
    let same = end - first === before.length && (!leader || leader[p] === origin[first]);
    for (let slot = first; same && slot < end; slot++) same = broker[slot] === origin[slot] && !movesToDisk(slot);
    if (same) return;

    const leads = (slot: number) => Number(broker[slot] === leader?.[p]);
    const slots = layout.orderedSlots(p).sort((a, b) => leads(b) - leads(a));
    const replicas = slots.map((slot) => fleet.idOf(broker[slot]!));
    const change: Change = { topic: source.topic, partition: source.partition, replicas, before, bytes: source.bytes };
    if (slots.some(movesToDisk)) {
      change.dirs = slots.map((slot) => (movesToDisk(slot) ? disk[slot]!.path : ANY_DIR));
      change.dirsBefore = source.dirs;
    }
    if (change.dirs || !sameOrder(before, replicas)) changes.push(change);
  });
  return changes;
}

/** An intent's part of a plan. */
export type Draft = Partial<Pick<Plan, 'changes' | 'additions' | 'elections' | 'floor' | 'notes'>>;

/** The floor of a plan in which every copy is forced. */
export function forcedFloor({ copiedReplicas, copiedBytes, totalBytes }: Layout): NonNullable<Plan['floor']> {
  return { replicas: copiedReplicas, bytes: totalBytes > 0 ? copiedBytes : undefined };
}
