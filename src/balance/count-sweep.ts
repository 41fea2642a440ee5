/**
 * Brings replica counts into their band by direct moves, in a few passes over the slots. Moves that mend a broker at
 * both ends come first, and no broker both gives and takes, so if the sweep gets there it has copied the floor.
 */
import type { Band } from './band.ts';
import type { Layout } from './layout.ts';
import { keepsSpread } from './racks.ts';
import type { MoveFilter } from './rules.ts';

/** Tries the slots in their order under each filter in turn, so the filters should run from choosy to lenient. */
export function sweepCounts(layout: Layout, { low, high }: Band, slots: Int32Array, filters: MoveFilter[]): void {
  for (const [downTo, upTo] of [
    [high, low],
    [high, high],
    [low, low],
  ] as const) {
    for (const filter of filters) sweep(layout, slots, downTo, upTo, filter);
  }
}

function sweep(layout: Layout, slots: Int32Array, downTo: Float64Array, upTo: Float64Array, filter: MoveFilter): void {
  const { count, fleet } = layout;
  const want = (broker: number) => upTo[broker]! - count[broker]!;
  if (!fleet.open.some((broker) => count[broker]! > downTo[broker]!)) return;
  const takers = fleet.openInRack.map((brokers) => brokers.filter((broker) => want(broker) > 0));
  let racks = [...takers.keys()].filter((rack) => takers[rack]!.length > 0);

  for (const slot of slots) {
    if (racks.length === 0) return;
    const from = layout.broker[slot]!;
    if (count[from]! <= downTo[from]!) continue;
    let [best, mostWanted] = [-1, 0];
    for (const rack of racks) {
      if (!keepsSpread(layout, slot, rack)) continue;
      for (const to of takers[rack]!) {
        if (want(to) > mostWanted && filter(slot, to)) [best, mostWanted] = [to, want(to)];
      }
    }
    if (best < 0) continue;
    layout.move(slot, best);
    if (want(best) <= 0) racks = racks.filter((rack) => takers[rack]!.some((broker) => want(broker) > 0));
  }
}
