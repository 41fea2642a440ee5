import { expect, test } from 'vitest';
import { assignShards } from './assign.ts';
import { SHARDS } from './stored.ts';

test('as workers come and go, each shard has one owner, shares are even, and only the needed shards move', () => {
  let held = new Map<string, number[]>();
  for (const change of ['+a', '+b', '+c', '+d', '+e', '-b', '+f', '-a', '-c', '-d', '-e']) {
    const worker = change.slice(1);
    const before = new Map(held);
    if (change.startsWith('+')) held.set(worker, []);
    else held.delete(worker);
    held = assignShards(held);

    const sizes = [...held.values()].map((shards) => shards.length);
    expect([...held.values()].flat().sort((a, b) => a - b)).toEqual([...Array(SHARDS).keys()]);
    expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
    const moved = [...held].flatMap(([name, shards]) => shards.filter((shard) => !before.get(name)?.includes(shard)));
    expect(moved).toHaveLength((held.get(worker) ?? before.get(worker)).length);
  }
});

test('a shard that two workers believe they hold goes to one', () => {
  const all = [...Array(SHARDS).keys()];
  const shares = assignShards(
    new Map([
      ['woken', all],
      ['successor', all],
    ]),
  );
  expect(new Set([...shares.values()].flat()).size).toBe(SHARDS);
  expect(shares.get('woken')).toHaveLength(SHARDS / 2);
});
