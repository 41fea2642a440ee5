/**
 * Chooses each partition's preferred leader among its replicas, which copies nothing. First comes an even number for
 * every broker, then that no broker leads more than one above its even share of a topic. A greedy pass does the bulk,
 * and minimum-cost flow makes the totals as even as the replica sets allow.
 */
import { leastBy } from '../model/arithmetic.ts';
import { canImprove, minimise, type Network } from './flow.ts';
import type { Layout } from './layout.ts';
import { TopicTally } from './topic-tally.ts';

/** What a route pays for uneven totals, for a heaped topic, and for each list that it reorders. */
const UNEVEN = 1e9;
const HEAPED = 1e3;
const REORDERED = 1;
const GREEDY_PASSES = 10;

export class Leaders {
  /** By partition. */
  readonly leader: Int32Array;
  readonly #layout: Layout;
  readonly #count: Float64Array;
  readonly #topicCount: TopicTally;
  /** By slot: whether its broker may lead. */
  readonly #mayLead: Uint8Array;
  readonly #brokerCount: number;
  readonly #mean: number;

  /** The totals are over `scope`. Partitions in it for which `mayChange` is false keep their order. */
  constructor(layout: Layout, scope: Int32Array, mayChange: (p: number) => boolean) {
    const { fleet, broker, firstSlot, leaderRack } = layout;
    this.#layout = layout;
    this.#brokerCount = (leaderRack === undefined ? fleet.open : fleet.openInRack[leaderRack]!).length;
    this.#mean = Math.floor(scope.length / this.#brokerCount);
    this.#mayLead = new Uint8Array(broker.length);
    this.#count = new Float64Array(fleet.size);
    this.leader = layout.topicOf.map((_, p) => {
      const first = firstSlot[p]!;
      return broker[broker[first] === layout.origin[first] ? first : layout.orderedSlots(p)[0]!]!;
    });
    this.#topicCount = new TopicTally(this.leader, layout.firstPartition, fleet.size);
    for (const p of scope) this.#count[this.leader[p]!]!++;

    for (const p of scope.toSorted()) {
      if (!mayChange(p)) continue;
      const open = layout.slotsOf(p).filter((slot) => fleet.isOpen[broker[slot]!]);
      const inRack = leaderRack === undefined ? [] : open.filter((slot) => fleet.rack[broker[slot]!] === leaderRack);
      const slots = inRack.length > 0 ? inRack : open;
      for (const slot of slots) this.#mayLead[slot] = 1;
      if (slots.length === 0 || slots.some((slot) => broker[slot] === this.leader[p])) continue;
      const load = (other: number) => this.#topicCount.get(layout.topicOf[p]!, other) * UNEVEN + this.#count[other]!;
      this.#lead(
        p,
        leastBy(
          slots.map((slot) => broker[slot]!),
          load,
        )!,
      );
    }
  }

  /** Reorders only these partitions. Unless `mendTopics`, a heaped topic is no reason to, though none is heaped lightly. */
  even(scrambled: Int32Array, mendTopics: boolean): void {
    // Only the first pass has so much choice that order matters. The rest go through memory in its own order.
    const inOrder = scrambled.toSorted();
    const network = this.#network(inOrder, mendTopics);
    if (!canImprove(network)) return;
    this.#sweep(scrambled, mendTopics, true);
    for (let pass = 0; pass < GREEDY_PASSES; pass++) if (!this.#sweep(inOrder, mendTopics, false)) break;
    minimise(network);
  }

  /** The first pass hands over only across the mean, so that few lists are reordered to no lasting end. */
  #sweep(partitions: Int32Array, mendTopics: boolean, acrossMean: boolean): boolean {
    const { firstSlot, broker } = this.#layout;
    const count = this.#count;
    let changed = false;
    for (const p of partitions) {
      const from = this.leader[p]!;
      const relief = this.#excess(p, from, 0);
      let [best, least] = [from, 0];
      for (let slot = firstSlot[p]!; slot < firstSlot[p + 1]!; slot++) {
        const to = broker[slot]!;
        if (!this.#mayLead[slot] || to === from) continue;
        const wasted = acrossMean && !(count[from]! > this.#mean && count[to]! <= this.#mean);
        const levelling = Math.max(wasted ? 0 : -Infinity, count[to]! + 1 - count[from]!);
        if (relief === 0 && levelling >= least) continue;
        const cost = this.#heaping(p, to, relief, mendTopics) * UNEVEN + levelling;
        if (cost < least) [best, least] = [to, cost];
      }
      if (best === from) continue;
      this.#lead(p, best);
      changed = true;
    }
    return changed;
  }

  /** How far the broker is above its limit for the partition's topic, if it leads so many more. */
  #excess(p: number, broker: number, more: number): number {
    const { topicOf, firstPartition } = this.#layout;
    const topic = topicOf[p]!;
    const limit = Math.floor((firstPartition[topic + 1]! - firstPartition[topic]!) / this.#brokerCount) + 1;
    return Math.max(0, this.#topicCount.get(topic, broker) + more - limit);
  }

  /** How much more heaped the topic is if that broker takes over from a leader whose excess is `relief`. */
  #heaping(p: number, to: number, relief: number, mendTopics: boolean): number {
    return Math.max(mendTopics ? -Infinity : 0, this.#excess(p, to, 1) - relief);
  }

  #lead(p: number, broker: number): void {
    this.#count[this.leader[p]!]!--;
    this.#count[broker]!++;
    this.#topicCount.setHolder(this.#layout.topicOf[p]!, p, broker);
  }

  #network(partitions: Int32Array, mendTopics: boolean): Network {
    const { fleet, broker, firstSlot, partitionOf } = this.#layout;
    const slotsOn: number[][] = fleet.brokers.map(() => []);
    for (const p of partitions) {
      for (let slot = firstSlot[p]!; slot < firstSlot[p + 1]!; slot++)
        if (this.#mayLead[slot]) slotsOn[broker[slot]!]!.push(slot);
    }
    const costOf = (p: number, to: number, relief: number) =>
      REORDERED + HEAPED * this.#heaping(p, to, relief, mendTopics);
    return {
      size: fleet.size,
      nodes: fleet.open,
      strain: (node, change) => UNEVEN * (change * (this.#count[node]! - this.#mean) + 0.5),
      costsFrom: (from) => {
        const costs = new Float64Array(fleet.size).fill(Infinity);
        for (const own of slotsOn[from]!) {
          const p = partitionOf[own]!;
          if (this.leader[p] !== from) continue;
          const relief = this.#excess(p, from, 0);
          for (let slot = firstSlot[p]!; slot < firstSlot[p + 1]!; slot++) {
            const to = broker[slot]!;
            if (!this.#mayLead[slot] || to === from || costs[to]! <= REORDERED - HEAPED * relief) continue;
            costs[to] = Math.min(costs[to]!, costOf(p, to, relief));
          }
        }
        return costs;
      },
      hand: (from, to, cost) => {
        const fits = (p: number) => this.leader[p] === from && costOf(p, to, this.#excess(p, from, 0)) <= cost;
        const slot = slotsOn[to]!.find((other) => fits(partitionOf[other]!));
        if (slot === undefined) return undefined;
        this.#lead(partitionOf[slot]!, to);
        return () => this.#lead(partitionOf[slot]!, from);
      },
    };
  }
}
