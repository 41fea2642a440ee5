import { expect, test } from 'vitest';
import { parseDurationMs, parsePercent, parseRate } from './units.ts';

test('quantities are read with their units', () => {
  expect([parseRate('10MiB'), parseRate('1.5 GB'), parseRate('4kb')]).toEqual([10 * 2 ** 20, 1.5e9, 4000]);
  expect([parseRate('100MiB/s'), parseRate('2MB')]).toEqual([100 * 2 ** 20, 2e6]);
  expect([parseDurationMs('30s'), parseDurationMs('2h'), parsePercent('5%')]).toEqual([30_000, 7_200_000, 0.05]);
});

test.each(['100', '', '-1MB/s', '0MB/s', '1,5MB/s', '100Mb/s', '1MB/h'])('the rate "%s" is refused', (text) => {
  expect(() => parseRate(text)).toThrow(/is not a rate/);
});
