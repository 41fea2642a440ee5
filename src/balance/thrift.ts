/**
 * Makes a plan cheaper without making it worse. It calls off one copy, lets the search mend the damage for fewer bytes
 * than that saved, and keeps the result only if it can.
 */
import { detour } from './detour.ts';
import type { Search } from './search.ts';

/** Nearer the floor than this, the effort is not worth the wait. */
const GOOD_ENOUGH = 1.005;
const MOST_STEPS = 4;
/** About a third of a second, and more for a cluster that takes longer than that to read. */
const WORK = 6e6;
const WORK_PER_SLOT = 8;

export function trimCopies(search: Search, smallestFirst: Int32Array, floorBytes: number): void {
  const { layout } = search;
  const copies = () => smallestFirst.filter((slot) => layout.isCopy(slot)).reverse();
  for (const slot of copies()) callOff(search, slot, 0);

  const lastWork = search.work + WORK + WORK_PER_SLOT * layout.size.length;
  for (let before = Infinity; layout.copiedBytes < before; ) {
    before = layout.copiedBytes;
    for (const slot of copies()) {
      if (layout.copiedBytes <= floorBytes * GOOD_ENOUGH || search.work > lastWork) return;
      callOff(search, slot, MOST_STEPS);
    }
  }
}

/** Tries the slot on each broker that its partition has left. */
function callOff(search: Search, slot: number, mostSteps: number): void {
  const { layout, rules } = search;
  const bytesBefore = layout.copiedBytes;
  const terms = { mostSteps, leastGain: 0, limits: () => ({ bytes: bytesBefore - layout.copiedBytes }) };
  for (const sibling of layout.slotsOf(layout.partitionOf[slot]!)) {
    const home = layout.origin[sibling]!;
    if (layout.isCopy(slot) && layout.fleet.isOpen[home] && rules.tolerates(slot, home))
      detour(search, [slot, home], terms);
  }
}
