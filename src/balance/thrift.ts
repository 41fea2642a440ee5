/**
 * Makes a plan cheaper without making it worse. It calls off one copy, lets the search mend the damage for fewer bytes
 * than that saved, and keeps the result only if it can.
 */
import { leastBy } from '../model/arithmetic.ts';
import type { Search } from './search.ts';

/** Nearer the floor than this, the effort is not worth the wait. */
const GOOD_ENOUGH = 1.005;
const MOST_STEPS = 4;
const ROUNDING = 1e-12;
/** About a third of a second, and more for a cluster that takes longer than that to read. */
const WORK = 6e6;
const WORK_PER_SLOT = 8;

export function trimCopies(search: Search, smallestFirst: Int32Array, floorBytes: number): void {
  const { layout } = search;
  const copies = () => smallestFirst.filter((slot) => layout.isCopy(slot)).reverse();
  for (const slot of copies()) callOff(search, slot, 0);

  const lastWork = search.work + WORK + WORK_PER_SLOT * layout.size.length;
  for (let before = Infinity; layout.copiedBytes < before;) {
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
  for (const sibling of layout.slotsOf(layout.partitionOf[slot]!)) {
    const home = layout.origin[sibling]!;
    if (layout.isCopy(slot) && layout.fleet.isOpen[home] && rules.tolerates(slot, home))
      sendHome(search, slot, home, mostSteps);
  }
}

function sendHome(search: Search, slot: number, home: number, mostSteps: number): void {
  const { layout, goal, shelves } = search;
  const gainOf = (moved: number, to: number) => goal.gain(layout.broker[moved]!, to, layout.size[moved]!, 1);
  if (mostSteps === 0 && gainOf(slot, home) < 0) return;

  const bytesBefore = layout.copiedBytes;
  const touched = new Set<number>();
  const undos: (() => void)[] = [];
  let damage = 0;
  const move = (moved: number, to: number) => {
    touched.add(to).add(layout.broker[moved]!);
    damage -= gainOf(moved, to);
    undos.push(shelves.move(moved, to));
  };
  move(slot, home);
  for (let steps = 0; damage > ROUNDING && steps < mostSteps; steps++) {
    const limits = { bytes: bytesBefore - layout.copiedBytes, partition: layout.partitionOf[slot]! };
    const offers = [...touched].flatMap((broker) => search.bestStep(broker, limits) ?? []);
    const step = leastBy(offers, ({ score }) => -score);
    if (!step) break;
    for (const [moved, to] of step.moves) move(moved, to);
  }
  if (damage > ROUNDING) for (const undo of undos.reverse()) undo();
}
