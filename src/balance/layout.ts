/**
 * The placement being worked on, in flat arrays. Each replica is a *slot* that sits on a broker and remembers where it
 * started. Every pass changes the layout through `move`, which keeps the totals, so a plan is the difference between
 * the slots' origins and their ends, however they got there.
 */
import { firstWhere } from '../model/arithmetic.ts';
import { type Disk, type Disks, hold } from './disks.ts';
import type { Fleet } from './fleet.ts';
import { type Partition, settledReplicas } from './snapshot.ts';
import { TopicTally } from './topic-tally.ts';

/** The broker of a slot that is yet to be placed, and the id that asks for such a slot. */
export const VACANT = -1;

export class Layout {
  readonly fleet: Fleet;
  readonly disks: Disks;
  /** Sorted by topic. `p` is an index into this list and into the arrays by partition. */
  readonly partitions: Partition[];
  /** By partition, with one more entry for the end. */
  readonly firstSlot: Int32Array;
  readonly topicOf: Int32Array;
  /** By topic, with one more entry for the end. */
  readonly firstPartition: Int32Array;

  // By slot.
  readonly partitionOf: Int32Array;
  readonly size: Float64Array;
  readonly origin: Int32Array;
  readonly broker: Int32Array;
  readonly disk: (Disk | undefined)[];
  /** Set for a slot that no pass may move. */
  readonly pinned: Uint8Array;

  // By broker.
  readonly count: Float64Array;
  readonly bytes: Float64Array;
  readonly countBefore: Float64Array;
  readonly bytesBefore: Float64Array;
  readonly topicCount: TopicTally;
  readonly topicCountBefore: TopicTally;

  readonly totalBytes: number = 0;
  copiedReplicas = 0;
  copiedBytes = 0;
  /** The rack in which each partition should keep a replica to lead from. */
  leaderRack: number | undefined;

  readonly #originDisk: (Disk | undefined)[];
  #scrambled: Int32Array | undefined;
  #bySize: Int32Array | undefined;

  /** `startOf` gives the ids that a partition starts from, with `VACANT` for each replica to add. */
  constructor(fleet: Fleet, disks: Disks, partitions: Partition[], startOf = settledReplicas) {
    this.fleet = fleet;
    this.disks = disks;
    this.partitions = partitions;
    const starts = partitions.map((partition) => startOf(partition));
    const slots = starts.reduce((sum, ids) => sum + ids.length, 0);
    this.firstSlot = new Int32Array(partitions.length + 1).fill(slots);
    this.topicOf = new Int32Array(partitions.length);
    this.partitionOf = new Int32Array(slots);
    this.size = new Float64Array(slots);
    this.origin = new Int32Array(slots).fill(VACANT);
    this.pinned = new Uint8Array(slots);
    this.count = new Float64Array(fleet.size);
    this.bytes = new Float64Array(fleet.size);
    this.#originDisk = [];

    const firstPartition: number[] = [];
    let slot = 0;
    for (let p = 0; p < partitions.length; p++) {
      const { topic, replicas, dirs, bytes = 0 } = partitions[p]!;
      if (topic !== partitions[p - 1]?.topic) firstPartition.push(p);
      this.topicOf[p] = firstPartition.length - 1;
      this.firstSlot[p] = slot;
      for (const id of starts[p]!) {
        const broker = id === VACANT ? VACANT : fleet.indexOf(id);
        this.partitionOf[slot] = p;
        this.size[slot] = bytes;
        this.totalBytes += bytes;
        this.origin[slot++] = broker;
        this.#originDisk.push(broker === VACANT ? undefined : disks.find(broker, dirs?.[replicas.indexOf(id)]));
        if (broker === VACANT) continue;
        this.count[broker]!++;
        this.bytes[broker]! += bytes;
      }
    }
    this.firstPartition = Int32Array.from([...firstPartition, partitions.length]);
    this.broker = this.origin.slice();
    this.disk = this.#originDisk.slice();
    this.countBefore = this.count.slice();
    this.bytesBefore = this.bytes.slice();
    const firstSlotOfTopic = this.firstPartition.map((p) => this.firstSlot[p]!);
    this.topicCount = new TopicTally(this.broker, firstSlotOfTopic, fleet.size);
    this.topicCountBefore = new TopicTally(this.origin, firstSlotOfTopic, fleet.size);
  }

  get meanBytes(): number {
    return this.totalBytes / Math.max(1, this.size.length);
  }

