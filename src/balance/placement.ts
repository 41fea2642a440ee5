/**
 * Finds homes for the replicas that have to move or be made. The largest go first, each to the least crowded rack and
 * there to the broker that it unbalances least, so large replicas even the bytes and small ones even the counts.
 */
import { leastBy } from '../model/arithmetic.ts';
import { refusal } from '../model/errors.ts';
import { partitionName } from '../model/topics.ts';
import { formatBytes, plural } from '../model/units.ts';
import { type Layout, VACANT } from './layout.ts';
import { bestRacks, crowding, isMisplaced } from './racks.ts';
import type { Rules } from './rules.ts';
import type { Shares } from './shares.ts';
import { brokersNamed, percent } from './wording.ts';

/** What matters most after racks: even counts, even counts and bytes, or an even spread of the slot's own topic. */
export type Aim = 'counts' | 'load' | 'topic';

export class Placement {
  readonly #layout: Layout;
  readonly #shares: Shares;
  readonly #rules: Rules;
  readonly #aim: Aim;
  readonly #perByte: number;

  constructor(layout: Layout, shares: Shares, rules: Rules, aim: Aim) {
    this.#layout = layout;
    this.#shares = shares;
    this.#rules = rules;
    this.#aim = aim;
    this.#perByte = aim === 'counts' || layout.totalBytes === 0 ? 0 : 1 / layout.meanBytes;
  }

  fillVacancies(): void {
    const layout = this.#layout;
    const vacant = layout.freeSlots(layout.bySize).filter((slot) => layout.broker[slot] === VACANT);
    for (const slot of vacant.reverse()) this.#place(slot);
    this.#unheap(vacant);
  }

  /** Moves as few replicas of each partition as spread it, taking them from the fullest brokers. */
  repairSpread(partitions: number[], mayTake?: (slot: number, broker: number) => boolean): void {
    const layout = this.#layout;
    const largestFirst = (p: number, q: number) =>
      layout.size[layout.firstSlot[q]!]! - layout.size[layout.firstSlot[p]!]!;
    const urgency = (slot: number) => {
      const broker = layout.broker[slot]!;
      return crowding(layout, slot, layout.fleet.rack[broker]!) * 1e9 + this.#strain(slot, broker);
    };
    const moved: number[] = [];
    for (const p of partitions.toSorted(largestFirst)) {
      for (;;) {
        const misplaced = layout.slotsOf(p).filter((slot) => !layout.pinned[slot] && isMisplaced(layout, slot));
        const slot = leastBy(misplaced, (candidate) => -urgency(candidate));
        if (slot === undefined) break;
        this.#place(slot, mayTake);
        moved.push(slot);
      }
    }
    if (!mayTake) this.#unheap(moved);
  }

  /** The best of the candidates that lack the slot's partition and have room for it. */
  choose(slot: number, candidates: number[]): number | undefined {
    const layout = this.#layout;
    const topic = layout.topicOfSlot(slot);
    let best: number | undefined;
    let [leastHeap, leastStrain] = [Infinity, Infinity];
    for (const broker of candidates) {
      const strain = this.#strain(slot, broker);
      if (leastHeap === 0 && strain >= leastStrain) continue;
      if (layout.holds(slot, broker) || !layout.hasRoom(slot, broker)) continue;
      const heap =
        this.#aim === 'topic'
          ? layout.topicCount.get(topic, broker) / layout.fleet.weight[broker]!
          : Math.max(0, 1 - this.#rules.room(topic, broker));
      if (heap > leastHeap || (heap === leastHeap && strain >= leastStrain)) continue;
      [best, leastHeap, leastStrain] = [broker, heap, strain];
    }
    return best;
  }

  /** How much the slot adds there to the sum of squared loads, each load taken against its share. */
  #strain(slot: number, broker: number): number {
    const { count, bytes, size } = this.#layout;
    const byCount = (count[broker]! + 0.5) / (this.#shares.count[broker]! + 1e-6);
    const byBytes = (bytes[broker]! + size[slot]! / 2) / (this.#shares.bytes[broker]! + 1);
    return byCount + byBytes * size[slot]! * this.#perByte;
  }

  #place(slot: number, mayTake?: (slot: number, broker: number) => boolean): void {
    const layout = this.#layout;
    const inRacks = ([] as number[]).concat(
      ...bestRacks(layout, slot).racks.map((rack) => layout.fleet.openInRack[rack]!),
    );
    const home = this.choose(slot, mayTake ? inRacks.filter((broker) => mayTake(slot, broker)) : inRacks);
    if (home === undefined) throw noHome(layout, slot, inRacks);
    layout.move(slot, home);
  }

  /** The last slots of a topic may have found every broker at its limit. Passes such slots on, along a chain if need be. */
  #unheap(placed: Iterable<number>): void {
    const [layout, rules] = [this.#layout, this.#rules];
    for (const [topic, slots] of Map.groupBy(placed, (slot) => layout.topicOfSlot(slot))) {
      const tried = new Set<number>();
      const relieve = (broker: number): boolean => {
        tried.add(broker);
        const here = slots.filter((slot) => layout.broker[slot] === broker);
        for (const to of layout.fleet.open.toSorted((a, b) => rules.room(topic, b) - rules.room(topic, a))) {
          if (tried.has(to) || !here.some((slot) => rules.isSafe(slot, to))) continue;
          if (rules.room(topic, to) <= 0 && !relieve(to)) continue;
          const slot = here.findLast((candidate) => rules.tolerates(candidate, to));
          if (slot === undefined) continue;
          layout.move(slot, to);
          return true;
        }
        return false;
      };
      for (const broker of new Set(slots.map((slot) => layout.broker[slot]!))) {
        while (!tried.has(broker) && rules.room(topic, broker) < 0 && relieve(broker)) tried.clear();
      }
    }
  }
}

export function noHome(layout: Layout, slot: number, candidates: number[]) {
  const { fleet } = layout;
  const p = layout.partitionOf[slot]!;
  const name = partitionName(layout.partitions[p]!);
  const lacking = candidates.filter((broker) => !layout.holds(slot, broker));
  const named = brokersNamed(lacking.map((broker) => fleet.idOf(broker)));
  if (lacking.length === 0) {
    return refusal({
      code: 'TOO_FEW_BROKERS',
      message: `${name} needs ${plural(layout.slotsOf(p).length, 'replica')}, each on a broker of its own, and only ${plural(fleet.open.length, 'broker')} can take replicas.`,
      remedy: 'Add a broker, or choose a lower replication factor with "kferry replicas".',
    });
  }
  if (lacking.some((broker) => layout.hasRoom(slot, broker))) {
    return refusal({
      code: 'OUT_OF_SYNC',
      message: `${name} needs a replica on ${named} to stay spread over racks, and the one there is out of sync.`,
      remedy: 'Wait for it to catch up, then try again.',
    });
  }
  const why =
    fleet.hasRacks && lacking.length < fleet.open.length ? ', where racks and its other replicas let it go' : '';
  return refusal({
    code: 'DISK_FULL',
    message: `${name} (${formatBytes(layout.size[slot]!)}) would take a disk past ${percent(layout.disks.limit)} on ${named}${why}.`,
    remedy: 'Add a broker or a disk there, free space by shortening retention, or raise --disk-limit.',
  });
}
