import type { Claim } from '../journal/claim.ts';
import { LEASE_MS } from '../journal/format.ts';
import type { Channel } from '../kafka/channel.ts';
import { BrokerError, outcomeOf } from '../kafka/errors.ts';
import { type Leader, leaderOf } from '../kafka/leaders.ts';
import type { ProducedPartition } from '../kafka/produce.ts';
import { backoffMs, sleep } from '../model/clock.ts';
import { present } from '../model/errors.ts';
import { sourceOffset, targetOffset } from '../model/offsets.ts';
import { advanceSequence, stamp } from '../records/stamp.ts';
import type { Link } from '../routes/link.ts';
import type { FlowContext, Tally } from './context.ts';
import { type Cursor, confirm, confirmedEnd, copyOf, firstUnconfirmed, pendingBelow, sequenceOf } from './cursor.ts';
import { Intake } from './intake.ts';
import { Outbox } from './outbox.ts';
import { narrowRefusal, reactionTo } from './refusals.ts';
import { truncatedAt } from './resync.ts';
import type { Passenger } from './sender.ts';
import { settle } from './settle.ts';
import { isRetried, isWatched, type Stop } from './stop.ts';
import { type Boarding, landingsOf, trainLength } from './train.ts';

const RETRY_STOP_MS = 5000;
/** Where others write too, an idle partition's floor falls behind, and a scan from it would be long. */
const IDLE_RESYNC_MS = 600_000;

/** What a partition needs of its shard. */
export interface Keeper {
  claim: Claim;
  /** Has the cursor stored, now or within a second. `stored` follows. */
  save(copy: PartitionCopy, when: 'now' | 'soon'): void;
}

/** Copies one partition: fetch, promise in the journal, send, confirm. After any doubt it asks the target's log. */
export class PartitionCopy implements Passenger {
  /**
   * - `syncing`: learning what the target holds; nothing is fetched or sent.
   * - `flowing`: copying, or idle.
   * - `stopped` (the cursor says why) and `held` (by an operator): settled, and waiting.
   */
  state: 'syncing' | 'flowing' | 'stopped' | 'held' | 'closed' = 'syncing';
  link: Link;
  readonly partition: number;
  readonly cursor: Cursor;
  readonly outbox = new Outbox();
  readonly intake: Intake;
  readonly #flow: FlowContext;
  readonly #keeper: Keeper;
  readonly #tally: Tally;
  #leader: Leader | undefined;
  #train: Train | undefined;
  #acknowledged: (NonNullable<Boarding['acknowledged']> & { channel: Channel }) | undefined;
  /** Until then a request with our sequences may still land, so only recent batches, which the broker can match, may go. */
  #quietAtMs: number;
  #syncedAtMs = 0;
  /** A record's mean size in the last train's first batch. Before any, what a resync finds is an earlier owner's work. */
  #recordBytes = 0;
  #failures = 0;
  #strangerAt: number | undefined;
  #syncing = new AbortController();

  constructor(
    flow: FlowContext,
    keeper: Keeper,
    start: { link: Link; partition: number; cursor: Cursor; completeAtMs: number },
  ) {
    this.#flow = flow;
    this.#keeper = keeper;
    ({ link: this.link, partition: this.partition, cursor: this.cursor } = start);
    this.#tally = flow.tallyOf(this.link.source.name);
    this.intake = new Intake(this, flow, start.completeAtMs);
    this.#quietAtMs = this.cursor.pending.length > 0 ? keeper.claim.settledAtMs : 0;
    this.#resync();
  }

