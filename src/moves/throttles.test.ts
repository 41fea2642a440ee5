import { expect, test } from 'vitest';
import { leftoversIn } from './leftovers.ts';
import {
  DIR_RATE,
  FOLLOWER_LIST,
  FOLLOWER_RATE,
  LEADER_LIST,
  LEADER_RATE,
  overlaid,
  throttlesFor,
  type Wanted,
} from './throttles.ts';

const move = { topic: '__proto__', partition: 4, from: [1, 2], to: [3, 2], leader: 1 };

test('only what copies is listed', () => {
  const wanted = throttlesFor([move, { topic: 'reordered', partition: 0, from: [7, 8], to: [8, 7] }], { rate: 100 });
  expect([...wanted.keys()]).toEqual(['__proto__', 1, 2, 3]);
  expect(wanted.get('__proto__')).toEqual({ [LEADER_LIST]: '4:1,4:2', [FOLLOWER_LIST]: '4:3' });
  expect(wanted.get(2)).toEqual({ [LEADER_RATE]: '100', [FOLLOWER_RATE]: '100' });
});

test('writes come on top of the rate, once for each follower that fetches them', () => {
  const wanted = throttlesFor([{ ...move, inflow: 1000 }], { rate: 100 });
  expect(Number(wanted.get(1)?.[LEADER_RATE]) - 100).toBeGreaterThanOrEqual(2000);
  expect(Number(wanted.get(3)?.[FOLLOWER_RATE]) - 100).toBeGreaterThanOrEqual(1000);
  expect(Number(wanted.get(1)?.[LEADER_RATE])).toBeLessThan(2400);
  expect(throttlesFor([{ ...move, inflow: 1 }], { rate: 1000 }).get(1)?.[LEADER_RATE]).toBe('1000');
});

test('a move between disks sets only that rate', () => {
  const shifted = { ...move, to: move.from, shifting: [2] };
  expect(throttlesFor([shifted], { rate: 1, dirRate: 50 })).toEqual(new Map([[2, { [DIR_RATE]: '50' }]]));
});

test("the operator's list entries stay under ours, and come back as they were written", () => {
  const original = { [LEADER_LIST]: '0:1, 4:1', [FOLLOWER_LIST]: '*', [LEADER_RATE]: null };
  const ours = { [LEADER_LIST]: '4:1,4:2', [FOLLOWER_LIST]: '4:3', [LEADER_RATE]: '5' };
  expect(overlaid(original, ours)).toEqual({ [LEADER_LIST]: '0:1,4:1,4:2', [FOLLOWER_LIST]: '*', [LEADER_RATE]: '5' });
  expect(overlaid(original)).toEqual(original);
});

test('a list too long for Kafka to store becomes a wildcard', () => {
  const list = Array.from({ length: 6000 }, (_, partition) => `${partition}:100`).join();
  expect(overlaid({ [LEADER_LIST]: null }, { [LEADER_LIST]: list })).toEqual({ [LEADER_LIST]: '*' });
});

test('a throttle is left over where no move needs it', () => {
  const settings: Wanted = new Map();
  settings
    .set('t', { [LEADER_LIST]: '0:1,1:1', [FOLLOWER_LIST]: '*' })
    .set('idle', { [LEADER_LIST]: '*', [FOLLOWER_LIST]: '' });
  settings.set(1, { [LEADER_RATE]: '5' }).set(9, { [LEADER_RATE]: '5' });
  expect(leftoversIn(settings, [{ topic: 't', partition: 1, replicas: [2, 1], adding: [2], removing: [1] }])).toEqual([
    { resource: 't', key: LEADER_LIST, value: '0:1,1:1', needed: '1:1' },
    { resource: 'idle', key: LEADER_LIST, value: '*' },
    { resource: 9, key: LEADER_RATE, value: '5' },
  ]);
});
