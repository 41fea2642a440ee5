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
const WORK_PER_SLOT = 20;

export function trimCopies(search: Search, smallestFirst: Int32Array, floorBytes: number): void {
  const { layout } = search;
  const lastWork = search.work + WORK + WORK_PER_SLOT * layout.size.length;
  for (let steps = 0, before = Infinity; layout.copiedBytes < before; steps = MOST_STEPS) {
    if (steps > 0) before = layout.copiedBytes;
    for (const slot of smallestFirst.filter((candidate) => layout.isCopy(candidate)).reverse()) {
      if (steps > 0 && (layout.copiedBytes <= floorBytes * GOOD_ENOUGH || search.work > lastWork)) return;
      for (const sibling of layout.slotsOf(layout.partitionOf[slot]!)) {
        const home = layout.origin[sibling]!;
        if (layout.isCopy(slot) && layout.fleet.isOpen[home] && search.rules.tolerates(slot, home))
          callOff(search, slot, home, steps);
      }
    }
  }
}

function callOff(search: Search, slot: number, home: number, mostSteps: number): void {
  const { layout } = search;
  const bytesBefore = layout.copiedBytes;
  detour(search, [slot, home], {
    mostSteps,
    leastGain: 0,
    limits: () => ({ bytes: bytesBefore - layout.copiedBytes }),
  });
}
