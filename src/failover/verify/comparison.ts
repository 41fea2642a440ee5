import { offsetAfter } from '../../records/batch.ts';
import type { Transform } from '../../routes/link.ts';
import { type OriginId, originOf } from '../../routes/origin.ts';
import type { OffsetMap } from '../map/offset-map.ts';
import type { Stretch } from '../map/track.ts';
import type { Feed } from './feed.ts';
import { isSameBatch, isSameRecord } from './same.ts';

export interface Mismatch {
  /** A record that is out of order shows as `changed`, at the first offset that holds another record than it should. */
  kind: 'changed' | 'missing' | 'extra';
  sourceOffset?: number | undefined;
  targetOffset?: number | undefined;
}

/** What may differ in one partition without being a difference. */
export interface Allowances {
  /** With none, the two logs must hold the same records in the same order. */
  map: OffsetMap | undefined;
  forwards: ReadonlySet<OriginId>;
  drops: ReadonlySet<OriginId>;
  transform: Transform | undefined;
  sourceCompacted: boolean;
  targetCompacted: boolean;
  /** The target's producers may have written below this offset. */
  localBelow: number;
  /** Ranges of the source that a failback has put elsewhere. */
  setAside: readonly (readonly [from: number, to: number])[];
}

/** Walks one partition's two logs side by side. */
export class Comparison {
  records = 0;
  readonly #source: Feed;
  readonly #target: Feed;
  readonly #allowed: Allowances;
  /** Records that the compacted target lacks, by key. Each is a loss unless a later record has that key. */
  readonly #absent = new Map<string, Mismatch>();
  #stretch: Stretch | undefined;

  constructor(source: Feed, target: Feed, allowed: Allowances) {
    this.#source = source;
    this.#target = target;
    this.#allowed = allowed;
  }

  /** The first record that compaction does not explain so far. */
  get unexplained(): Mismatch | undefined {
    return this.#absent.values().next().value;
  }

  /** Goes on until a feed is hungry, both are through, or the logs differ. */
  advance(): Mismatch | undefined {
    const [source, target] = [this.#source, this.#target];
    while (!source.hungry && !target.hungry && Math.min(source.offset, target.offset) < Infinity) {
      const expected = this.#targetOf(source.offset);
      let mismatch: Mismatch | undefined;
      if (expected === undefined) mismatch = this.#unmapped();
      else if (target.offset < expected) mismatch = this.#onlyInTarget();
      else if (target.offset > expected || expected === Infinity) mismatch = this.#onlyInSource(expected);
      else mismatch = this.#compare();
      if (mismatch) return mismatch;
    }
    return undefined;
  }

  /** Shows it records that the target took after the compared range. */
  explainBy(later: Feed): void {
    while (!later.hungry && later.offset < Infinity) this.#pass(later);
  }

  #targetOf(offset: number): number | undefined {
    const { map } = this.#allowed;
    if (offset === Infinity) return Infinity;
    if (!map) return this.#target.offset;
    if (!this.#stretch || offset >= this.#stretch.source + this.#stretch.length)
      this.#stretch = map.from('source', offset);
    return this.#stretch && this.#stretch.source <= offset
      ? this.#stretch.target + offset - this.#stretch.source
      : undefined;
  }

  #compare(): Mismatch | undefined {
    const [source, target] = [this.#source, this.#target];
    const stretchEnd = this.#stretch ? this.#stretch.source + this.#stretch.length : Infinity;
    const isWhole = source.isAtWholeBatch && target.isAtWholeBatch && offsetAfter(source.batch) <= stretchEnd;
    if (isWhole && this.#absent.size === 0 && isSameBatch(source.batch, target.batch)) {
      this.records += source.batch.count;
      source.skipBatch();
      target.skipBatch();
      return undefined;
    }
    if (!isSameRecord(source.record, target.record, this.#allowed.transform, !target.batch.isLogAppendTime)) {
      return { kind: 'changed', sourceOffset: source.offset, targetOffset: target.offset };
    }
    this.records++;
    source.step();
    this.#pass(target);
    return undefined;
  }

  /** A source record that the mirror has passed over. */
  #unmapped(): Mismatch | undefined {
    const { drops, transform, setAside } = this.#allowed;
    const source = this.#source;
    const { offset, batch } = source;
    const origin = originOf(batch.idHigh, batch.idLow);
    const isAside = setAside.some(([from, to]) => offset >= from && offset < to);
    if (origin !== undefined && drops.has(origin)) source.skipBatch();
    else if (isAside || (transform && !transform(source.record.read()))) source.step();
    else return this.#onlyInSource(Infinity);
    return undefined;
  }

  #onlyInSource(expected: number): Mismatch | undefined {
    const source = this.#source;
    const mismatch: Mismatch = {
      kind: 'missing',
      sourceOffset: source.offset,
      targetOffset: expected < Infinity ? expected : undefined,
    };
    if (!this.#allowed.targetCompacted) return mismatch;
    const { key, value } = this.#allowed.transform?.(source.record.read()) ?? source.record.read();
    if (key === null) return mismatch;
    // Only a key's last record has to survive, and not even that if it is a tombstone.
    this.#absent.delete(key.toString('latin1'));
    if (value !== null) this.#absent.set(key.toString('latin1'), mismatch);
    source.step();
    return undefined;
  }

  #onlyInTarget(): Mismatch | undefined {
    const { map, forwards, localBelow, sourceCompacted } = this.#allowed;
    const target = this.#target;
    const { offset, batch } = target;
    const extra: Mismatch = { kind: 'extra', targetOffset: offset };
    if (!map) return extra;
    const stretch = map.from('target', offset);
    if (stretch && stretch.target <= offset) {
      const sourceOffset = stretch.source + offset - stretch.target;
      if (!sourceCompacted && sourceOffset >= this.#source.logStart) return { ...extra, sourceOffset };
      this.#pass(target);
      return undefined;
    }
    const origin = originOf(batch.idHigh, batch.idLow);
    const isOurs = origin !== undefined && forwards.has(origin);
    if (origin === undefined ? offset >= localBelow : isOurs && offset < (map.frontier.floor ?? Infinity)) return extra;
    const holdsMapped = stretch !== undefined && stretch.target < offsetAfter(batch);
    if (this.#absent.size > 0 || holdsMapped) this.#pass(target);
    else target.skipBatch();
    return undefined;
  }

  #pass(target: Feed): void {
    const key = this.#absent.size > 0 ? target.record.read().key : null;
    if (key) this.#absent.delete(key.toString('latin1'));
    target.step();
  }
}
