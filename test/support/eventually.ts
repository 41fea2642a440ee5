import { setTimeout as delay } from 'node:timers/promises';

/**
 * Repeats a check until it neither throws nor returns false, and gives what it returned.
 * At the deadline it throws the check's last error.
 */
export async function eventually<T>(check: () => T | Promise<T>, { timeoutMs = 60_000, everyMs = 100 } = {}) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    try {
      const result = await check();
      if (result === false) throw new Error(`Still false after ${timeoutMs} ms: ${check.toString()}`);
      return result as Exclude<T, false>;
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    await delay(everyMs);
  }
}
