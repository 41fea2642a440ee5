import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** Both halves. In less, what waits for a broker's answer is promoted, and costs full collections. */
const YOUNG_BYTES = 16 * 2 ** 20;

/**
 * On a large machine V8 lets its young generation grow to 128 MB, and its old one to four times what is live, which
 * would take a worker past 250 MB. The young one's limit is fixed at start-up, but its rate of growth is not.
 * A library must leave its host's heap alone.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=80');
  let factor: number | undefined;
  new PerformanceObserver(() => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
    const wanted = young && young.space_size < 0.75 * YOUNG_BYTES ? 2 : 1;
    if (wanted !== factor) setFlagsFromString(`--semi-space-growth-factor=${(factor = wanted)}`);
  }).observe({ entryTypes: ['gc'] });
}
