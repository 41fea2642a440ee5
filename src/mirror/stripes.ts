// On a long link one connection carries only a socket buffer each round trip, and a partition's next fetch depends on
// its last. So a backlog is cut into stripes at guessed offsets, which are fetched side by side and packed in order.

import type { Cluster } from '../kafka/cluster.ts';
import { type FetchedPartition, readAlone } from '../kafka/fetch.ts';
import type { Leader } from '../kafka/leaders.ts';
import { Wakeup } from '../model/wakeup.ts';
import type { FetchBudget, Load } from './budget.ts';
import { leastFetchBytes } from './grain.ts';
import type { Intake } from './intake.ts';

/** Two of a broker's default socket buffers. */
const LEAST_STRIPE_BYTES = 384 * 1024;
/** Stripes overlap, since a gap between two costs a round trip and an overlap only some bytes. */
const STRIDE = 0.96;
const LEAST_STRIPES = 2;
const RECHECK_MS = 500;
/** Stripes that are packed together share a journal write and Produce requests. */
const GATHER_MS = 40;

export type StripeReader = Pick<Intake, 'fetchAt' | 'appetite' | 'lag' | 'grain' | 'accept'>;

interface Stripe {
  offset: number;
  maxBytes: number;
  sentAtMs: number;
  answer?: { fetched: FetchedPartition; load: Load };
}

interface Reading {
  reader: StripeReader;
  leader: Leader;
  /** By offset. */
  ahead: Stripe[];
  wakeup: Wakeup;
  ring: () => void;
  ended: boolean;
}

/** A flow's partitions that are being read in stripes. Together they may have most of its memory on the way. */
export class Stripes {
  readonly #source: Cluster;
  readonly #budget: FetchBudget;
  readonly #readings = new Map<StripeReader, Reading>();
  /** The numbers of the connections that are in use, by broker. */
  readonly #busy = new Map<number, Set<number>>();
  #gathering = false;

  constructor(source: Cluster, budget: FetchBudget) {
    this.#source = source;
    this.#budget = budget;
  }

  /** Whether the partition is far enough behind, and there is room for it. A capped flow gains nothing. */
  suit(reader: StripeReader): boolean {
    const leastBytes = LEAST_STRIPES * stripeBytes(reader);
    return (
      this.#budget.bytesPerSecond === Infinity &&
      (reader.lag.sourceEnd - reader.fetchAt) * reader.grain.offsetBytes > 2 * leastBytes &&
      this.#roomBytes / (this.#readings.size + 1) >= leastBytes
    );
  }

  /** The reader's appetite has changed. Once it has been shut, its position may have too. */
  touch(reader: StripeReader): void {
    if (reader.appetite === 'none') this.end(reader);
    else if (!this.#gathering) this.#readings.get(reader)?.wakeup.ring();
  }

  end(reader: StripeReader): void {
    const reading = this.#readings.get(reader);
    if (reading) end(reading);
  }

  /**
   * Reads until the backlog is short or anything is amiss, which the partition's lane then meets and deals with.
   * `leader` must have served the last fetch: within its epoch the log only grows, so no stripe can miss a truncation.
   */
  async read(reader: StripeReader, leader: Leader): Promise<void> {
    const wakeup = new Wakeup();
    const reading: Reading = { reader, leader, ahead: [], wakeup, ring: () => wakeup.ring(), ended: false };
    this.#readings.set(reader, reading);
    try {
      while (!reading.ended && reader.appetite !== 'none') {
        if (reader.appetite === 'now') this.#topUp(reading);
        const [first] = reading.ahead;
        if (reader.appetite === 'now' && !first && this.#budget.hasRoom(reading.ring)) return;
        if (reader.appetite === 'now' && first?.answer) {
          reader.accept(first.answer.fetched, first.answer.load, first.sentAtMs);
          reading.ahead.shift();
          first.answer.load.release();
        } else {
          await wakeup.wait(this.#source.runtime.clock, RECHECK_MS);
        }
      }
    } finally {
      reading.ended = true;
      this.#readings.delete(reader);
      for (const { answer } of reading.ahead) answer?.load.release();
    }
  }

  get #roomBytes(): number {
    return 0.75 * this.#budget.memoryBytes;
  }

  #topUp(reading: Reading): void {
    const { reader, ahead } = reading;
    const { batchBytes, offsetBytes } = reader.grain;
    const maxBytes = stripeBytes(reader);
    // Packing takes a gap before the first batch for compaction, so the first stripe must not begin past our position.
    const gap = (ahead[0]?.offset ?? 0) - reader.fetchAt;
    if (gap > 0) {
      const gapBytes = Math.ceil(2 * (gap * offsetBytes + batchBytes));
      ahead.unshift(this.#fetch(reading, reader.fetchAt, Math.min(maxBytes, gapBytes)));
    }
    // A gap is filled even without room, since the stripes behind it may be what holds the memory.
    if (!this.#budget.hasRoom(reading.ring)) return;
    // A stripe begins and ends in the middle of a batch.
    const stride = Math.ceil((STRIDE * maxBytes - batchBytes) / offsetBytes);
    while (ahead.length === 0 || this.#hasRoom(reading, maxBytes)) {
      const offset = Math.max(reader.fetchAt, (ahead.at(-1)?.offset ?? -Infinity) + stride);
      if (offset + stride > reader.lag.sourceEnd) return;
      ahead.push(this.#fetch(reading, offset, maxBytes));
    }
  }

  #hasRoom(reading: Reading, moreBytes: number): boolean {
    const bytesOf = ({ ahead }: Reading) => ahead.reduce((sum, { maxBytes }) => sum + maxBytes, 0);
    const allBytes = this.#readings.values().reduce((sum, each) => sum + bytesOf(each), moreBytes);
    return allBytes <= this.#roomBytes && bytesOf(reading) < this.#roomBytes / this.#readings.size;
  }

  #fetch(reading: Reading, offset: number, maxBytes: number): Stripe {
    const stripe = { offset, maxBytes, sentAtMs: this.#source.runtime.clock.wallMs() };
    this.#fill(stripe, reading).catch(() => end(reading));
    return stripe;
  }

  async #fill(stripe: Stripe, reading: Reading): Promise<void> {
    const { leader } = reading;
    const { offset, maxBytes } = stripe;
    const busy = this.#busy.get(leader.broker) ?? new Set();
    let number = 0;
    while (busy.has(number)) number++;
    this.#busy.set(leader.broker, busy.add(number));

    const options = { readCommitted: true, lane: `stripe-${number}` };
    const sentAtMs = this.#source.runtime.clock.nowMs();
    const { fetched, frame } = await readAlone(this.#source, { ...leader, offset, maxBytes }, options).finally(() =>
      busy.delete(number),
    );
    this.#budget.fetched(fetched.records.length, sentAtMs);
    if (reading.ended || fetched.records.length === 0) return end(reading);
    stripe.answer = { fetched, load: this.#budget.hold([frame], fetched.records.length) };
    if (this.#gathering) return;
    this.#gathering = true;
    this.#source.runtime.clock.after(GATHER_MS, () => {
      this.#gathering = false;
      for (const { wakeup } of this.#readings.values()) wakeup.ring();
    });
  }
}

function end(reading: Reading): void {
  reading.ended = true;
  reading.wakeup.ring();
}

function stripeBytes({ grain }: StripeReader): number {
  return Math.max(LEAST_STRIPE_BYTES, leastFetchBytes(grain));
}
