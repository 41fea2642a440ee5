import type { Cluster } from '../kafka/cluster.ts';
import { BrokerError } from '../kafka/errors.ts';
import type { FetchedPartition } from '../kafka/fetch.ts';
import { Frame } from '../kafka/frames.ts';
import { leaderOf, throwIfDeposed } from '../kafka/leaders.ts';
import { offsetAt } from '../kafka/offsets.ts';
import { present } from '../model/errors.ts';
import { type SourceOffset, sourceOffset } from '../model/offsets.ts';
import type { Link } from '../routes/link.ts';
import type { FetchBudget, Load } from './budget.ts';
import { type Cursor, firstUnconfirmed, promise } from './cursor.ts';
import type { Faults } from './faults.ts';
import { UNKNOWN_GRAIN } from './grain.ts';
import { Lag } from './lag.ts';
import type { Outbox } from './outbox.ts';
import { pack } from './pack.ts';
import type { Parcel } from './parcel.ts';
import { SchemaGate } from './schema-gate.ts';
import type { Stop } from './stop.ts';

/** A cursor is stored whole for every promise, so these two keep it small. */
const MOST_NEW_SPANS = 2048;
const MOST_SPANS = 8192;

const OFFSET_OUT_OF_RANGE = 1;
const CORRUPT_MESSAGE = 2;

/** What ends a partition's intake. It is acted on once everything before it is in the target. */
export type Hindrance = Stop | { reason: 'promise-broken' } | { reason: 'out-of-range' };

/** A response that is not all packed yet. */
interface Rest {
  fetched: FetchedPartition;
  load: Load;
}

interface Shared {
  budget: FetchBudget;
  faults: Faults;
  outboxBytes: number;
}

interface Owner {
  readonly link: Link;
  readonly partition: number;
  readonly cursor: Cursor;
  readonly outbox: Outbox;
  /** The cursor has moved, or there is a hindrance. */
  packed(droppedBytes: number): void;
  advance(): void;
}

/** The source's half of one partition's copy: turns what is fetched into promises and parcels. */
export class Intake {
  readonly lag: Lag;
  /** Below the cursor's `next` while what was promised earlier is fetched again. */
  fetchAt = sourceOffset(0);
  hindrance: Hindrance | undefined;
  grain = UNKNOWN_GRAIN;
  readonly #owner: Owner;
  readonly #budget: FetchBudget;
  readonly #outboxBytes: number;
  readonly #gate: SchemaGate;
  #open = false;
  #rest: Rest | undefined;

  constructor(owner: Owner, { budget, faults, outboxBytes }: Shared, completeAtMs: number) {
    this.#gate = new SchemaGate(faults);
    this.#budget = budget;
    this.#outboxBytes = outboxBytes;
    this.#owner = owner;
    this.lag = new Lag(completeAtMs);
  }

  get topic() {
    return this.#owner.link.source;
  }

  get partition(): number {
    return this.#owner.partition;
  }

  get lastFetchedEpoch(): number {
    return this.#owner.cursor.sourceEpoch;
  }

