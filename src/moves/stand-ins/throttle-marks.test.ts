import { expect, test } from 'vitest';
import { DIR_RATE, FOLLOWER_LIST, FOLLOWER_RATE, LEADER_LIST, LEADER_RATE, type Wanted } from '../throttles.ts';
import { cutsTo, setAnew, setForPlan, throttledAmong } from './throttle-marks.ts';

const lists = (leader: string | null, follower: string | null) => ({
  [LEADER_LIST]: leader,
  [FOLLOWER_LIST]: follower,
});
const rates = (rate: string | null) => ({ [LEADER_RATE]: rate, [FOLLOWER_RATE]: rate });
const settings = (...entries: [string | number, Record<string, string | null>][]): Wanted => new Map(entries);
const targets = [{ topic: 't', partition: 0, replicas: [3, 2] }];

test.for([
  ['0:1,0:2', '0:3', ['t', 1, 2, 3]],
  ['0:2,0:3', '', ['t', 2, 3]],
  ['*', '*', []],
  ['0:1,0:2', null, []],
  ['0:1,0:2', '0:4', []],
  ['0:2,0:3', '0:2,0:3', []],
  ['1:1,1:2', '1:3', []],
] as const)('the lists %s and %s mark %j as set for the plan', ([leader, follower, marked]) => {
  expect([...setForPlan(targets, settings(['t', lists(leader, follower)])).keys()]).toEqual(marked);
});

test('a throttle is cut down to the moves that it still slows', () => {
  const found = settings(
    ['t', lists('0:1,1:2', '0:3,1:4')],
    [1, rates('9')],
    [2, { ...rates('9'), [DIR_RATE]: '5' }],
    [3, { [DIR_RATE]: '5' }],
  );
  const moves = throttledAmong(
    [
      { topic: 't', partition: 1, replicas: [4, 2], adding: [4], removing: [2] },
      { topic: 'free', partition: 0, replicas: [3, 1], adding: [3], removing: [1] },
    ],
    found,
  );
  expect(cutsTo(found, { moves, shifting: new Set([3]) })).toEqual(
    settings(['t', lists('1:2', '1:4')], [1, rates(null)], [2, { [DIR_RATE]: null }]),
  );
});

test("a changed rate is the move's while our lists stand, and the operator's once they are gone", () => {
  const ours = settings(['t', lists('0:1', '0:2')], [1, rates('9')], [2, rates('9')], [3, rates('9')]);
  const brokers = settings([1, rates('50')], [2, rates('9')], [3, rates(null)]);
  expect(setAnew(ours, settings(['t', lists('0:1', '0:2')], ...brokers))).toEqual([]);
  expect(setAnew(ours, settings(['t', lists(null, null)], ...brokers))).toEqual([1]);
  expect(setAnew(ours, settings(['t', lists('4:1', null)], ...brokers))).toEqual(['t', 1]);
  expect(setAnew(ours, settings(['t', lists('*', '*')], ...brokers))).toEqual(['t', 1]);
});
