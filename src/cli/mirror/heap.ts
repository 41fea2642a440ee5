import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** Each of its two halves. In less, what waits for a broker's answer is promoted, and costs full collections. */
const YOUNG_BYTES = 8 * 2 ** 20;
/** Setting up thousands of partitions would double it twice before the observer gets a turn. */
const START_MS = 2000;

/**
 * On a large machine V8 lets its young generation grow to 128 MB, and its old one to four times what is live, which
 * would take a worker past 250 MB. The young one's limit is fixed at start-up, but its rate of growth is not.
 * A library must leave its host's heap alone.
 */
export function keepHeapSmall(): void {
  let factor = 1;
  setFlagsFromString(`--heap-growing-percent=80 --semi-space-growth-factor=${factor}`);
  const observer = new PerformanceObserver(() => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
    // Its size lags behind its capacity, as pages are taken only when needed.
    const wanted = young && young.space_used_size + young.space_available_size < 0.75 * YOUNG_BYTES ? 2 : 1;
    if (wanted !== factor) setFlagsFromString(`--semi-space-growth-factor=${(factor = wanted)}`);
  });
  setTimeout(() => observer.observe({ entryTypes: ['gc'] }), START_MS).unref();
}
