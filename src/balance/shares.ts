/**
 * Each broker's fair share: the most even split, in proportion to disk size, that the rack rule allows if replicas
 * could be cut into fractions. With racks of 3, 3 and 1 brokers and three replicas, the lone broker's share is a third.
 *
 * Partitions that the rule treats alike form a *demand*: so much that must lie in each rack, and some more that may go
 * to any of several. Demands are poured in turn into the lowest racks until the levels settle.
 */
import { bisect, clamp, sum } from '../model/arithmetic.ts';
import { type Fleet, NO_RACK } from './fleet.ts';
import { type Layout, VACANT } from './layout.ts';

/** The bounds count replicas of one partition, by rack. */
interface Demand {
  least: number[];
  most: number[];
  replicas: number;
  partitions: number;
  bytes: number;
}

export interface Shares {
  count: Float64Array;
  bytes: Float64Array;
  /** Sets of open brokers between which no replica can pass. */
  groups: number[][];
  /** The part of anything that falls to each broker by its size alone. */
  plainPart: Float64Array;
  /** By replication factor, the part of a topic that falls to each broker when that topic alone is made even. */
  topicPart: (factor: number) => Float64Array;
  /** The same when the whole cluster is made even, for which topics with fewer replicas offset what racks force on others. */
  topicPartOverall: (factor: number) => Float64Array;
}

export function fairShares(layout: Layout, weight: Float64Array): Shares {
  const { fleet } = layout;
  const fixed = { count: new Float64Array(fleet.size), bytes: new Float64Array(fleet.size) };
  const byKind = new Map<number | string, Demand>();
  for (let p = 0; p < layout.partitions.length; p++) {
    const [first, end] = [layout.firstSlot[p]!, layout.firstSlot[p + 1]!];
    const kind = isPlain(layout, first, end) ? end - first : kindOf(layout, p);
    const demand = byKind.getOrInsertComputed(kind, () => demandOf(layout, p));
    demand.partitions++;
    demand.bytes += layout.size[first]!;
    for (let slot = first; slot < end; slot++) {
      if (!stays(layout, slot)) continue;
      fixed.count[layout.broker[slot]!]!++;
      fixed.bytes[layout.broker[slot]!]! += layout.size[slot]!;
    }
  }

  const demands = [...byKind.values()].filter(({ replicas }) => replicas > 0);
  const count = pour(fleet, weight, fixed.count, demands, (demand) => demand.partitions);
  const nothing = new Float64Array(fleet.size);
  const alone = (factor: number) => {
    const demand = layered(fleet, [], Math.min(factor, fleet.open.length));
    if (fleet.openInRack[NO_RACK]!.length > 0) return count.partOf();
    return pour(fleet, weight, nothing, [demand], () => 1).partOf(demand);
  };
  const allWeight = sum(fleet.open.map((broker) => weight[broker]!));
  const bound = demands.every((demand) => sum(demand.least) === demand.replicas);
  return {
    count: count.shares,
    bytes: pour(fleet, weight, fixed.bytes, demands, (demand) => demand.bytes).shares,
    groups: bound ? fleet.openInRack.filter((brokers) => brokers.length > 0) : [fleet.open],
    plainPart: weight.map((own, broker) => (fleet.isOpen[broker] ? own / allWeight : 0)),
    topicPart: alone,
    topicPartOverall: (factor) => (byKind.has(factor) ? count.partOf(byKind.get(factor)) : alone(factor)),
  };
}

function stays({ pinned, broker, fleet }: Layout, slot: number): boolean {
  return broker[slot] !== VACANT && (pinned[slot] === 1 || !fleet.isOpen[broker[slot]!]);
}

/** Whether the replication factor alone says where the partition may go. */
function isPlain(layout: Layout, first: number, end: number): boolean {
  for (let slot = first; slot < end; slot++) if (stays(layout, slot)) return false;
  return !layout.fleet.hasRacks || !usesUnknownRack(layout, first, end);
}

function usesUnknownRack({ fleet, broker }: Layout, first: number, end: number): boolean {
  for (let slot = first; slot < end; slot++) if (fleet.rack[broker[slot]!] === NO_RACK) return true;
  return fleet.openInRack[NO_RACK]!.length > 0 && end - first >= fleet.rackNames.length;
}

function kindOf(layout: Layout, p: number): string {
  const racksMatter = usesUnknownRack(layout, layout.firstSlot[p]!, layout.firstSlot[p + 1]!);
  const rackOf = (slot: number) => layout.fleet.rack[layout.broker[slot]!] ?? NO_RACK;
  const marks = layout.slotsOf(p).map((slot) => {
    if (stays(layout, slot)) return `stays in ${rackOf(slot)}`;
    return racksMatter ? `from ${rackOf(slot)}` : '';
  });
  return marks.sort().join();
}

