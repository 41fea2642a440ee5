import { isBrokerError } from '../kafka/errors.ts';
import { leaderOf } from '../kafka/leaders.ts';
import { appendBatch } from '../kafka/produce.ts';
import { KferryError, present } from '../model/errors.ts';
import type { KafkaRecord, Producer } from '../model/records.ts';
import { encodeBatch } from '../records/encode.ts';
import { advanceSequence, stamp } from '../records/stamp.ts';
import { entryRecord, type Holder, LEASE_MS, newOwner, OWNER_KEY, sizeOf } from './format.ts';
import type { Journal } from './journal.ts';

/** New values by key; undefined deletes. Values must be JSON, and are kept as given, so do not change them afterwards. */
export type Changes = ReadonlyMap<string, unknown>;

/** How a broker refuses a writer whose epoch has been passed, or shared with a claimant that won. */
export const FENCED = ['INVALID_PRODUCER_EPOCH', 'OUT_OF_ORDER_SEQUENCE_NUMBER'];

const HEARTBEAT_MS = 1000;
/** Half of Kafka's default limit. Changes that fit are written atomically. */
const BATCH_BYTES = 512 * 1024;

interface Terms {
  holder: Holder;
  nonce: string;
  producer: Producer;
  startedMs: number;
  /** When the broker stored the claim, by its own wall clock. */
  writtenAtMs: number;
  settledAtMs: number;
  note: (() => unknown) | undefined;
}

interface Entry {
  key: string;
  value: unknown;
  record: KafkaRecord;
}

const entryOf = (key: string, value: unknown): Entry => ({ key, value, record: entryRecord(key, value) });

/** The right to write one journal, made by `acquire`. It renews its lease by itself until it is released or lost. */
export class Claim {
  readonly journal: Journal;
  /** Until then a request that an earlier owner sent may still land. Raise it after a request of unknown outcome. */
  settledAtMs: number;
  readonly #terms: Terms;
  readonly #end = new AbortController();
  #sequence = 1;
  #renewedAtMs: number;
  #queue: Promise<unknown> = Promise.resolve();
  #writing = 0;
  #stopHeartbeat = () => {};

  constructor(journal: Journal, terms: Terms) {
    this.journal = journal;
    this.#terms = terms;
    this.#renewedAtMs = terms.startedMs;
    this.settledAtMs = terms.settledAtMs;
    this.#scheduleHeartbeat();
  }

  get holder(): Holder {
    return this.#terms.holder;
  }

  get entries(): ReadonlyMap<string, unknown> {
    return this.journal.entries;
  }

  /** Aborts when the claim is over: released, lost to another owner (CLAIM_LOST), or unable to write. */
  get ended(): AbortSignal {
    return this.#end.signal;
  }

  /** Check it just before each effect outside the journal, with no `await` between. */
  hasLease(): boolean {
    return !this.ended.aborted && this.#clock.nowMs() - this.#renewedAtMs < LEASE_MS;
  }

  /** The latest that the time can be at the broker, whatever our own wall clock says. */
  latestWallMs(): number {
    const { startedMs, writtenAtMs } = this.#terms;
    return Math.max(this.#clock.wallMs(), writtenAtMs + this.#clock.nowMs() - startedMs);
  }

  /** Resolves once the changes are durable; with none, it just renews the lease. Any failure ends the claim. */
  write(changes: Changes = new Map()): Promise<void> {
    return this.#enqueue(async () => {
      for (const entries of this.#inBatches(changes)) await this.#append(entries);
    });
  }

