/** What a pass may do of its own accord: the hard rules, and the limit that keeps a topic from heaping on a broker. */
import { type Layout, VACANT } from './layout.ts';
import { keepsSpread } from './racks.ts';

export class Rules {
  readonly #layout: Layout;
  readonly #growth: number;
  /** By topic: how many replicas the open brokers share, and the part that falls to each. */
  readonly #replicas: Int32Array;
  readonly #parts: Float64Array[];

  /**
   * A broker may hold one more than its even share of a topic, or `growth` more than it had. With no growth a second
   * plan has no freedom that the first lacked, which a search that can stop short of its goal needs to stay stopped.
   */
  constructor(layout: Layout, topicPart: (factor: number) => Float64Array, growth: 0 | 1) {
    const { firstPartition, firstSlot, fleet } = layout;
    this.#layout = layout;
    this.#growth = growth;
    this.#replicas = new Int32Array(firstPartition.length - 1);
    layout.broker.forEach((broker, slot) => {
      if (broker === VACANT || fleet.isOpen[broker]) this.#replicas[layout.topicOfSlot(slot)]!++;
    });
    const byFactor: Float64Array[] = [];
    this.#parts = Array.from(firstPartition.subarray(0, -1), (p) => {
      const factor = firstSlot[p + 1]! - firstSlot[p]!;
      return (byFactor[factor] ??= topicPart(factor));
    });
  }

  evenShare(topic: number, broker: number): number {
    return this.#replicas[topic]! * this.#parts[topic]![broker]!;
  }

  /** How many more of the topic the broker may take; negative when it is heaped. */
  headroom(topic: number, broker: number): number {
    const even = Math.floor(this.evenShare(topic, broker) + 1e-6) + 1;
    const limit = Math.max(even, this.#layout.topicCountBefore.get(topic, broker) + this.#growth);
    return limit - this.#layout.topicCount.get(topic, broker);
  }

  /** The hard rules alone, for an open broker. */
  isSafe(slot: number, to: number): boolean {
    const layout = this.#layout;
    return !layout.holds(slot, to) && keepsSpread(layout, slot, layout.fleet.rack[to]!) && layout.hasRoom(slot, to);
  }

  allows(slot: number, to: number): boolean {
    return this.isSafe(slot, to) && this.headroom(this.#layout.topicOfSlot(slot), to) > 0;
  }
}
