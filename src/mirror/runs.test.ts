import { expect, test } from 'vitest';
import { leastLost } from './runs.ts';

const run = (offset: number, length: number, target: number) => ({ offset, length, target, origin: 1 });

test.each([
  ['the record at the cut', [run(100, 20, 50)], 110],
  ['the first behind it, where others wrote at the cut', [run(100, 5, 50), run(105, 5, 70)], 105],
  ['none that an earlier cut took and that was copied again', [run(0, 80, 0), run(40, 0, 40), run(45, 30, 40)], 65],
  ['where a truncated source began again', [run(73, 5, 57), run(73, 0, 62), run(73, 19, 62)], 73],
  ['none above the last record', [run(0, 60, 0)], Infinity],
])('of what a cut at 60 took, the least is %s', (_, runs, least) => {
  expect(leastLost(runs, 60)).toBe(least);
});
