/** Chooses which replicas stay when a replication factor is lowered. */
import { leastBy } from '../model/arithmetic.ts';
import type { Fleet } from './fleet.ts';
import { isRunning, type Partition, type Snapshot } from './snapshot.ts';

/** A second and third pass choose again with the other partitions' choices known, which evens out the first. */
const PASSES = 3;

/** Also returns the partitions that kept an in-sync replica at the price of a rack. */
export function chooseKept({ partitions }: Snapshot, fleet: Fleet, lowered: Partition[], count: number) {
  const starts = new Map<Partition, number[]>();
  const lostRack = new Set<Partition>();
  const overall = new Float64Array(fleet.size);
  for (const { replicas } of partitions) for (const id of replicas) overall[fleet.indexOf(id)]!++;

  for (const ofTopic of Map.groupBy(lowered, ({ topic }) => topic).values()) {
    const inTopic = new Map<number, number>();
    const tally = (ids: number[], change: number) => {
      for (const id of ids) {
        inTopic.set(id, inTopic.get(id)! + change);
        overall[fleet.indexOf(id)]! += change;
      }
    };
    for (const { replicas } of ofTopic) for (const id of replicas) inTopic.set(id, (inTopic.get(id) ?? 0) + 1);
    const fullness = (id: number) => inTopic.get(id)! + overall[fleet.indexOf(id)]! / (partitions.length + 1);
    for (let pass = 0; pass < PASSES; pass++) {
      for (const partition of ofTopic) {
        const dropped = (kept: number[]) => partition.replicas.filter((id) => !kept.includes(id));
        tally(dropped(starts.get(partition) ?? partition.replicas), 1);
        const { kept, keptRacks } = shed(partition, fleet, count, fullness);
        tally(dropped(kept), -1);
        starts.set(partition, kept);
        if (!keptRacks) lostRack.add(partition);
      }
    }
  }
  return { starts, lostRack };
}

/** Drops replicas that are out of sync or cordoned, then those that share a rack, then followers on the fullest brokers. */
function shed(partition: Partition, fleet: Fleet, count: number, fullness: (id: number) => number) {
  let kept = partition.replicas;
  let keptRacks = true;
  const inRack = (id: number) => {
    const { rack } = fleet.byId(id);
    return rack ? kept.filter((other) => fleet.byId(other).rack === rack).length : 1.5;
  };
  const worth = (id: number) => {
    const broker = fleet.byId(id);
    const health = isRunning(broker)
      ? partition.isr?.includes(id) === false
        ? 1
        : broker.state === 'live'
          ? 3
          : 2
      : 0;
    const leads = id === (partition.leader ?? partition.replicas[0]);
    return health * 1e12 - inRack(id) * 1e9 + Number(leads) * 1e8 - fullness(id);
  };
  while (kept.length > count) {
    const dropped = leastBy(kept, worth)!;
    if (kept.some((id) => inRack(id) >= 2 && inRack(id) > inRack(dropped))) keptRacks = false;
    kept = kept.filter((id) => id !== dropped);
  }
  return { kept, keptRacks };
}
