import { expect, test } from 'vitest';
import { awkwardLayout, Dice, layoutOf } from '../../test/planner/layouts.ts';
import { brokenRules, changed, isBadlySpread, measure, targetOf } from '../../test/planner/measure.ts';
import { fewestBytes, fewestCopies } from '../../test/planner/oracle.ts';
import { KferryError } from '../model/errors.ts';
import { emptiedBy, type Intent } from './intent.ts';
import { afterPlan } from './outcome.ts';
import { isEmptyPlan, type Plan } from './plan.ts';
import { plan } from './planner.ts';
import type { Snapshot } from './snapshot.ts';

const seeds = (count: number) => Array.from({ length: count }, (_, seed) => seed);

function planUnlessRefused(snapshot: Snapshot, intent: Intent): Plan | undefined {
  try {
    return plan(snapshot, intent);
  } catch (error) {
    if (error instanceof KferryError && error.kind === 'refused') return undefined;
    throw error;
  }
}

/** A plan that a full disk held back may go further once it has freed space. */
function isRoomy({ brokers, partitions }: Snapshot): boolean {
  const all = partitions.reduce((sum, { bytes = 0 }) => sum + bytes, 0);
  return brokers.every(({ dirs = [] }) =>
    dirs.every(({ totalBytes, usedBytes }) => usedBytes! + all < totalBytes! * 0.85),
  );
}

const intents: [string, (snapshot: Snapshot, dice: Dice) => Intent][] = [
  ['balance', () => ({ kind: 'balance' })],
  ['balance by replicas', () => ({ kind: 'balance', by: 'replicas' })],
  ['drain', ({ brokers }, dice) => ({ kind: 'drain', brokers: [dice.pick(brokers).id] })],
  ['replace', ({ brokers }) => ({ kind: 'replace', from: 1, to: brokers.at(-1)!.id })],
  ['replicas', (_, dice) => ({ kind: 'replicas', topics: '.*', count: dice.between(1, 4) })],
  ['partitions', () => ({ kind: 'partitions', topics: '.*', count: 31 })],
];

test.each(intents)('%s holds the hard rules on awkward layouts, and leaves a second plan nothing', (_, intentFor) => {
  let planned = 0;
  for (const seed of seeds(150)) {
    const snapshot = awkwardLayout(seed);
    const intent = intentFor(snapshot, new Dice(seed));
    const first = planUnlessRefused(snapshot, intent);
    if (!first) continue;
    planned++;
    const after = afterPlan(snapshot, first);
    const leaving = emptiedBy(intent);
    expect(brokenRules(snapshot, first, leaving), `seed ${seed}`).toEqual([]);
    for (const { replicas } of first.additions) expect(isBadlySpread(snapshot, replicas), `seed ${seed}`).toBe(false);
    for (const { before, gained } of leaving.length > 0 ? changed(snapshot, first) : []) {
      expect(gained, `seed ${seed}`).toHaveLength(before.replicas.filter((id) => leaving.includes(id)).length);
    }
    if (intent.kind === 'balance' && snapshot.brokers.every(({ state }) => state === 'live')) {
      const crowded = after.partitions.filter(
        (partition) => !partition.adding && isBadlySpread(snapshot, targetOf(partition)),
      );
      expect(crowded, `seed ${seed}`).toEqual([]);
    }
    const second = isRoomy(snapshot) ? planUnlessRefused(after, intent) : undefined;
    expect(!second || isEmptyPlan(second), `seed ${seed}`).toBe(true);
  }
  expect(planned).toBeGreaterThan(50);
});

test('the judge of the hard rules sees each broken', () => {
  const snapshot: Snapshot = {
    brokers: [
      { id: 1, rack: 'a', state: 'live' },
      { id: 2, rack: 'b', state: 'live' },
      { id: 3, rack: 'a', state: 'live' },
      { id: 4, rack: 'b', state: 'fenced' },
      { id: 5, rack: 'b', state: 'live', dirs: [{ path: '/d', totalBytes: 100, usedBytes: 80 }] },
    ],
    partitions: [{ topic: 't', partition: 0, replicas: [1, 2], bytes: 10 }],
  };
  const broken = (replicas: number[]) =>
    brokenRules(snapshot, { changes: [{ topic: 't', partition: 0, replicas }], additions: [], elections: [] }).join();
  expect([[1], [1, 3], [1, 4], [1, 5]].map(broken)).toEqual([
    't-0 has the wrong replica count',
    't-0 is newly badly spread',
    't-0 goes to a closed broker',
    '5:/d has no room',
  ]);
});

function smallLayout(seed: number, mostPartitions: number): Snapshot {
  const dice = new Dice(seed);
  return layoutOf({
    seed,
    old: dice.between(3, 6),
    added: dice.between(0, 3),
    racks: dice.pick([[undefined], ['a', 'b'], ['a', 'b', 'c'], ['a', 'b', 'c', 'a']]),
    topics: dice.between(1, 5),
    partitions: [1, mostPartitions],
    factors: dice.pick([[1], [2], [3], [1, 2, 3]]),
    sigma: dice.pick([
      [0.3, 0.3],
      [1, 0.3],
      [0, 1],
    ]),
    placement: dice.pick(['spread', 'careless', 'lopsided'] as const),
  });
}

test('counts end within 1 wherever an exact solver gets them there, with as few copies', () => {
  let solved = 0;
  for (const seed of seeds(100)) {
    const snapshot = smallLayout(seed, 10);
    const best = fewestCopies(snapshot);
    if (best === undefined) continue;
    solved++;
    const { copies, countSpan } = measure(snapshot, plan(snapshot, { kind: 'balance', by: 'replicas' }));
    expect([copies, countSpan <= 1], `seed ${seed}`).toEqual([best, true]);
  }
  expect(solved).toBeGreaterThan(70);
});

test('by bytes, tiny clusters reach the goal where an exact solver does, for little more', () => {
  const ratios = seeds(25).flatMap((seed) => {
    const snapshot = smallLayout(seed, 5);
    const best = fewestBytes(snapshot);
    if (!best) return [];
    const planned = plan(snapshot, { kind: 'balance' });
    expect(planned.notes!.join(), `seed ${seed}`).not.toMatch(/Still off/);
    return measure(snapshot, planned).copiedBytes / best;
  });
  expect(ratios.length).toBeGreaterThan(8);
  expect(ratios.reduce((a, b) => a + b) / ratios.length).toBeLessThan(1.05);
});
