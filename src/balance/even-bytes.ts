/**
 * Evens bytes and replica counts at once. Sweeps do the bulk at the floor's price, the search mends what they leave,
 * and thrift takes back what proved needless. The search has the first word and the last, so the result is a layout
 * that it cannot improve, and such a layout is left alone.
 */
import { sweepBytes } from './byte-sweep.ts';
import { sweepCounts } from './count-sweep.ts';
import type { Goal } from './goal.ts';
import type { Layout } from './layout.ts';
import type { Rules } from './rules.ts';
import { Search } from './search.ts';
import { trimCopies } from './thrift.ts';

const SWEEPS = 4;

/** Returns whether it moved anything. */
export function evenBytes(layout: Layout, rules: Rules, goal: Goal, floorBytes: number): boolean {
  if (goal.totalMiss() === 0 && layout.copiedBytes === 0) return false;
  const slots = layout.freeSlots(layout.bySize);
  if (!new Search(layout, rules, goal, slots).hasStep()) return false;

  const helps = (slot: number, to: number) =>
    goal.gain(layout.broker[slot]!, to, layout.size[slot]!, 1) > 0 && rules.allows(slot, to);
  for (let round = 0, before = Infinity; round < SWEEPS; round++) {
    const miss = goal.totalMiss();
    if (miss < 1e-3 || miss > before / 2) break;
    before = miss;
    sweepBytes(layout, rules, goal, slots);
    sweepCounts(layout, goal.count, slots, [helps]);
  }

  const search = new Search(layout, rules, goal, slots);
  search.run();
  trimCopies(search, slots, floorBytes);
  search.run();
  return true;
}
