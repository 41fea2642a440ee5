import type { Clock } from './clock.ts';

/** Lets one loop sleep until there is something to look at. */
export class Wakeup {
  #wake: (() => void) | undefined;

  /** Does nothing while the loop is busy, so the loop must look before it waits. */
  ring(): void {
    this.#wake?.();
    this.#wake = undefined;
  }

  wait(clock: Clock, atMostMs: number): Promise<void> {
    return new Promise((resolve) => {
      const cancel = clock.after(atMostMs, () => this.ring());
      this.#wake = () => {
        cancel();
        resolve();
      };
    });
  }
}
