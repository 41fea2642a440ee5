import type { Clock } from '../model/clock.ts';

/** A value that is read only when it is asked for, once for all who ask, and at most so often. */
export class OnDemand<T> {
  readonly #clock: Clock;
  readonly #freshMs: number;
  readonly #read: () => Promise<T>;
  #value: T | undefined;
  #readAtMs = -Infinity;
  #reading: { done: Promise<void>; sinceMs: number } | undefined;

  constructor(clock: Clock, freshMs: number, read: () => Promise<T>) {
    this.#clock = clock;
    this.#freshMs = freshMs;
    this.#read = read;
  }

  /** A reading that takes longer than `patienceMs` goes on, and meanwhile the last value stands. */
  async get(patienceMs: number): Promise<T | undefined> {
    const nowMs = this.#clock.nowMs();
    if (nowMs - this.#readAtMs < this.#freshMs) return this.#value;
    const { done, sinceMs } = (this.#reading ??= { done: this.#refresh(), sinceMs: nowMs });
    const late = Promise.withResolvers<void>();
    const cancel = this.#clock.after(Math.max(0, sinceMs + patienceMs - nowMs), late.resolve);
    await Promise.race([done, late.promise]).finally(cancel);
    return this.#value;
  }

  async #refresh(): Promise<void> {
    this.#value = await this.#read().finally(() => (this.#reading = undefined));
    this.#readAtMs = this.#clock.nowMs();
  }
}
