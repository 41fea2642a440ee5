/**
 * How many of each topic's items (replicas, or leaderships) each broker holds. A full table of topics by brokers would
 * dwarf the cluster when topics are many and small, so only large topics get a row, and small ones are counted afresh.
 */
export class TopicTally {
  readonly #holders: Int32Array;
  readonly #firstItem: Int32Array;
  readonly #row: Int32Array;
  readonly #cells: Int32Array;

  /** Topic `t` owns the items from `firstItem[t]` up to `firstItem[t + 1]`. A negative holder is nobody. */
  constructor(holders: Int32Array, firstItem: Int32Array, brokerCount: number) {
    this.#holders = holders;
    this.#firstItem = firstItem;
    this.#row = new Int32Array(firstItem.length - 1).fill(-1);
    let cells = 0;
    for (const topic of this.#row.keys()) {
      if (firstItem[topic + 1]! - firstItem[topic]! < brokerCount / 16) continue;
      this.#row[topic] = cells;
      cells += brokerCount;
    }
    this.#cells = new Int32Array(cells);
    for (const topic of this.#row.keys()) {
      for (let item = firstItem[topic]!; item < firstItem[topic + 1]!; item++) this.#add(topic, holders[item]!, 1);
    }
  }

  get(topic: number, broker: number): number {
    const row = this.#row[topic]!;
    if (row >= 0) return this.#cells[row + broker]!;
    let count = 0;
    for (let item = this.#firstItem[topic]!; item < this.#firstItem[topic + 1]!; item++) {
      if (this.#holders[item] === broker) count++;
    }
    return count;
  }

  /** Writes through to the array of holders. */
  setHolder(topic: number, item: number, broker: number): void {
    this.#add(topic, this.#holders[item]!, -1);
    this.#holders[item] = broker;
    this.#add(topic, broker, 1);
  }

  #add(topic: number, broker: number, change: number): void {
    const row = this.#row[topic]!;
    if (row >= 0 && broker >= 0) this.#cells[row + broker]! += change;
  }
}