  /** Tells the next owner that it need not wait. It never throws: an unreleased claim just runs out. */
  async release(): Promise<void> {
    const released = this.#enqueue(async () => {
      await this.#append([], Math.max(0, Math.ceil(this.settledAtMs - this.#clock.nowMs())));
      this.abandon();
    });
    await released.catch(() => {});
  }

  /** Ends the claim without a word to the cluster. */
  abandon(reason: unknown = this.#lost('was released')): void {
    this.#stopHeartbeat();
    this.#end.abort(reason);
  }

  get #clock() {
    return this.journal.cluster.runtime.clock;
  }

  #enqueue(work: () => Promise<void>): Promise<void> {
    const done = this.#writing++ === 0 ? work() : this.#queue.then(work);
    this.#queue = done.catch((error: unknown) => this.abandon(error)).finally(() => this.#writing--);
    return done;
  }

  /** Ticks fall on whole seconds, so that the claims of one process share their requests. */
  #scheduleHeartbeat(): void {
    this.#stopHeartbeat = this.#clock.after(HEARTBEAT_MS - ((this.#clock.nowMs() + 100) % HEARTBEAT_MS) + 100, () => {
      this.#scheduleHeartbeat();
      const due = this.#clock.nowMs() - this.#renewedAtMs > HEARTBEAT_MS / 4;
      if (due && this.#writing === 0) this.write().catch(() => {});
    });
  }

  *#inBatches(changes: Changes): Generator<Entry[]> {
    let batch: Entry[] = [];
    let sizeBytes = 0;
    const fits = (entry: Entry) => batch.length === 0 || sizeBytes + sizeOf(entry.record) <= BATCH_BYTES;
    for (const [key, value] of changes) {
      const entry = entryOf(key, value);
      if (!fits(entry)) {
        yield batch;
        [batch, sizeBytes] = [[], 0];
      }
      batch.push(entry);
      sizeBytes += sizeOf(entry.record);
    }
    for (const key of this.journal.state.stale()) {
      if (changes.has(key)) continue;
      const entry = entryOf(key, this.entries.get(key));
      if (!fits(entry)) break;
      batch.push(entry);
      sizeBytes += sizeOf(entry.record);
    }
    yield batch;
  }

  async #append(entries: Entry[], quietMs?: number): Promise<void> {
    const { journal } = this;
    const { holder, nonce, producer, note } = this.#terms;
    const offset = journal.position;
    const owner = newOwner({ holder, nonce, since: journal.state.oldestOffset() ?? offset, quietMs, note: note?.() });
    const all = [...entries, entryOf(OWNER_KEY, owner)];
    const batch = encodeBatch(all.map((entry) => entry.record));
    stamp(batch, producer, this.#sequence);

    // Sending the same bytes again is safe: the topic stamps its own time, so the broker keeps our sequence.
    const startedMs = await journal.cluster.retry(() => this.#send(batch, offset), this.ended);
    const timestampMs = this.#clock.wallMs();
    all.forEach(({ key, value, record }, index) => {
      if (offset + index >= journal.position)
        journal.apply(key, value, { ...record, timestampMs, offset: offset + index }, producer);
    });
    this.#sequence = advanceSequence(this.#sequence, all.length);
    this.#renewedAtMs = startedMs;
  }

  /** Returns when the acknowledged attempt started. */
  async #send(batch: Buffer, expectedOffset: number): Promise<number> {
    const { journal } = this;
    this.ended.throwIfAborted();
    if (!this.hasLease()) {
      // The broker forgets an idle journal's epoch after a day, and would then take our write over a successor's.
      await journal.catchUp(this.ended);
      if (journal.last?.owner.nonce !== this.#terms.nonce) throw this.#lost('has a new owner');
    }
    const topic = { name: journal.topic, id: present(journal.topicId) };
    const leader = await leaderOf(journal.cluster, topic, journal.partition);
    const startedMs = this.#clock.nowMs();
    const offset = await appendBatch(journal.cluster, { ...leader, batch }).catch((error: unknown) => {
      throw isBrokerError(error, ...FENCED) ? this.#lost('has a new owner') : error;
    });
    if (offset !== expectedOffset) throw this.#lost('was written by another');
    return startedMs;
  }

  #lost(what: string): KferryError {
    return new KferryError({
      code: 'CLAIM_LOST',
      message: `${this.journal.where} ${what}.`,
      remedy: 'Another kferry process has taken over this work. "kferry status" shows which.',
    });
  }
}
