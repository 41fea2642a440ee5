import type { Run } from '../../mirror/runs.ts';
import type { OriginId } from '../../routes/origin.ts';
import { type Side, type Stretch, Track } from './track.ts';

/** Where copying stands, from the cursor. */
export interface Frontier {
  /** The first source offset that is not confirmed. */
  unconfirmed: number;
  /** Where promised records may have landed, if any are promised. */
  floor?: number;
}

/** One partition's offset map: which source record is at which target offset. */
export class OffsetMap {
  start: Record<Side, number> | undefined;
  /** Whether copies may lie below the start: after a takeover, a lost cursor, pruning, or a retired route. */
  hasPast = false;
  /** The target offset after the last confirmed record. */
  confirmedEnd = 0;
  frontier: Frontier = { unconfirmed: 0 };
  /** The target offsets that the map accounts for, whatever their origin. */
  readonly covered = new Track();
  readonly #tracks = new Map<OriginId, Track>();
  #sourceEnd = 0;

  /** In the order confirmed. A run that goes back on either side overrides what lies there, so a grown run is just added again. */
  add({ offset, target, length, origin }: Run): void {
    if (offset < this.#sourceEnd || target < this.confirmedEnd) {
      for (const track of this.#tracks.values()) track.cut(offset, target);
      this.covered.cut(Infinity, target);
    }
    this.hasPast ||= !this.start && length === 0;
    this.start ??= { source: offset, target };
    this.start.source = Math.min(this.start.source, offset);
    this.start.target = Math.min(this.start.target, target);
    this.#sourceEnd = offset + length;
    this.confirmedEnd = target + length;
    if (length === 0) return;
    const track = this.#tracks.getOrInsertComputed(origin, () => new Track());
    track.add(offset, target, length);
    this.covered.add(target, target, length);
  }

  /** Whether this offset may be that of a copy which the map does not know. */
  isPast(side: Side, offset: number): boolean {
    return this.hasPast && offset < (this.start?.[side] ?? Infinity);
  }

  /** Whether it knows of no record, though copies may exist. */
  get isLost(): boolean {
    return this.hasPast && !this.start;
  }

  track(origin: OriginId): Track | undefined {
    return this.#tracks.get(origin);
  }

  /** The stretch of any origin that holds this offset, or else the next one. */
  from(side: Side, offset: number): Readonly<Stretch> | undefined {
    let first: Stretch | undefined;
    for (const track of this.#tracks.values()) {
      const stretch = track.from(side, offset);
      if (stretch && (!first || stretch[side] < first[side])) first = stretch;
    }
    return first;
  }

  dropBelow(target: number): void {
    for (const track of [...this.#tracks.values(), this.covered]) track.dropBelow(target);
  }
}

/** The first target offset, at or after this one, that none of the maps accounts for. */
export function firstUncovered(maps: readonly OffsetMap[], from: number): number {
  let offset = from;
  for (let before = -1; before !== offset;) {
    before = offset;
    for (const { covered } of maps) {
      const stretch = covered.from('target', offset);
      if (stretch && stretch.target <= offset) offset = stretch.target + stretch.length;
    }
  }
  return offset;
}