  /** Takes the link and the metadata as they are now. */
  review(link: Link): void {
    const before = this.link;
    this.link = link;
    if (this.state === 'closed') return;
    const known = this.#flow.target.knownTopic(link.target.name)?.partitions[this.partition];
    const newLeader = (known?.leaderEpoch ?? -1) > (this.#leader?.leaderEpoch ?? Infinity);
    const longIdle = this.cursor.pending.length === 0 && this.#flow.clock.nowMs() - this.#syncedAtMs > IDLE_RESYNC_MS;
    const mayGoOn = link !== before && this.state === 'stopped';
    if (link.held !== before.held || mayGoOn || (this.state === 'flowing' && (newLeader || longIdle))) this.#resync();
  }

  /** Resolves when no train is out. */
  close(): Promise<void> {
    return new Promise((resolve) => this.#halt('closed', () => resolve()));
  }

  packed(droppedBytes: number): void {
    this.#tally.droppedBytes += droppedBytes;
    if (!this.intake.hindrance && this.cursor.pending.length === 0) this.cursor.stop = undefined;
    const promised = this.outbox.parcels.length > 0 || this.intake.appetite === 'soon';
    this.#keeper.save(this, promised ? 'now' : 'soon');
    this.#checkHindrance();
  }

  /** Goes on with whatever has become possible. */
  advance(): void {
    if (this.state !== 'flowing') return;
    this.intake.packMore();
    if (this.intake.appetite === 'now') this.#flow.fetcher.touch(this.intake);
    if (this.outbox.sendable > 0 && !this.#train) this.#flow.sender.queue(this, present(this.#leader));
    this.#checkHindrance();
  }

  board(channel: Channel, maxBytes: number): Buffer[] {
    const { cursor, outbox } = this;
    const { parcels, sendable } = outbox;
    const recentFromMs = this.#keeper.claim.latestWallMs() - this.#flow.recentMs;
    const first = parcels[0];
    if (this.state !== 'flowing' || this.#train || !first || sendable === 0) return [];
    if (first.timestampMs < recentFromMs && this.#syncedAtMs < this.#quietAtMs) {
      this.#resync({ quiet: true });
      return [];
    }
    if (!this.#keeper.claim.hasLease()) {
      this.#keeper.save(this, 'now');
      return [];
    }

    const acknowledged = this.#acknowledged?.channel === channel ? this.#acknowledged : undefined;
    const length = trainLength({ parcels, sendable, maxBytes, recentFromMs, acknowledged });
    const producer = { idHigh: cursor.idHigh, idLow: first.origin, epoch: cursor.epoch };
    let sequence = sequenceOf(cursor, first.origin);
    this.#train = { channel, length };
    this.#recordBytes = first.bytes.length / first.count;
    return parcels.slice(0, length).map(({ bytes, count }) => {
      stamp(bytes, producer, sequence);
      sequence = advanceSequence(sequence, count);
      return bytes;
    });
  }

  arrived(answers: ProducedPartition[] | { error: unknown }): boolean {
    const train = present(this.#train);
    let isSeamless = false;
    this.#train = this.#acknowledged = undefined;
    if ('error' in answers) {
      if (outcomeOf(answers.error) === 'unknown') this.#expectStragglers();
      this.stranded(answers.error);
    } else {
      const refused = answers.find(({ errorCode }) => errorCode !== 0);
      if (refused) this.#refused(refused, train.length);
      else isSeamless = this.#confirm(answers, train);
    }
    train.whenBack?.();
    this.advance();
    return isSeamless;
  }

  stranded(error: unknown): void {
    if (this.state === 'flowing') this.#resync({ delayMs: this.#failed(error) });
  }

  /** Returns whether the train lies in one piece at the floor. */
  #confirm(answers: readonly ProducedPartition[], { channel, length }: Train): boolean {
    const { cursor, outbox } = this;
    const { floor } = cursor;
    const parcels = outbox.parcels.slice(0, length);
    const landings = landingsOf(parcels, answers);
    for (const { baseOffset, count, sizeBytes } of landings) {
      if (baseOffset < confirmedEnd(cursor)) {
        this.#landedTooLow(Math.max(0, baseOffset));
        return false;
      }
      if (answers.length < length && baseOffset !== floor) {
        // Another's records lie before or among ours, and only the log can tell where.
        if (this.state === 'flowing') this.#resync();
        return false;
      }
      confirm(cursor, count, targetOffset(baseOffset));
      this.#tally.records += count;
      this.#tally.bytes += sizeBytes;
    }
    const { origin, timestampMs } = present(parcels.at(-1));
    this.#acknowledged = { channel, origin, timestampMs };
    outbox.remove(length);
    this.#failures = 0;
    cursor.stop = undefined;
    this.#keeper.save(this, 'soon');
    return landings.length === 1 && landings[0]?.baseOffset === floor;
  }

  /** Before Kafka 4.1 a write names its topic, so it can land in one that was recreated; metadata tells which it is. */
  #landedTooLow(baseOffset: number): void {
    this.#flow.target.forgetTopic(this.link.target.name);
    this.#resync({ verdict: () => Promise.resolve(truncatedAt(this.cursor, baseOffset)) });
  }

  #refused({ errorCode, errorMessage }: ProducedPartition, trainLength: number): void {
    if (this.state !== 'flowing') return;
    const error = new BrokerError(
      errorCode,
      `write to ${this.link.target.name}-${this.partition} on cluster ${this.#flow.target.name}`,
      errorMessage,
    );
    const reaction = reactionTo(error, trainLength, this.#failures);
    if (reaction === 'narrow') {
      const narrowed = narrowRefusal(this.cursor, present(this.outbox.parcels[0]), error);
      return Array.isArray(narrowed) ? this.outbox.replaceFirst(narrowed) : this.#stop(narrowed);
    }
    if (reaction === 'denied') return this.#stop(this.#denial(error));
    this.#resync({ delayMs: this.#failed(error), newEpoch: reaction === 'new-epoch' });
  }

  #checkHindrance(): void {
    const { hindrance } = this.intake;
    if (!hindrance || this.state !== 'flowing' || this.outbox.parcels.length > 0) return;
    if (hindrance.reason === 'promise-broken') return this.#resync({ newEpoch: true });
    const { source } = this.#flow;
    if (hindrance.reason === 'out-of-range') {
      const delayMs = backoffMs(this.#failures++, source.runtime.random);
      return this.#resync({ delayMs, verdict: () => this.intake.explainOutOfRange(source) });
    }
    // A new origin is in the source's registry before its records are in the topic, so a fresh look may know it.
    if (hindrance.reason !== 'unknown-origin' || this.#strangerAt === hindrance.offset) return this.#stop(hindrance);
    this.#strangerAt = hindrance.offset;
    this.#resync({ verdict: () => this.#flow.refreshLinks().then(() => undefined) });
  }

  #resync(how: Resync = {}): void {
    if (this.state !== 'closed') this.#halt('syncing', (signal) => void this.#sync(how, signal));
  }

  /** Leaves `flowing`. The parcels of a train that is out must stay as they are until it is back. */
  #halt(state: 'syncing' | 'stopped' | 'closed', then: (signal: AbortSignal) => void): void {
    this.state = state;
    this.#syncing.abort();
    const { signal } = (this.#syncing = new AbortController());
    this.intake.shut();
    if (state === 'closed') this.#flow.fetcher.remove(this.intake);
    else this.#flow.fetcher.touch(this.intake);
    const finish = () => {
      this.outbox.clear();
      this.#acknowledged = undefined;
      then(signal);
    };
    if (this.#train) this.#train.whenBack = finish;
    else finish();
  }

  async #sync({ delayMs = 0, newEpoch = false, quiet = false, verdict }: Resync, signal: AbortSignal): Promise<void> {
    const { clock, syncs } = this.#flow;
    try {
      const mustWait = quiet || newEpoch || this.cursor.stop?.resumeAt !== undefined;
      const waitMs = Math.max(delayMs, mustWait ? Math.ceil(this.#quietAtMs - clock.nowMs()) + 1 : 0);
      if (waitMs > 0) await sleep(clock, waitMs, signal);
      await syncs.pass(() => this.#askTarget({ newEpoch, verdict }, signal));
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof BrokerError && error.denied) this.#stop(this.#denial(error));
      else this.#resync({ delayMs: this.#failed(error), newEpoch, quiet, verdict });
    }
  }

  async #askTarget({ newEpoch = false, verdict }: Resync, signal: AbortSignal): Promise<void> {
    const { target, clock, fetcher } = this.#flow;
    signal.throwIfAborted();
    const startedMs = clock.nowMs();
    const leader = await leaderOf(target, this.link.target, this.partition);
    // A later resync may begin before this one notices its end, so this one works on a copy.
    const cursor = copyOf(this.cursor);
    const log = { cluster: target, leader, compacted: this.link.targetCompacted, signal };
    const stop = (await settle(log, this.link, cursor, newEpoch)) ?? (await verdict?.());
    signal.throwIfAborted();
    const { pending, targetEpoch, stop: chosen } = this.cursor;
    const moved = pending.length > 0 || targetEpoch < 0 || newEpoch || chosen?.resumeAt !== undefined;
    if (this.#recordBytes > 0 && chosen?.resumeAt === undefined) {
      const found = pendingBelow(this.cursor, firstUnconfirmed(cursor));
      this.#tally.records += found;
      this.#tally.bytes += Math.round(found * this.#recordBytes);
    }
    Object.assign(this.cursor, cursor);
    [this.#leader, this.#syncedAtMs] = [leader, startedMs];
    if (moved) this.#keeper.save(this, 'now');
    if (stop) return this.#stop(stop);
    this.state = this.link.held ? 'held' : 'flowing';
    if (this.link.held) return;
    this.intake.open();
    fetcher.add(this.intake);
  }

  #stop(stop: Stop): void {
    this.cursor.stop = stop;
    this.#keeper.save(this, 'now');
    this.#halt('stopped', (signal) => {
      if (!isRetried(stop) && !isWatched(stop)) return;
      sleep(this.#flow.clock, RETRY_STOP_MS, signal).then(
        () => this.#resync(),
        () => {},
      );
    });
  }

  #denial(error: BrokerError): Stop {
    const offset = firstUnconfirmed(this.cursor);
    return { reason: 'denied', offset, end: sourceOffset(offset + 1), detail: `${error.message} ${error.remedy}` };
  }

  /** Returns how long to wait before trying again. */
  #failed(error: unknown): number {
    const { target, faults } = this.#flow;
    faults.failed('writing to the target', error);
    target.forgetTopic(this.link.target.name);
    return backoffMs(this.#failures++, target.runtime.random);
  }

  #expectStragglers(): void {
    this.#quietAtMs = this.#flow.clock.nowMs() + 2 * LEASE_MS;
    this.#keeper.claim.settledAtMs = Math.max(this.#keeper.claim.settledAtMs, this.#quietAtMs);
  }
}

/** The train that is out, and what to do when it is back. */
interface Train {
  channel: Channel;
  length: number;
  whenBack?: () => void;
}

interface Resync {
  delayMs?: number;
  /** Wait until no earlier request can still land. */
  quiet?: boolean;
  newEpoch?: boolean;
  /** Asked once the target is found sound. */
  verdict?: () => Promise<Stop | undefined>;
}
