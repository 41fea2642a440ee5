import type { AbortedTransaction } from '../../../src/model/records.ts';
import { AT, type Batch, offsetAfter, readBatch } from '../../../src/records/batch.ts';
import { DAY } from '../world/timeline.ts';
import { CODE } from './codes.ts';

export const PRODUCER_EXPIRY_MS = DAY;
const DUPLICATE_WINDOW = 5;

/** One appended batch. Replicas share the object, so two logs agree as far as their entries are identical. */
export interface Entry {
  /** As it was appended. It stays for the checkers when compaction or retention has taken it from readers. */
  batch: Batch;
  /** What a Fetch gives now. */
  served: Buffer | undefined;
  /** The offsets of the records that compaction has taken. */
  cleaned?: Set<number>;
  deleteHorizonMs?: number;
  offset: number;
  end: number;
  leaderEpoch: number;
  producerId: string | undefined;
  /** It is part of a transaction that will abort, or that transaction's marker. */
  aborts: boolean;
  atMs: number;
  /** How long its request was on the way. */
  travelledMs: number;
  /** Its request named the topic, and meant an earlier one of that name. */
  misdirected: boolean;
  /** Whether the broker held its producer's state, and so checked the sequence. */
  checked: boolean;
  /** Whether a leader has ever let consumers read it. */
  exposed: boolean;
}

export type Arrival = Partial<Pick<Entry, 'travelledMs' | 'aborts' | 'misdirected'>>;

interface ProducerState {
  epoch: number;
  /** The newest last. */
  recent: Entry[];
  timestampMs: number;
}

const producerIdOf = (batch: Batch) => (batch.idHigh === -1 ? undefined : `${batch.idHigh}/${batch.idLow}`);

/** One replica's log and producer state, after Kafka's UnifiedLog and ProducerStateManager. */
export class Log {
  readonly entries: Entry[] = [];
  start = 0;
  highWatermark = 0;
  readonly producers = new Map<string, ProducerState>();
  /** Each open transaction's first batch, by producer. */
  readonly open = new Map<string, Entry>();
  #ended: { first: Entry; marker: Entry }[] = [];

  get end(): number {
    return this.entries.at(-1)?.end ?? 0;
  }

  get lastStableOffset(): number {
    let offset = this.highWatermark;
    for (const first of this.open.values()) offset = Math.min(offset, first.offset);
    for (let at = this.#ended.length - 1; at >= 0 && this.#ended[at]!.marker.offset >= this.highWatermark; at--) {
      offset = Math.min(offset, this.#ended[at]!.first.offset);
    }
    return Math.max(offset, this.start);
  }

  /** The index of the entry that holds the offset, or the number of entries. */
  indexOf(offset: number): number {
    let [low, high] = [0, this.entries.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.entries[middle]!.end > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /** The earlier append that this batch repeats, an error code, or 0. With no state, nothing is checked. */
  checkSequence(batch: Batch): Entry | number {
    const state = this.producers.get(producerIdOf(batch) ?? '');
    if (!state) return 0;
    if (batch.producerEpoch < state.epoch) return CODE.invalidProducerEpoch;
    if (batch.producerEpoch > state.epoch) return batch.baseSequence === 0 ? 0 : CODE.outOfOrderSequence;
    const same = state.recent.find((e) => e.batch.baseSequence === batch.baseSequence && e.batch.count === batch.count);
    const last = state.recent.at(-1)?.batch;
    const expected = last ? (last.baseSequence + last.count) % 2 ** 31 : 0;
    return same ?? (batch.baseSequence === expected ? 0 : CODE.outOfOrderSequence);
  }

  /** Takes over the bytes. */
  append(bytes: Buffer, leaderEpoch: number, facts: Pick<Entry, 'atMs'> & Arrival): Entry {
    const offset = this.end;
    bytes.writeUIntBE(offset, AT.baseOffset + 2, 6);
    bytes.writeInt32BE(leaderEpoch, AT.leaderEpoch);
    const batch = readBatch(bytes, 0)!;
    const producerId = producerIdOf(batch);
    const checked = this.producers.has(producerId ?? '');
    const end = offsetAfter(batch);
    const { atMs, travelledMs = 0, aborts = false, misdirected = false } = facts;
    const entry = {
      batch,
      served: bytes,
      offset,
      end,
      leaderEpoch,
      producerId,
      aborts,
      atMs,
      travelledMs,
      misdirected,
      checked,
      exposed: false,
    };
    this.#add(entry);
    return entry;
  }

  /** Drops what the leader does not have, and copies up to `most` of the batches that follow. */
  follow(leader: Log, most: number): void {
    let shared = Math.min(this.entries.length, leader.entries.length);
    while (shared > 0 && this.entries[shared - 1] !== leader.entries[shared - 1]) shared--;
    if (shared < this.entries.length) this.#truncate(shared);
    const until = Math.max(Math.min(leader.entries.length, shared + most), leader.indexOf(leader.start));
    for (let at = shared; at < until; at++) this.#add(leader.entries[at]!);
    this.start = Math.min(this.end, leader.start);
    this.highWatermark = Math.min(this.end, leader.highWatermark);
  }

  /** Producer state goes by the age of the last batch's records, not by when they arrived. */
  expireProducers(nowMs: number): void {
    for (const [id, { timestampMs }] of this.producers) {
      if (nowMs - timestampMs >= PRODUCER_EXPIRY_MS && !this.open.has(id)) this.producers.delete(id);
    }
  }

  /** A snapshot keeps only each producer's last batch. */
  reload(): void {
    for (const state of this.producers.values()) state.recent = state.recent.slice(-1);
  }

  abortedBetween(from: number, to: number): AbortedTransaction[] {
    return this.#ended
      .filter(({ first, marker }) => marker.aborts && marker.offset >= from && first.offset < to)
      .map(({ first: { batch, offset } }) => ({ idHigh: batch.idHigh, idLow: batch.idLow, firstOffset: offset }));
  }

  #add(entry: Entry): void {
    this.entries.push(entry);
    const { batch, producerId } = entry;
    if (producerId === undefined) return;
    let state = this.producers.get(producerId);
    if (state?.epoch !== batch.producerEpoch) {
      state = { epoch: batch.producerEpoch, recent: [], timestampMs: 0 };
      this.producers.set(producerId, state);
    }
    state.timestampMs = batch.maxTimestampMs;
    const first = this.open.get(producerId);
    if (batch.isControl) {
      if (first) this.#ended.push({ first, marker: entry });
      this.open.delete(producerId);
      return;
    }
    if (batch.isTransactional && !first) this.open.set(producerId, entry);
    if (state.recent.push(entry) > DUPLICATE_WINDOW) state.recent.shift();
  }

  #truncate(length: number): void {
    const kept = this.entries.splice(0).slice(0, length);
    this.producers.clear();
    this.open.clear();
    this.#ended = [];
    for (const entry of kept) this.#add(entry);
  }
}