  /** The partitions in a fixed order that favours no topic. */
  get scrambled(): Int32Array {
    return (this.#scrambled ??= shuffled(this.partitions.length));
  }

  /** The partitions, smallest first. */
  get bySize(): Int32Array {
    if (this.#bySize) return this.#bySize;
    // Typed arrays sort far faster with no comparator, so the sizes are sorted and each partition looks up its place.
    const sizes = Float64Array.from(this.firstSlot.subarray(0, -1), (slot) => this.size[slot]!);
    const sorted = sizes.toSorted();
    const equalsPlaced = new Int32Array(sizes.length);
    const order = new Int32Array(sizes.length);
    for (const p of this.scrambled) {
      const place = firstWhere(sorted.length, (i) => sorted[i]! >= sizes[p]!);
      order[place + equalsPlaced[place]!++] = p;
    }
    return (this.#bySize = order);
  }

  /** The slots of these partitions, in their order, that may move. */
  freeSlots(order: Int32Array): Int32Array {
    const slots = new Int32Array(this.size.length);
    let length = 0;
    for (const p of order) {
      for (let slot = this.firstSlot[p]!; slot < this.firstSlot[p + 1]!; slot++) {
        if (!this.pinned[slot]) slots[length++] = slot;
      }
    }
    return slots.subarray(0, length);
  }

  slotsOf(p: number): number[] {
    const slots = [];
    for (let slot = this.firstSlot[p]!; slot < this.firstSlot[p + 1]!; slot++) slots.push(slot);
    return slots;
  }

  topicOfSlot(slot: number): number {
    return this.topicOf[this.partitionOf[slot]!]!;
  }

  /** Whether the broker has a replica of the slot's partition now. */
  holds(slot: number, broker: number): boolean {
    return this.#sibling(this.broker, slot, broker) >= 0;
  }

  /** Whether the broker had a replica of the slot's partition at the start, so that it needs no copy. */
  held(slot: number, broker: number): boolean {
    return this.#sibling(this.origin, slot, broker) >= 0;
  }

  isCopy(slot: number): boolean {
    const broker = this.broker[slot]!;
    return broker !== this.origin[slot] && broker !== VACANT && !this.held(slot, broker);
  }

  /** The copies that moving the slot there would add to the plan: 1, 0 or -1. */
  copiesAdded(slot: number, to: number): number {
    return Number(!this.held(slot, to)) - Number(this.isCopy(slot));
  }

  hasRoom(slot: number, broker: number): boolean {
    return this.disks.hasRoom(broker, this.size[slot]!) || this.held(slot, broker);
  }

  /** The disk on which the broker had the slot's partition at the start. */
  diskBefore(slot: number, broker = this.broker[slot]!): Disk | undefined {
    const sibling = this.#sibling(this.origin, slot, broker);
    return sibling < 0 ? undefined : this.#originDisk[sibling];
  }

  move(slot: number, to: number, disk?: Disk): void {
    this.#account(slot, -1);
    this.topicCount.setHolder(this.topicOfSlot(slot), slot, to);
    if (to === VACANT) return;
    this.disk[slot] = disk ?? (this.isCopy(slot) ? this.disks.pick(to, this.size[slot]!) : this.diskBefore(slot));
    this.#account(slot, 1);
  }

  /** Moves the slot, and returns what puts it back. */
  tryMove(slot: number, to: number): () => void {
    const [from, disk] = [this.broker[slot]!, this.disk[slot]];
    this.move(slot, to);
    return () => this.move(slot, from, disk);
  }

  /** The partition's slots in the order of its replica list: brokers that stay keep their places. */
  orderedSlots(p: number): number[] {
    const slots = this.slotsOf(p);
    const copies = slots.filter((slot) => this.isCopy(slot));
    return slots.map((slot) => {
      const kept = this.origin[slot] === VACANT ? -1 : this.#sibling(this.broker, slot, this.origin[slot]!);
      return kept >= 0 ? kept : copies.shift()!;
    });
  }

  hasMoved(p: number): boolean {
    for (let slot = this.firstSlot[p]!; slot < this.firstSlot[p + 1]!; slot++) if (this.isCopy(slot)) return true;
    return false;
  }

  #account(slot: number, change: 1 | -1): void {
    const broker = this.broker[slot]!;
    if (broker === VACANT) return;
    const bytes = change * this.size[slot]!;
    const disk = this.disk[slot];
    this.count[broker]! += change;
    this.bytes[broker]! += bytes;
    hold(disk, this.size[slot]!, change);
    if (disk && disk !== this.diskBefore(slot)) disk.roomBytes -= bytes;
    if (!this.isCopy(slot)) return;
    this.copiedReplicas += change;
    this.copiedBytes += bytes;
  }

  #sibling(brokers: Int32Array, slot: number, broker: number): number {
    const p = this.partitionOf[slot]!;
    for (let other = this.firstSlot[p]!; other < this.firstSlot[p + 1]!; other++) {
      if (brokers[other] === broker) return other;
    }
    return -1;
  }
}

/** Fisher-Yates, driven by the Park-Miller generator from a fixed seed, so that plans are repeatable. */
function shuffled(length: number): Int32Array {
  const order = new Int32Array(length);
  let state = 1;
  for (let i = 0; i < length; i++) {
    state = (state * 48_271) % 2_147_483_647;
    const j = state % (i + 1);
    order[i] = order[j]!;
    order[j] = i;
  }
  return order;
}
