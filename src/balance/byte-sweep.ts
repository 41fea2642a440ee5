/**
 * Does the bulk of a balance by bytes in one pass over the slots, largest first.
 *
 * Each broker is owed, or owes, just the bytes that bring all into their bands, so that every byte moved counts
 * towards the floor; and a number of replicas besides. It keeps its debt in bytes a replica level with the mean size of
 * the slots still to come: it trades a large slot when its debt is heavier than that, and waits for smaller ones when
 * it is lighter. Both debts so run out together, and the smallest slots settle the last bytes.
 */
import { bisect, sum } from '../model/arithmetic.ts';
import type { Band } from './band.ts';
import type { Goal } from './goal.ts';
import type { Layout } from './layout.ts';
import { keepsSpread } from './racks.ts';
import type { Rules } from './rules.ts';

/** Under 1, so that slots of one size, which never change the mean, still move, and go round the takers in turn. */
const PACE = 0.9;
/** Counts aim this far inside their band, as a part of its width, since the sweep only comes near them. */
const COUNT_MARGIN = 0.15;

export function sweepBytes(layout: Layout, rules: Rules, goal: Goal, smallestFirst: Int32Array): void {
  for (const group of goal.groups) {
    const owed = debts(layout, goal, group);
    const gives = new Set(group.filter((broker) => owed.bytes[broker]! > 0));
    if (gives.size === 0) continue;
    const isGiver = layout.fleet.brokers.map((_, broker) => gives.has(broker));
    settle(layout, rules, owed, smallestFirst.filter((slot) => isGiver[layout.broker[slot]!]!).reverse());
  }
}

/** By broker; positive for what it should give away. */
interface Debts {
  bytes: Float64Array;
  count: Float64Array;
}

function debts({ bytes, count, meanBytes }: Layout, goal: Goal, group: number[]): Debts {
  const byteTargets = nearestWithin(goal.bytes, group, bytes, 0, sum(group.map((broker) => bytes[broker]!)));
  const owedBytes = bytes.map((load, broker) => load - byteTargets[broker]!);
  const likelyCounts = count.map((replicas, broker) => {
    const owed = owedBytes[broker]!;
    return replicas - owed / (owed > 0 ? bytes[broker]! / replicas : meanBytes);
  });
  const replicas = sum(group.map((broker) => count[broker]!));
  const countTargets = nearestWithin(goal.count, group, likelyCounts, COUNT_MARGIN, replicas);
  return { bytes: owedBytes, count: count.map((load, broker) => load - countTargets[broker]!) };
}

/** Pulls the group's loads into the band, then lowers the fullest or raises the emptiest until they add up to `total`. */
function nearestWithin({ low, high }: Band, group: number[], loads: Float64Array, margin: number, total: number) {
  const at = (broker: number, part: number) => low[broker]! + part * (high[broker]! - low[broker]!);
  const between = (broker: number, least: number, most: number) =>
    Math.min(at(broker, most), Math.max(at(broker, least), loads[broker]!));
  const totalBetween = (least: number, most: number) => sum(group.map((broker) => between(broker, least, most)));
  let [least, most] = [margin, 1 - margin];
  if (totalBetween(least, most) > total) most = bisect(most, (part) => totalBetween(least, part) >= total);
  else least = bisect(most, (part) => totalBetween(Math.max(margin, part), most) >= total);
  const targets = loads.slice();
  for (const broker of group) targets[broker] = between(broker, Math.max(margin, least), most);
  return targets;
}

function settle(layout: Layout, rules: Rules, owed: Debts, largestFirst: Int32Array): void {
  const { fleet, size } = layout;
  const takers = fleet.openInRack
    .map((brokers, rack) => ({ rack, brokers: brokers.filter((broker) => owed.bytes[broker]! < 0) }))
    .filter(({ brokers }) => brokers.length > 0);
  const toCome = { bytes: new Float64Array(fleet.size), count: new Float64Array(fleet.size) };
  for (const slot of largestFirst) {
    toCome.bytes[layout.broker[slot]!]! += size[slot]!;
    toCome.count[layout.broker[slot]!]!++;
  }
  let [allBytes, allCount] = [sum(toCome.bytes), largestFirst.length];

  for (const slot of largestFirst) {
    const [from, bytes] = [layout.broker[slot]!, size[slot]!];
    if (bytes === 0) return;
    const [ownMean, mean] = [toCome.bytes[from]! / toCome.count[from]!--, allBytes / allCount--];
    toCome.bytes[from]! -= bytes;
    allBytes -= bytes;
    const debt = owed.bytes[from]!;
    const canWait = debt < PACE * ownMean * owed.count[from]! && debt < toCome.bytes[from]! / 2;
    if (bytes > debt || canWait) continue;

    let [best, keenest] = [-1, -Infinity];
    for (const { rack, brokers } of takers) {
      if (!keepsSpread(layout, slot, rack)) continue;
      for (const to of brokers) {
        const keenness = PACE * mean * owed.count[to]! - owed.bytes[to]!;
        if (keenness > keenest && bytes <= -owed.bytes[to]! && rules.allows(slot, to)) [best, keenest] = [to, keenness];
      }
    }
    if (best < 0) continue;
    layout.move(slot, best);
    owed.bytes[from]! -= bytes;
    owed.count[from]!--;
    owed.bytes[best]! += bytes;
    owed.count[best]!++;
  }
}
