/**
 * What a pass may do of its own accord: the hard rules, and the limit that keeps a topic from heaping on a broker.
 *
 * The limit is one above the larger of an even share and what the broker had. But "what it had" would give each new
 * plan more room than the last, so whatever decides that there is work to do goes by the even share alone.
 */
import { type Layout, VACANT } from './layout.ts';
import { keepsSpread } from './racks.ts';
import type { Shares } from './shares.ts';

export class Rules {
  readonly #layout: Layout;
  /** By topic: how many replicas the open brokers share, and the part that falls to each. */
  readonly #replicas: Int32Array;
  readonly #parts: Float64Array[];
  readonly #plainPart: Float64Array;

  constructor(layout: Layout, { plainPart, topicPart }: Pick<Shares, 'plainPart' | 'topicPart'>) {
    const { firstPartition, firstSlot, fleet } = layout;
    this.#layout = layout;
    this.#plainPart = plainPart;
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

  /** How many more of the topic the broker may take by its even share, or by what the racks force on it. */
  evenRoom(topic: number, broker: number): number {
    const even = Math.floor(this.#replicas[topic]! * this.#plainPart[broker]! + 1e-6) + 1;
    const forced = Math.ceil(this.evenShare(topic, broker) - 1e-6);
    return Math.max(even, forced) - this.#layout.topicCount.get(topic, broker);
  }

  /** How many more it may take at the very most; negative when it is heaped. */
  room(topic: number, broker: number): number {
    const { topicCount, topicCountBefore } = this.#layout;
    return Math.max(
      this.evenRoom(topic, broker),
      topicCountBefore.get(topic, broker) + 1 - topicCount.get(topic, broker),
    );
  }

  /** The hard rules alone, for an open broker. */
  isSafe(slot: number, to: number): boolean {
    const layout = this.#layout;
    return !layout.holds(slot, to) && keepsSpread(layout, slot, layout.fleet.rack[to]!) && layout.hasRoom(slot, to);
  }

  readonly allows: MoveFilter = (slot, to) =>
    this.evenRoom(this.#layout.topicOfSlot(slot), to) > 0 && this.isSafe(slot, to);

  readonly tolerates: MoveFilter = (slot, to) =>
    this.isSafe(slot, to) && this.room(this.#layout.topicOfSlot(slot), to) > 0;
}

export type MoveFilter = (slot: number, to: number) => boolean;
