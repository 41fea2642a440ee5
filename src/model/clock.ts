import { onAbort } from './abort.ts';

/** Time is passed in, so that the simulator can run production code on a fake clock. */
export interface Clock {
  /** Monotonic milliseconds, for deadlines and leases. */
  nowMs(): number;
  /** Milliseconds since 1970. It can jump, so nothing safe depends on it alone. */
  wallMs(): number;
  /** Calls back once after the delay, and returns the way to cancel that. */
  after(delayMs: number, callback: () => void): () => void;
}

/** Node fires a longer timer at once, and prints a warning for that and for a negative one. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  nowMs: () => performance.now(),
  wallMs: () => Date.now(),
  after(delayMs, callback) {
    const timer = setTimeout(callback, Math.max(0, Math.min(delayMs, LONGEST_TIMER_MS)));
    return () => clearTimeout(timer);
  },
};

/** Rejects with the signal's reason when it aborts. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const cancel = clock.after(delayMs, () => {
      stopListening();
      resolve();
    });
    const stopListening = onAbort(signal, () => {
      cancel();
      reject(signal?.reason);
    });
  });
}

/** The wait before retry number `attempt`, counted from 0: doubling from 25 ms, with jitter. */
export function backoffMs(attempt: number, random: () => number, ceilingMs = 2000): number {
  return Math.min(ceilingMs, 25 * 2 ** attempt) * (0.5 + random() / 2);
}
