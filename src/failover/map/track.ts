import { firstWhere } from '../../model/arithmetic.ts';
import { present } from '../../model/errors.ts';
import { NumberPacker, unpackNumbers } from '../../model/varints.ts';

export type Side = 'source' | 'target';

/** Records that are consecutive on both sides. */
export interface Stretch {
  source: number;
  target: number;
  length: number;
  /** How many records the track has before it. */
  rank: number;
}

const BLOCK_STRETCHES = 256;

interface Block {
  first: Stretch;
  last: Stretch;
  /** Threes: source gap, target gap, length. */
  packed: Uint8Array;
}

export const endOf = (stretch: Stretch, side: Side) => stretch[side] + stretch.length;

/** The index of the first item that passes a test which all later ones pass too. */
function firstPassing<T>(items: readonly T[], test: (item: T) => boolean): number {
  return firstWhere(items.length, (index) => test(present(items[index])));
}

function pack(stretches: readonly Stretch[]): Block {
  const first = present(stretches[0]);
  const numbers = new NumberPacker(3 * stretches.length);
  let { source, target } = first;
  for (const stretch of stretches) {
    numbers.add(stretch.source - source);
    numbers.add(stretch.target - target);
    numbers.add(stretch.length);
    source = stretch.source + stretch.length;
    target = stretch.target + stretch.length;
  }
  return { first, last: present(stretches.at(-1)), packed: new Uint8Array(numbers.finish()) };
}

function unpack({ first, packed }: Block): Stretch[] {
  const numbers = unpackNumbers(packed);
  const stretches: Stretch[] = [];
  let { source, target, rank } = first;
  for (let at = 0; at < numbers.length; at += 3) {
    const length = present(numbers[at + 2]);
    source += present(numbers[at]);
    target += present(numbers[at + 1]);
    stretches.push({ source, target, length, rank });
    source += length;
    target += length;
    rank += length;
  }
  return stretches;
}

/** Stretches that rise on both sides, held in packed blocks and found by either side. */
export class Track {
  readonly #blocks: Block[] = [];
  /** Empty only if the whole track is. */
  #tail: Stretch[] = [];
  #opened: { block: Block; stretches: Stretch[] } | undefined;

  get last(): Readonly<Stretch> | undefined {
    return this.#tail.at(-1);
  }

  /** It must lie above all that the track holds. */
  add(source: number, target: number, length: number): void {
    const last = this.#tail.at(-1);
    if (last && last.source + last.length === source && last.target + last.length === target) {
      last.length += length;
      return;
    }
    if (this.#tail.length === BLOCK_STRETCHES) this.#blocks.push(pack(this.#tail.splice(0)));
    this.#tail.push({ source, target, length, rank: last ? last.rank + last.length : 0 });
  }

  /** Forgets every record at or above either offset. */
  cut(source: number, target: number): void {
    for (let last = this.#tail.at(-1); last; last = this.#tail.at(-1)) {
      last.length = Math.min(last.length, source - last.source, target - last.target);
      if (last.length > 0) return;
      this.#tail.pop();
      const block = this.#tail.length === 0 && this.#blocks.pop();
      if (block) this.#tail = unpack(block);
    }
  }

  /** May forget what lies below this target offset. */
  dropBelow(target: number): void {
    const kept = firstPassing(this.#blocks, ({ last }) => endOf(last, 'target') >= target);
    this.#blocks.splice(0, kept);
  }

  /** The stretch that holds this offset, or else the next one. */
  from(side: Side, offset: number): Readonly<Stretch> | undefined {
    const reaches = (stretch: Stretch) => endOf(stretch, side) > offset;
    const block = this.#blocks[firstPassing(this.#blocks, ({ last }) => reaches(last))];
    if (block && this.#opened?.block !== block) this.#opened = { block, stretches: unpack(block) };
    const stretches = block ? present(this.#opened).stretches : this.#tail;
    return stretches[firstPassing(stretches, reaches)];
  }

  /** The first record at or after an offset on one side, by its offset on the other. */
  across(side: Side, offset: number): number | undefined {
    const stretch = this.from(side, offset);
    return stretch && stretch[side === 'source' ? 'target' : 'source'] + Math.max(0, offset - stretch[side]);
  }

  /** How many records lie from one target offset up to another. */
  count(from: number, to: number): number {
    return to > from ? this.#rankAt(to) - this.#rankAt(from) : 0;
  }

  #rankAt(target: number): number {
    const stretch = this.from('target', target) ?? this.last;
    return stretch ? stretch.rank + Math.min(stretch.length, Math.max(0, target - stretch.target)) : 0;
  }
}
