/**
 * A partition larger than a broker's whole share cannot be evened out. Each of its replicas gets a broker to itself
 * where racks allow, and is pinned there; the shares of the other brokers are then cut from what is left.
 */
import { sum } from '../model/arithmetic.ts';
import type { Layout } from './layout.ts';
import type { Placement } from './placement.ts';
import { keepsSpread } from './racks.ts';

/** Largest first. Setting one aside lowers the others' shares, which can make the next a giant too. */
export function findGiants(layout: Layout, tolerance: number): number[] {
  const { fleet, bySize } = layout;
  const largestDisk = Math.max(...fleet.open.map((broker) => fleet.weight[broker]!));
  let [bytes, brokers] = [sum(fleet.open.map((broker) => layout.bytes[broker]!)), fleet.open.length];
  const giants = [];
  for (let i = bySize.length - 1; i >= 0; i--) {
    const p = bySize[i]!;
    const size = layout.size[layout.firstSlot[p]!]!;
    const replicas = layout.slotsOf(p).filter((slot) => fleet.isOpen[layout.broker[slot]!]).length;
    const share = (bytes / brokers) * largestDisk;
    if (replicas >= brokers || size <= Math.max(share * (1 + tolerance), share + layout.meanBytes)) break;
    giants.push(p);
    bytes -= size * replicas;
    brokers -= replicas;
  }
  return giants;
}

export function pinGiants(layout: Layout, placement: Placement, giants: number[]): void {
  const { fleet } = layout;
  const slots = giants.flatMap((p) => layout.slotsOf(p));
  const giantsOn = new Int32Array(fleet.size);
  for (const slot of slots) giantsOn[layout.broker[slot]!]!++;
  for (let moved = true; moved;) {
    moved = false;
    for (const slot of slots.toReversed()) {
      const from = layout.broker[slot]!;
      if (layout.pinned[slot] || giantsOn[from]! < 2) continue;
      const free = fleet.open.filter(
        (to) => giantsOn[to]! < giantsOn[from]! - 1 && keepsSpread(layout, slot, fleet.rack[to]!),
      );
      const to = placement.choose(slot, free);
      if (to === undefined) continue;
      layout.move(slot, to);
      giantsOn[from]!--;
      giantsOn[to]!++;
      moved = true;
    }
  }
  for (const slot of slots) layout.pinned[slot] = 1;
}
