import { expect, test } from 'vitest';
import { Silence } from './silence.ts';

/** A connection that has carried 1,000 bytes at time 0. */
function proven(): Silence {
  const silence = new Silence();
  expect(silence.departs(10, 1000, 0)).toBe(false);
  return silence;
}

test.each([
  ['is silent when the connection has just carried twice as much', [3, 400, 100], true],
  ['is answered when it is short', [2, 400, 100], false],
  ['is answered when a quota could hold it for long', [3, 600, 100], false],
  ['is answered after a rest', [3, 400, 10_000], false],
] as const)('a train %s', (_, [requests, sizeBytes, atMs], isSilent) => {
  expect(proven().departs(requests, sizeBytes, atMs)).toBe(isSilent);
});

test('trains are answered for a minute after a disturbance', () => {
  const silence = proven();
  silence.disturbed(0);
  const departures = [59_000, 59_900, 60_000].map((atMs) => silence.departs(3, atMs < 59_500 ? 1000 : 100, atMs));
  expect(departures).toEqual([false, false, true]);
});
