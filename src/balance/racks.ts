/**
 * The rack rule. A partition is spread as evenly as its racks allow exactly when no replica could go to a rack where it
 * would have fewer siblings, so the rule is local: a move may never raise a replica's *crowding*.
 *
 * A broker with no rack might be in any. It ranks between a rack that is surely free and one that is surely shared,
 * so no plan gives up a known spread for it, and no plan copies data on the guess that it would be better.
 */
import { NO_RACK } from './fleet.ts';
import { type Layout, VACANT } from './layout.ts';
import { isRunning } from './snapshot.ts';

const LEADS_FROM_HERE = -0.1;
const MAYBE_BESIDE_A_SIBLING = 0.25;
const UNKNOWN = 0.5;

/** How many of its siblings the slot would have beside it in the rack. */
export function crowding(layout: Layout, slot: number, rack: number): number {
  const { fleet, broker, firstSlot } = layout;
  if (!fleet.hasRacks) return 0;
  const from = broker[slot] === VACANT ? layout.origin[slot]! : broker[slot]!;
  const fromRack = from === VACANT ? NO_RACK : fleet.rack[from]!;
  if (rack === NO_RACK) return from !== VACANT && fromRack === NO_RACK && isRunning(fleet.brokers[from]!) ? 0 : UNKNOWN;

  const p = layout.partitionOf[slot]!;
  let beside = 0;
  let unknown = false;
  for (let other = firstSlot[p]!; other < firstSlot[p + 1]!; other++) {
    if (other === slot || broker[other] === VACANT) continue;
    const otherRack = fleet.rack[broker[other]!];
    if (otherRack === rack) beside++;
    if (otherRack === NO_RACK) unknown = true;
  }
  if (beside > 0) return beside;
  if (unknown && fromRack !== NO_RACK && fromRack !== rack) return MAYBE_BESIDE_A_SIBLING;
  return rack === layout.leaderRack ? LEADS_FROM_HERE : 0;
}

export function keepsSpread(layout: Layout, slot: number, rack: number): boolean {
  const here = layout.fleet.rack[layout.broker[slot]!]!;
  return rack === here || crowding(layout, slot, rack) <= crowding(layout, slot, here);
}

/** The racks where the slot would be least crowded, of those with an open broker that lacks its partition. */
export function bestRacks(layout: Layout, slot: number): { racks: number[]; crowding: number } {
  const best = { racks: [] as number[], crowding: Infinity };
  layout.fleet.openInRack.forEach((brokers, rack) => {
    const level = crowding(layout, slot, rack);
    if (level > best.crowding || brokers.every((broker) => layout.holds(slot, broker))) return;
    if (level < best.crowding) best.racks = [];
    best.crowding = level;
    best.racks.push(rack);
  });
  return best;
}

/** Whether the slot surely shares its rack with more siblings than it has to. */
export function isMisplaced(layout: Layout, slot: number): boolean {
  const here = crowding(layout, slot, layout.fleet.rack[layout.broker[slot]!]!);
  if (here < 1) return false;
  const best = bestRacks(layout, slot).crowding;
  return best < here && best !== UNKNOWN;
}

/** The partitions that are not spread as evenly as the racks allow. */
export function badlySpread(layout: Layout): number[] {
  const found: number[] = [];
  if (!layout.fleet.hasRacks) return found;
  layout.partitionOf.forEach((p, slot) => {
    if (found.at(-1) !== p && isMisplaced(layout, slot)) found.push(p);
  });
  return found;
}
