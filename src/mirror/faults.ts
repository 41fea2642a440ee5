import type { Runtime } from '../kafka/channel.ts';
import { backoffMs, type Clock, sleep } from '../model/clock.ts';
import { KferryError, messageOf } from '../model/errors.ts';
import type { Log } from '../model/log.ts';
import { formatDuration } from '../model/units.ts';

/** An election is over sooner than this, and is not worth a line. */
const NOTICE_AFTER_MS = 3000;
/** Longer than the slowest retry, a request's timeout. */
const OVER_AFTER_MS = 35_000;

interface Fault {
  error: unknown;
  firstMs: number;
  lastMs: number;
  logged: boolean;
}

/** Passing faults are retried for ever. This logs each once, when it has lasted, and once more when it is over. */
export class Faults {
  readonly #clock: Clock;
  readonly #random: () => number;
  readonly #log: Log;
  readonly #open = new Map<string, Fault>();

  constructor({ clock, random }: Runtime, log: Log) {
    this.#clock = clock;
    this.#random = random;
    this.#log = log;
  }

  /** Runs a step again and again until the signal aborts, backing off while it fails. */
  async repeat(activity: string, signal: AbortSignal, step: () => Promise<void>, ceilingMs?: number): Promise<void> {
    for (let attempt = 0; !signal.aborted;) {
      try {
        await step();
        attempt = 0;
      } catch (error) {
        if (signal.aborted) return;
        this.failed(activity, error);
        await sleep(this.#clock, backoffMs(attempt++, this.#random, ceilingMs), signal).catch(() => {});
      }
    }
  }

  /** `activity` is what fails, such as "reading the source". */
  failed(activity: string, error: unknown): void {
    const nowMs = this.#clock.nowMs();
    const fault = this.#open.getOrInsertComputed(activity, () => ({
      error,
      firstMs: nowMs,
      lastMs: nowMs,
      logged: false,
    }));
    Object.assign(fault, { error, lastMs: nowMs });
    const expected = error instanceof KferryError;
    this.#log.debug(`Retrying ${activity}: ${error instanceof Error && !expected ? error.stack : messageOf(error)}`);
    if (fault.logged || (expected && nowMs - fault.firstMs < NOTICE_AFTER_MS)) return;
    fault.logged = true;
    const remedy = expected ? ` ${error.remedy}` : '';
    this.#log.warn(`Trouble ${activity}; retrying. ${messageOf(error)}${remedy}`, {
      code: expected ? error.code : 'BUG',
    });
  }

  /** The oldest fault that has lasted. Call it now and then: it also ends those that have not come back. */
  review(): { error: unknown; forMs: number } | undefined {
    const nowMs = this.#clock.nowMs();
    for (const [activity, { firstMs, lastMs, logged }] of this.#open) {
      if (nowMs - lastMs < OVER_AFTER_MS) continue;
      this.#open.delete(activity);
      if (logged) this.#log.info(`The trouble ${activity} is over. It lasted ${formatDuration(lastMs - firstMs)}.`);
    }
    const oldest = [...this.#open.values()].find((fault) => fault.logged);
    return oldest && { error: oldest.error, forMs: oldest.lastMs - oldest.firstMs };
  }
}
