/**
 * Evens replica counts with the fewest copies. A sweep of direct moves nearly always reaches the floor, which proves it
 * best. Where racks or replica sets stop it, minimum-cost flow finishes the job through chains of brokers.
 */
import { type Band, outside } from './band.ts';
import { sweepCounts } from './count-sweep.ts';
import { canImprove, minimise, type Network } from './flow.ts';
import type { Layout } from './layout.ts';
import { keepsSpread } from './racks.ts';
import type { MoveFilter, Rules } from './rules.ts';

/** Evenness outranks any number of copies on one route. */
const UNEVEN = 1e6;

export function evenCounts(layout: Layout, rules: Rules, band: Band, floor: number): void {
  const { topicCount, fleet, count } = layout;
  const slots = layout.freeSlots(layout.scrambled);
  const evensItsTopic = (slot: number, to: number) => {
    const [topic, from] = [layout.topicOfSlot(slot), layout.broker[slot]!];
    return (
      topicCount.get(topic, from) > rules.evenShare(topic, from) &&
      topicCount.get(topic, to) < rules.evenShare(topic, to)
    );
  };
  sweepCounts(layout, band, slots, [(slot, to) => evensItsTopic(slot, to) && rules.allows(slot, to), rules.allows]);
  const isEven = fleet.open.every((broker) => outside(band, broker, count[broker]!) === 0);
  if (isEven && layout.copiedReplicas <= floor) return;
  if (layout.copiedReplicas === 0 && !canImprove(replicaNetwork(layout, rules.allows, band, slots))) return;
  minimise(replicaNetwork(layout, rules.tolerates, band, slots));
}

function replicaNetwork(layout: Layout, mayMove: MoveFilter, band: Band, slots: Int32Array): Network {
  const { fleet, count } = layout;
  const slotsOn = fleet.brokers.map(() => new Set<number>());
  for (const slot of slots) slotsOn[layout.broker[slot]!]!.add(slot);
  const relist = (slot: number, from: number, to: number) => {
    slotsOn[from]!.delete(slot);
    slotsOn[to]!.add(slot);
  };
  // Each search goes on where the last for that pair stopped, or the slots that cannot go would be read again and again.
  const searches = new Map<number, SetIterator<number>>();
  const findSlot = (from: number, to: number, cost: number) => {
    const fits = (slot: number) => layout.copiesAdded(slot, to) <= cost && mayMove(slot, to);
    const pair = from * fleet.size + to;
    const further = searches.get(pair)?.find(fits);
    if (further !== undefined) return further;
    const afresh = slotsOn[from]!.values();
    searches.set(pair, afresh);
    return afresh.find(fits);
  };
  return {
    size: fleet.size,
    nodes: fleet.open,
    strain: (broker, change) =>
      UNEVEN * (outside(band, broker, count[broker]! + change) ** 2 - outside(band, broker, count[broker]!) ** 2),
    costsFrom: (broker) => cheapestCopies(layout, mayMove, broker, [...slotsOn[broker]!]),
    hand(from, to, cost) {
      const slot = findSlot(from, to, cost);
      if (slot === undefined) return undefined;
      const undo = layout.tryMove(slot, to);
      relist(slot, from, to);
      return () => {
        undo();
        relist(slot, to, from);
      };
    },
  };
}

/** Going back to a broker that the partition left saves a copy, and a slot that is a copy already moves on for nothing. */
function cheapestCopies(layout: Layout, mayMove: MoveFilter, from: number, slots: number[]): Float64Array {
  const { fleet } = layout;
  const costs = new Float64Array(fleet.size).fill(Infinity);
  const offer = (slot: number, to: number) => {
    const cost = layout.copiesAdded(slot, to);
    if (cost < costs[to]! && mayMove(slot, to)) costs[to] = cost;
    return costs[to]! <= cost;
  };
  for (const slot of slots) {
    const p = layout.partitionOf[slot]!;
    if (!layout.hasMoved(p)) continue;
    for (const sibling of layout.slotsOf(p))
      if (fleet.isOpen[layout.origin[sibling]!]) offer(slot, layout.origin[sibling]!);
  }
  for (const copies of [true, false]) {
    const usualCost = copies ? 0 : 1;
    const candidates = slots.filter((slot) => layout.isCopy(slot) === copies);
    fleet.openInRack.forEach((brokers, rack) => {
      let unreached = brokers.filter((to) => to !== from && costs[to]! > usualCost);
      for (const slot of candidates) {
        if (unreached.length === 0) break;
        if (keepsSpread(layout, slot, rack)) unreached = unreached.filter((to) => !offer(slot, to));
      }
    });
  }
  return costs;
}
