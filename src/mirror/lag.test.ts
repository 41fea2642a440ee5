import { expect, test } from 'vitest';
import { Lag } from './lag.ts';

const ends = (lastStableOffset: number, highWatermark = lastStableOffset) => ({ lastStableOffset, highWatermark });

test('an idle partition is complete as of the last fetch, and no later', () => {
  const lag = new Lag(0);
  lag.heard(ends(5), 1000);
  lag.check(5, 9000);
  lag.check(5, undefined);
  expect(lag.completeAtMs).toBe(9000);
});

test('a partition that never quite catches up is complete as of the newest end that it has passed', () => {
  const lag = new Lag(0);
  for (const [atMs, end, copied] of [
    [1000, 100, 0],
    [2000, 200, 90],
    [3000, 300, 210],
  ]) {
    lag.heard(ends(end), atMs);
    lag.check(copied);
  }
  expect(lag.completeAtMs).toBe(2000);
});

test('lag rises behind an open transaction', () => {
  const lag = new Lag(0);
  lag.heard(ends(5, 6), 1000);
  lag.heard(ends(5, 9), 8000);
  lag.check(5, 9000);
  expect(lag.completeAtMs).toBe(1000);
});
