import { expect, test } from 'vitest';
import { Meter } from './meter.ts';
import { nextPace } from './pace.ts';

/** Feeds a meter for a minute with the sizes of the leader and of the copy on broker 2. */
function after(...moves: ((second: number) => [leaderBytes: number, copyBytes: number])[]) {
  const meter = new Meter();
  for (let second = 0; second <= 60; second++) {
    const readings = moves.map((sizesAt, partition) => {
      const [leaderBytes, bytes] = sizesAt(second);
      return { topic: 't', partition, leader: 1, leaderBytes, copies: [{ broker: 2, bytes }] };
    });
    meter.record(second * 1000, readings);
  }
  return { stalls: meter.stalls(60_000), inflow: meter.inflow({ topic: 't', partition: 0 }) };
}

test('one fetch every 12 s is no stall, nor is waiting behind another move', () => {
  expect(
    after(
      (second) => [1e9, Math.floor(second / 12) * 1e6],
      () => [1e9, 0],
    ).stalls,
  ).toEqual([]);
});

test('a copy that stands still is a stall', () => {
  expect(after(() => [1e9, 5]).stalls).toEqual([['t-0', { cause: 'no-progress', broker: 2 }]]);
});

test('a copy that writes outrun is a stall, with the rate that it needs', () => {
  expect(after((second) => [1e9 + 400 * second, 300 * second]).stalls).toEqual([
    ['t-0', { cause: 'outrun', broker: 2, needed: 400 }],
  ]);
});

test('retention does not count as negative writes', () => {
  expect(after((second) => [1e9 + 400 * second - (second >= 59 ? 1e8 : 0), 0]).inflow).toBe(400);
});

test('the pace halves while new partitions lag, and recovers; those that lagged from the start do not count', () => {
  let pace = nextPace(undefined, ['old']);
  const looks = [['old'], ['old', 'new'], ['new'], ['new'], ['new'], [], [], [], ['old']];
  expect(looks.map((lagging) => (pace = nextPace(pace, lagging)).slowdown)).toEqual([1, 2, 4, 8, 8, 4, 2, 1, 2]);
});
