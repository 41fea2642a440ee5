/** Seeded randomness. Each part of a run forks its own, so that a change in one part does not reshuffle the others. */
export class Dice {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed ^ 0x5bd1e995, 0x2c1b3c6d);
  }

  /** Uniform in [0, 1): a Weyl sequence through MurmurHash3's finalizer. */
  readonly next = (): number => {
    let bits = (this.#state = (this.#state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };

  fork(): Dice {
    return new Dice(this.int(0, 2 ** 31));
  }

  /** Both ends included. */
  int(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  /** Every order of magnitude between the two is as likely as any other. */
  spread(least: number, most: number): number {
    return least * (most / least) ** this.next();
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.int(0, items.length - 1)]!;
  }

  shuffled<T>(items: Iterable<T>): T[] {
    const result: T[] = [];
    for (const item of items) result.splice(this.int(0, result.length), 0, item);
    return result;
  }
}
