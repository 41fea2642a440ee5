export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, value));
}

/** The least number from 0 to `top` that is enough, or `top`. */
export function bisect(top: number, isEnough: (value: number) => boolean): number {
  let [low, high] = [0, top];
  for (let step = 0; step < 64; step++) {
    const middle = (low + high) / 2;
    if (isEnough(middle)) high = middle;
    else low = middle;
  }
  return high;
}

/** The first of the items with the least score. */
export function leastBy<T>(items: Iterable<T>, scoreOf: (item: T) => number): T | undefined {
  let best: T | undefined;
  let least = Infinity;
  for (const item of items) {
    const score = scoreOf(item);
    if (best === undefined || score < least) [best, least] = [item, score];
  }
  return best;
}

/** The first index below `length` from which on the test holds, or `length`. */
export function firstWhere(length: number, holds: (index: number) => boolean): number {
  let low = 0;
  for (let high = length; low < high;) {
    const middle = (low + high) >> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
