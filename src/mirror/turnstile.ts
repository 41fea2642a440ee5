import type { Clock } from '../model/clock.ts';

const MOST_AT_ONCE = 250;
/** After this a place is given up, so that work which waits for a frozen broker holds up no other. */
const PLACE_MS = 250;

/** Spreads out work that all partitions begin at one moment, so that thousands do not hold its memory together. */
export class Turnstile {
  readonly #clock: Clock;
  /** Oldest first. */
  readonly #waiting = new Set<() => void>();
  #inside = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async pass<T>(work: () => Promise<T>): Promise<T> {
    if (this.#inside < MOST_AT_ONCE) this.#inside++;
    else await new Promise<void>((resolve) => this.#waiting.add(resolve));
    let hasPlace = true;
    const leave = () => {
      if (hasPlace) this.#admitNext();
      hasPlace = false;
    };
    const cancel = this.#clock.after(PLACE_MS, leave);
    try {
      return await work();
    } finally {
      cancel();
      leave();
    }
  }

  #admitNext(): void {
    const [next] = this.#waiting;
    if (next) {
      this.#waiting.delete(next);
      next();
    } else {
      this.#inside--;
    }
  }
}