  /** `soon` means that the target has to take some records first. */
  get appetite(): 'now' | 'soon' | 'none' {
    if (!this.#open || this.hindrance) return 'none';
    return this.#rest || !this.#hasRoom() ? 'soon' : 'now';
  }

  open(): void {
    this.fetchAt = firstUnconfirmed(this.#owner.cursor);
    this.hindrance = undefined;
    this.#open = true;
  }

  shut(): void {
    this.#open = false;
    this.#gate.reset();
    this.#dropRest();
  }

  accept(fetched: FetchedPartition, load: Load, heardAtMs: number): void {
    const { errorCode, divergesAt } = fetched;
    const { cursor } = this.#owner;
    if (errorCode === 0 && divergesAt !== undefined && divergesAt >= (cursor.vouchedUpTo ?? Infinity)) {
      cursor.sourceEpoch = -1;
      return;
    }
    if (errorCode !== 0 || divergesAt !== undefined) {
      this.hindrance = this.#hindranceOf(fetched);
      return this.#owner.packed(0);
    }
    this.lag.heard(fetched, heardAtMs);
    cursor.sourceEnd = fetched.highWatermark;
    if (fetched.records.length === 0) return cursor.stop && this.#owner.packed(0);
    this.#rest = { fetched, load: load.retain() };
    this.packMore();
  }

  /** Packs what it can of the last response. */
  packMore(): void {
    const { cursor, outbox, link } = this.#owner;
    if (!this.#rest || !this.#hasRoom()) return;
    const { fetched } = this.#rest;
    if (!this.#gate.lets(link, fetched, () => this.#owner.advance())) return;
    const from = this.fetchAt;
    const promised =
      from < cursor.next
        ? { spans: [...cursor.pending], end: cursor.next, leaderEpoch: cursor.sourceEpoch }
        : undefined;
    const frames: Frame[] = [];
    const allocate = (sizeBytes: number) => present(frames[frames.push(new Frame(sizeBytes, true)) - 1]).bytes;
    const packed = pack({
      allocate,
      records: fetched.records,
      aborted: fetched.aborted,
      from,
      promised,
      maxSpans: MOST_NEW_SPANS,
      link,
    });
    promise(cursor, packed.spans, packed.next, packed.leaderEpoch);
    if (packed.parcels.length > 0) outbox.add(packed.parcels, this.#loadsOf(packed.parcels, frames, this.#rest));
    this.fetchAt = packed.next;
    this.grain = packed.grain ?? this.grain;
    this.hindrance = packed.obstacle as Hindrance | undefined;
    if (!packed.hasMore) this.#dropRest();
    this.#owner.packed(packed.droppedBytes);
  }

  /** Says why the source has no record at our position, or undefined if it has by now. */
  async explainOutOfRange(source: Cluster): Promise<Stop | undefined> {
    const leader = await leaderOf(source, this.topic, this.partition);
    throwIfDeposed(source, leader, this.lastFetchedEpoch);
    const [start, end] = await Promise.all([offsetAt(source, leader, 'start'), offsetAt(source, leader, 'end')]);
    if (start > this.fetchAt)
      return { reason: 'retention', offset: this.fetchAt, end: sourceOffset(start), detail: '' };
    return end < this.fetchAt ? this.#truncatedAt(sourceOffset(end)) : undefined;
  }

  /** The response is kept only if a batch passes through in it. */
  #loadsOf(parcels: readonly Parcel[], frames: readonly Frame[], { fetched, load }: Rest): Load[] {
    const made = parcels.filter(({ bytes }) => bytes.buffer !== fetched.records.buffer);
    const madeBytes = made.reduce((sum, { bytes }) => sum + bytes.length, 0);
    const loads = made.length > 0 ? [this.#budget.hold(frames, madeBytes)] : [];
    return made.length < parcels.length ? [...loads, load.retain()] : loads;
  }

  #hindranceOf({ errorCode, divergesAt }: FetchedPartition): Hindrance {
    const at = { offset: this.fetchAt, end: sourceOffset(this.fetchAt + 1) };
    if (divergesAt !== undefined) return this.#truncatedAt(sourceOffset(Math.min(divergesAt, this.fetchAt)));
    if (errorCode === OFFSET_OUT_OF_RANGE) return { reason: 'out-of-range' };
    const { message, remedy } = new BrokerError(errorCode, `read topic ${this.topic.name} on the source`);
    if (errorCode === CORRUPT_MESSAGE) return { reason: 'corrupt-batch', ...at, detail: message };
    return { reason: 'denied', ...at, detail: `${message} ${remedy}` };
  }

  #truncatedAt(offset: SourceOffset): Stop {
    return { reason: 'source-truncated', offset, end: this.#owner.cursor.next, detail: '' };
  }

  #hasRoom(): boolean {
    const { outbox, cursor } = this.#owner;
    // An empty outbox with promises left is waiting for the very fetch that would keep them.
    const spans = cursor.runs.length + (outbox.parcels.length > 0 ? cursor.pending.length : 0);
    return outbox.sizeBytes < this.#outboxBytes && spans < MOST_SPANS;
  }

  #dropRest(): void {
    this.#rest?.load.release();
    this.#rest = undefined;
  }
}

/** The errors of a fetched partition that are about the partition itself, and not about who leads it. */
export function isHindrance(errorCode: number): boolean {
  const topicAuthorizationFailed = 29;
  return errorCode === OFFSET_OUT_OF_RANGE || errorCode === CORRUPT_MESSAGE || errorCode === topicAuthorizationFailed;
}
