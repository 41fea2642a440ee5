/**
 * Evens the disks within each broker, in proportion to their size. A new replica can land on any disk for nothing, so
 * those are tried first; a replica that is in place costs a copy, and moves only while a disk is outside its band.
 */
import { leastBy, sum } from '../model/arithmetic.ts';
import type { Disk } from './disks.ts';
import type { Layout } from './layout.ts';

/** With no tolerance, only new replicas are rearranged. */
export function evenDisks(layout: Layout, tolerance?: number): void {
  const groups = layout.fleet.open
    .map((broker) => layout.disks.byBroker[broker]!.filter(({ isOpen }) => isOpen))
    .filter((disks) => disks.length > 1);
  if (groups.length === 0 || layout.totalBytes === 0) return;
  const slotsOn = new Map(groups.flat().map((disk) => [disk, new Set<number>()]));
  layout.disk.forEach((disk, slot) => {
    if (disk && layout.size[slot]! > 0 && (layout.isCopy(slot) || !layout.pinned[slot])) slotsOn.get(disk)?.add(slot);
  });

  for (const disks of groups) {
    const sized = disks.every(({ totalBytes }) => totalBytes);
    const capacity = (disk: Disk) => (sized ? disk.totalBytes! : 1);
    const level = sum(disks.map(({ heldBytes }) => heldBytes)) / sum(disks.map(capacity));
    const surplus = (disk: Disk) => disk.heldBytes - level * capacity(disk);
    const reach = (disk: Disk) => Math.max((tolerance ?? 0) * level * capacity(disk), layout.meanBytes);
    const isOff = (disk: Disk) => Math.abs(surplus(disk)) > reach(disk);

    const shift = (from: Disk, to: Disk, mayMove: (slot: number) => boolean): boolean => {
      if (surplus(from) <= 0 || surplus(to) >= 0 || !(isOff(from) || isOff(to))) return false;
      const [ideal, gap] = [Math.min(surplus(from), -surplus(to)), surplus(from) - surplus(to)];
      const helps = (slot: number) =>
        layout.size[slot]! < gap * 0.9 && layout.size[slot]! <= to.roomBytes && mayMove(slot);
      const slot = leastBy(slotsOn.get(from)!.values().filter(helps), (other) => Math.abs(layout.size[other]! - ideal));
      if (slot === undefined) return false;
      layout.move(slot, layout.broker[slot]!, to);
      slotsOn.get(from)!.delete(slot);
      slotsOn.get(to)!.add(slot);
      return true;
    };
    const shiftAny = (mayMove: (slot: number) => boolean) => {
      const fullestFirst = disks.toSorted((a, b) => surplus(b) - surplus(a));
      return fullestFirst.some((from) => fullestFirst.toReversed().some((to) => shift(from, to, mayMove)));
    };
    while (shiftAny((slot) => layout.isCopy(slot)));
    if (tolerance !== undefined) while (shiftAny(() => true));
  }
}