function demandOf(layout: Layout, p: number): Demand {
  const { fleet, broker } = layout;
  const slots = layout.slotsOf(p);
  const free = slots.filter((slot) => !stays(layout, slot));
  const staying = slots.filter((slot) => stays(layout, slot)).map((slot) => broker[slot]!);
  if (!usesUnknownRack(layout, layout.firstSlot[p]!, layout.firstSlot[p + 1]!))
    return layered(fleet, staying, free.length);

  // Beside a replica in an unknown rack, each known rack keeps one, and the rest may go where they are not worse off.
  const freeIn = (rack: number) => free.filter((slot) => fleet.rack[broker[slot]!] === rack).length;
  const taken = (rack: number) => staying.some((other) => fleet.rack[other] === rack);
  const least = fleet.openInRack.map((_, rack) => (rack === NO_RACK || taken(rack) ? 0 : Math.min(1, freeIn(rack))));
  const inRack = (rack: number) => slots.filter((slot) => fleet.rack[broker[slot]!] === rack).length;
  const crowd = Math.max(1, ...[...least.keys()].slice(1).map(inRack));
  const most = fleet.openInRack.map(({ length }, rack) =>
    Math.min(length, rack === NO_RACK ? free.length : crowd - (inRack(rack) - freeIn(rack))),
  );
  return { least, most, replicas: Math.min(free.length, sum(most)), partitions: 0, bytes: 0 };
}

/** Deals replicas to the racks that have fewest, a round at a time. The last round, if partial, is the free choice. */
function layered(fleet: Fleet, staying: number[], replicas: number): Demand {
  const least = fleet.openInRack.map(() => 0);
  const level = least.map((_, rack) => staying.filter((broker) => fleet.rack[broker] === rack).length);
  const places = fleet.openInRack.map((brokers) => brokers.filter((broker) => !staying.includes(broker)).length);
  for (;;) {
    const left = replicas - sum(least);
    const withPlace = [...least.keys()].filter((rack) => least[rack]! < places[rack]!);
    const known = withPlace.filter((rack) => rack !== NO_RACK);
    const lowest = Math.min(...known.map((rack) => level[rack]! + least[rack]!));
    const round = known.length > 0 ? known.filter((rack) => level[rack]! + least[rack]! === lowest) : withPlace;
    if (left === 0 || round.length === 0 || round.length > left) {
      const most = least.map((count, rack) => count + Number(left > 0 && round.includes(rack)));
      return { least, most, replicas: Math.min(replicas, sum(most)), partitions: 0, bytes: 0 };
    }
    for (const rack of round) least[rack]!++;
  }
}

function pour(
  fleet: Fleet,
  weight: Float64Array,
  fixed: Float64Array,
  demands: Demand[],
  amountOf: (demand: Demand) => number,
) {
  // A broker holds each partition at most once.
  const ceiling = sum(demands.map(amountOf));
  const top = (ceiling + Math.max(...fixed)) / Math.min(...fleet.open.map((broker) => weight[broker]!));
  const takes = (broker: number, level: number) => clamp(level * weight[broker]! - fixed[broker]!, 0, ceiling);
  const rackTakes = (rack: number, level: number) =>
    fleet.openInRack[rack]!.reduce((all, b) => all + takes(b, level), 0);

  const poured = new Map(demands.map((demand) => [demand, demand.least.map((count) => count * amountOf(demand))]));
  const inRack = fleet.openInRack.map((_, rack) => sum([...poured.values()].map((amounts) => amounts[rack]!)));
  const flexible = demands.filter((demand) => sum(demand.least) < demand.replicas);
  const rounds = clamp(600 / flexible.length, 2, 200);
  for (let round = 0, shifted = Infinity; round < rounds && shifted > ceiling * 1e-13; round++) {
    shifted = 0;
    for (const demand of flexible) {
      const [amount, before] = [amountOf(demand), poured.get(demand)!];
      const at = (level: number) =>
        before.map((own, rack) => {
          const [least, most] = [demand.least[rack]! * amount, demand.most[rack]! * amount];
          return least === most ? least : clamp(rackTakes(rack, level) - (inRack[rack]! - own), least, most);
        });
      const after = at(bisect(top, (level) => sum(at(level)) >= demand.replicas * amount));
      after.forEach((own, rack) => {
        inRack[rack]! += own - before[rack]!;
        shifted += Math.abs(own - before[rack]!);
      });
      poured.set(demand, after);
    }
  }

  const levels = inRack.map((amount, rack) => bisect(top, (level) => rackTakes(rack, level) >= amount));
  const taken = fixed.map((_, broker) => (fleet.isOpen[broker] ? takes(broker, levels[fleet.rack[broker]!]!) : 0));
  return {
    shares: taken.map((amount, broker) => amount + fixed[broker]!),
    /** The part of one demand, or of all, that each broker gets. */
    partOf(demand?: Demand): Float64Array {
      const amounts = (demand && poured.get(demand)) ?? inRack;
      const total = sum(amounts);
      return taken.map((amount, broker) => {
        const rack = fleet.rack[broker]!;
        return inRack[rack]! > 0 ? (amount / inRack[rack]!) * (amounts[rack]! / total) : 0;
      });
    },
  };
}
