/** Each broker's movable slots in order of size, kept true as they move, for finding a slot of about a given size. */
import { firstWhere } from '../model/arithmetic.ts';
import type { Layout } from './layout.ts';

export class Shelves {
  readonly #layout: Layout;
  readonly #rank: Int32Array;
  readonly #byBroker: number[][];

  constructor(layout: Layout, smallestFirst: Int32Array) {
    this.#layout = layout;
    this.#rank = new Int32Array(layout.size.length);
    this.#byBroker = layout.fleet.brokers.map(() => []);
    smallestFirst.forEach((slot, rank) => {
      this.#rank[slot] = rank;
      this.#byBroker[layout.broker[slot]!]!.push(slot);
    });
  }

  of(broker: number): readonly number[] {
    return this.#byBroker[broker]!;
  }

  /** The place on the broker's shelf of its first slot with at least this size. */
  placeOfSize(broker: number, bytes: number): number {
    return firstAtLeast(this.of(broker), this.#layout.size, bytes);
  }

  /** Moves the slot, and returns what puts it back. */
  move(slot: number, to: number): () => void {
    const from = this.#layout.broker[slot]!;
    const undo = this.#layout.tryMove(slot, to);
    this.#reshelve(slot, from, to);
    return () => {
      undo();
      this.#reshelve(slot, to, from);
    };
  }

  #reshelve(slot: number, from: number, to: number): void {
    const place = (broker: number) => firstAtLeast(this.of(broker), this.#rank, this.#rank[slot]!);
    this.#byBroker[from]!.splice(place(from), 1);
    this.#byBroker[to]!.splice(place(to), 0, slot);
  }
}

function firstAtLeast(slots: readonly number[], keys: Int32Array | Float64Array, key: number): number {
  return firstWhere(slots.length, (place) => keys[slots[place]!]! >= key);
}
