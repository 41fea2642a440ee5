/** Seeded layouts for the planner's tests and benchmarks. */
import type { Broker, Partition, Snapshot } from '../../src/balance/snapshot.ts';

export class Dice {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed + 1, 0x9e3779b9);
  }

  /** From 0 up to 1, by SplitMix32. */
  next(): number {
    let bits = (this.#state = (this.#state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)]!;
  }

  logNormal(sigma: number): number {
    return Math.exp(sigma * Math.sqrt(-2 * Math.log(1 - this.next())) * Math.cos(2 * Math.PI * this.next()));
  }
}

export interface Shape {
  seed: number;
  /** Brokers that hold replicas, and empty ones added since. */
  old: number;
  added?: number;
  /** Dealt to the brokers in turn; a repeated name makes a larger rack. */
  racks?: (string | undefined)[];
  topics: number;
  partitions?: [least: number, most: number];
  factors?: number[];
  /** Of the logarithm of sizes, between topics and within one. No sizes if absent. */
  sigma?: [topics: number, partitions: number];
  /** `kafka` deals replicas round the brokers as Kafka does; `careless` ignores racks; `lopsided` favours some brokers. */
  placement?: 'kafka' | 'spread' | 'careless' | 'lopsided';
}

/** 30 brokers grow to 36 in three racks, with about 33,000 replicas. */
export const GROWN: Shape = { seed: 1, old: 30, added: 6, racks: ['a', 'b', 'c'], topics: 410, sigma: [1.5, 0.3] };
/** 270 grow to 300, with about 1.3 million. */
export const HUGE: Shape = { ...GROWN, old: 270, added: 30, topics: 16_400 };

const USUAL_COUNTS = [1, 3, 6, 12, 24, 30, 48, 50, 100];

export function layoutOf(shape: Shape): Snapshot {
  const { old, added = 0, racks = [undefined], factors = [2, 3, 3], sigma, placement = 'spread' } = shape;
  const dice = new Dice(shape.seed);
  const brokers = Array.from({ length: old + added }, (_, i): Broker => {
    return { id: i + 1, rack: racks[i % racks.length], state: 'live' };
  });
  const partitions: Partition[] = [];
  for (let t = 0; t < shape.topics; t++) {
    const count = shape.partitions ? dice.between(...shape.partitions) : dice.pick(USUAL_COUNTS);
    const factor = Math.min(old, dice.pick(factors));
    const typical = sigma && 1e9 * dice.logNormal(sigma[0]);
    const start = dice.between(0, old - 1);
    for (let partition = 0; partition < count; partition++) {
      const chosen: Broker[] = [];
      for (let tries = 0; chosen.length < factor; tries++) {
        const place = placement === 'lopsided' ? dice.next() ** 1.5 : dice.next();
        const broker = brokers[placement === 'kafka' ? (start + partition + tries) % old : Math.floor(place * old)]!;
        const sharesRack = broker.rack && chosen.some(({ rack }) => rack === broker.rack);
        if (!chosen.includes(broker) && (!sharesRack || placement === 'careless' || tries > 60)) chosen.push(broker);
      }
      const bytes = typical && Math.round(typical * dice.logNormal(sigma[1]));
      partitions.push({ topic: `topic-${t}`, partition, replicas: chosen.map(({ id }) => id), bytes });
    }
  }
  return { brokers, partitions };
}

/** A small cluster with something wrong in every way at once. */
export function awkwardLayout(seed: number): Snapshot {
  const dice = new Dice(seed);
  const snapshot = layoutOf({
    seed,
    old: dice.between(1, 9),
    added: dice.between(0, 3),
    racks: dice.pick([
      [undefined],
      ['a', 'b'],
      ['a', 'b', 'c'],
      ['a', 'b', 'c'],
      ['a', 'a', 'b', 'c'],
      ['a', 'b', 'c', 'd', 'a'],
      ['a', 'b', undefined],
    ]),
    topics: dice.between(1, 8),
    partitions: dice.pick([
      [1, 1],
      [1, 6],
      [1, 30],
    ]),
    factors: dice.pick([[1], [2], [3], [1, 2, 3], [2, 3, 4, 5]]),
    sigma: dice.pick([undefined, [0, 0], [0.3, 0.1], [1.5, 0.3], [1, 2]]),
    placement: dice.pick(['kafka', 'spread', 'careless', 'lopsided'] as const),
  });
  const { brokers, partitions } = snapshot;
  const sometimes = (chance: number) => dice.next() < chance;
  if (sometimes(0.25)) dice.pick(brokers).state = dice.pick(['dead', 'fenced', 'cordoned'] as const);
  for (const partition of partitions) {
    if (partition.bytes && sometimes(0.02)) partition.bytes *= 100;
    if (partition.bytes && sometimes(0.05)) partition.bytes = 0;
  }
  const spare = brokers.find(({ id, state }) => state === 'live' && !partitions[0]!.replicas.includes(id));
  if (spare && sometimes(0.15)) {
    const { replicas } = partitions[0]!;
    Object.assign(partitions[0]!, {
      replicas: [spare.id, ...replicas],
      adding: [spare.id],
      removing: replicas.slice(-1),
    });
  }
  if (partitions[0]!.bytes !== undefined && sometimes(0.4)) addDisks(snapshot, dice, dice.pick([1.3, 3, 10]));
  return snapshot;
}

/** One to three disks a broker, of unequal sizes, about `roominess` times the size of what the fullest broker holds. */
export function addDisks({ brokers, partitions }: Snapshot, dice: Dice, roominess: number): void {
  for (const broker of brokers) {
    broker.dirs = Array.from({ length: dice.between(1, 3) }, (_, i) => ({ path: `/d${i}`, usedBytes: 0 }));
  }
  for (const partition of partitions) {
    partition.dirs = partition.replicas.map((id) => {
      const dir = dice.pick(brokers[id - 1]!.dirs!);
      dir.usedBytes! += partition.bytes ?? 0;
      return dir.path;
    });
  }
  const dirs = brokers.flatMap((broker) => broker.dirs!);
  const fullest = Math.max(1, ...dirs.map(({ usedBytes }) => usedBytes!));
  for (const dir of dirs) dir.totalBytes = Math.ceil(fullest * roominess * dice.pick([1, 1, 2]));
}
