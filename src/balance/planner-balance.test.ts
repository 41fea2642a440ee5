import { describe, expect, test } from 'vitest';
import { addDisks, Dice, GROWN, layoutOf, type Shape } from '../../test/planner/layouts.ts';
import { loads, measure, span } from '../../test/planner/measure.ts';
import { cluster, dealt, GB, listsAfter, notesOf, refusalOf } from '../../test/planner/small-clusters.ts';
import type { Intent } from './intent.ts';
import { afterPlan } from './outcome.ts';
import { isEmptyPlan } from './plan.ts';
import { plan } from './planner.ts';

describe('a cluster that has grown', () => {
  const shapes: [string, Partial<Shape>][] = [
    ['placed at random', {}],
    ['placed by Kafka', { seed: 2, placement: 'kafka' }],
    ['with wildly different sizes', { seed: 3, sigma: [2, 1], topics: 200 }],
    ['with equal sizes and no racks', { seed: 4, sigma: [0, 0], racks: [undefined], topics: 200 }],
    ['with one huge topic', { topics: 1, partitions: [4000, 4000], sigma: [0, 1] }],
    ['with thousands of one-partition topics', { topics: 4000, partitions: [1, 1] }],
  ];

  test.each(shapes)('%s meets every goal within 1.03 times the byte floor', (_, shape) => {
    const snapshot = layoutOf({ ...GROWN, ...shape });
    const planned = plan(snapshot, { kind: 'balance' });
    const figures = measure(snapshot, planned);
    expect(figures.copiedBytes / figures.byteFloor).toBeLessThanOrEqual(1.03);
    expect(planned.floor!.bytes! / figures.byteFloor).toBeCloseTo(1, 2);
    expect(Math.max(figures.bytesOff, figures.countsOff)).toBeLessThanOrEqual(0.05 + 1e-8);
    expect(figures.leaderSpan).toBeLessThanOrEqual(1);
    expect(figures.heaped).toBeLessThanOrEqual(1);
    expect(figures.leadersHeaped).toBeLessThanOrEqual(2);
    expect(isEmptyPlan(plan(afterPlan(snapshot, planned), { kind: 'balance' }))).toBe(true);
  });

  test.each(shapes)('%s is evened by count at exactly the floor', (_, shape) => {
    const snapshot = layoutOf({ ...GROWN, ...shape });
    const planned = plan(snapshot, { kind: 'balance', by: 'replicas' });
    const { copies, countFloor, countSpan, leaderSpan, heaped } = measure(snapshot, planned);
    expect([copies, planned.floor!.replicas]).toEqual([countFloor, countFloor]);
    expect(Math.max(countSpan, leaderSpan, heaped)).toBeLessThanOrEqual(1);
  });
});

describe('balance', () => {
  const balance: Intent = { kind: 'balance' };

  test.each([[undefined], [GB]])('takes 18 replicas of %s bytes from 3 brokers to 5 in 6 copies', (bytes) => {
    const snapshot = cluster('-----', dealt(6, 3, 3), { bytes });
    expect(measure(snapshot, plan(snapshot, balance))).toMatchObject({ copies: 6, countSpan: 1, leaderSpan: 1 });
  });

  test('leaves an even cluster alone, and an empty one', () => {
    expect(isEmptyPlan(plan(cluster('abcabc', dealt(12, 6, 3), { bytes: GB }), balance))).toBe(true);
    expect(isEmptyPlan(plan(cluster('ab', []), balance))).toBe(true);
  });

  test('gives the same plan whatever the order of the snapshot', () => {
    const snapshot = layoutOf({ ...GROWN, topics: 30 });
    const reversed = { brokers: snapshot.brokers.toReversed(), partitions: snapshot.partitions.toReversed() };
    expect(plan(reversed, balance)).toEqual(plan(snapshot, balance));
  });

  test('evens leaders by reordering alone', () => {
    const snapshot = cluster(
      'abc',
      Array.from({ length: 9 }, () => [1, 2, 3]),
    );
    const planned = plan(snapshot, balance);
    expect(measure(snapshot, planned)).toMatchObject({ copies: 0, leaderSpan: 0 });
    expect(planned.changes).toHaveLength(6);
  });

  test("spreads each topic's leaders though the totals are even", () => {
    const snapshot = cluster('abc', dealt(18, 3, 3));
    for (const partition of snapshot.partitions) partition.topic = `led-by-${partition.replicas[0]}`;
    const { leaderSpan, leadersHeaped } = measure(snapshot, plan(snapshot, balance));
    expect([leaderSpan, leadersHeaped <= 1]).toEqual([0, true]);
  });

  test('keeps leaders in one rack, evenly, when asked', () => {
    const snapshot = cluster('abcabc', dealt(12, 6, 3));
    expect(loads(snapshot, plan(snapshot, { ...balance, leadersIn: 'b' })).leaders).toEqual([0, 6, 0, 0, 6, 0]);
    expect(refusalOf(snapshot, { ...balance, leadersIn: 'z' })).toMatch(/UNKNOWN_RACK.*a, b, c/);
  });

  test('evens only the chosen topics, among themselves, internal ones too', () => {
    const snapshot = cluster('---', dealt(12, 1, 1));
    for (const partition of snapshot.partitions.slice(6)) partition.topic = '__consumer_offsets';
    const planned = plan(snapshot, { kind: 'balance', topics: '__.*' });
    expect(loads(snapshot, planned).counts).toEqual([8, 2, 2]);
    expect(refusalOf(snapshot, { kind: 'balance', topics: 'nope' })).toMatch(/NO_SUCH_TOPIC/);
  });

  test('spreads four replicas over two racks as two and two', () => {
    const [after] = listsAfter(cluster('aaabb', [[1, 2, 3, 4]]), balance);
    expect(after!.filter((id) => id > 3).sort((a, b) => a - b)).toEqual([4, 5]);
  });

  test('predicts and explains the skew that racks of 3, 3 and 1 force', () => {
    const snapshot = cluster(
      'aaabbbc',
      Array.from({ length: 30 }, () => [1, 4, 7]),
    );
    expect(loads(snapshot, plan(snapshot, balance)).counts).toEqual([10, 10, 10, 10, 10, 10, 30]);
    expect(notesOf(snapshot, balance)).toMatch(/racks force a skew.*rack c \(1 broker\) holds 3\.00 times/);
  });

  test('never trades a known rack for an unknown one, and takes an override', () => {
    const snapshot = cluster('abc-', dealt(12, 3, 3));
    expect(plan(snapshot, balance).changes).toEqual([]);
    expect(notesOf(snapshot, balance)).toMatch(/No rack is known for broker 4.*--racks 4=RACK/);
    expect(loads(snapshot, plan(snapshot, { ...balance, racks: [{ id: 4, rack: 'a' }] })).counts).toEqual([
      6, 12, 12, 6,
    ]);
  });

  test('warns of a dead replica that stays in a list, and offers to replace it', () => {
    const snapshot = cluster('----', dealt(6, 3, 3));
    snapshot.brokers[2]!.state = 'dead';
    expect(listsAfter(snapshot, balance).every((replicas) => replicas.includes(3) && replicas[0] !== 3)).toBe(true);
    expect(notesOf(snapshot, balance)).toMatch(/Broker 3 is down and stays.*kferry replace 3 NEW/);
  });

  test('counts a move in flight where it is heading, and leaves it alone', () => {
    const snapshot = cluster('--', [[2, 1], [1]]);
    Object.assign(snapshot.partitions[0]!, { adding: [2], removing: [1] });
    expect(plan(snapshot, balance).changes).toEqual([]);
  });

  test('gives each replica of a giant partition a broker to itself, and says so', () => {
    const snapshot = cluster('-----', dealt(60, 5, 1), { bytes: GB });
    snapshot.partitions[0]!.bytes = snapshot.partitions[5]!.bytes = 1000 * GB;
    const lists = listsAfter(snapshot, balance);
    expect(lists[0]).not.toEqual(lists[5]);
    expect(notesOf(snapshot, balance)).toMatch(/t-0.*more than a broker's share/);
  });

  test('gives a disk twice the size twice the share', () => {
    const snapshot = cluster('---', dealt(400, 3, 1), { bytes: GB });
    snapshot.brokers.forEach((broker, i) => (broker.dirs = [{ path: '/d', totalBytes: (i === 2 ? 2000 : 1000) * GB }]));
    expect(loads(snapshot, plan(snapshot, balance)).counts).toEqual([105, 105, 190]);
  });

  test("evens a broker's disks, and names the dir of each new replica", () => {
    const snapshot = cluster('--', dealt(200, 1, 1), { bytes: GB, dirs: ['/a'] });
    for (const broker of snapshot.brokers) broker.dirs = ['/a', '/b'].map((path) => ({ path, totalBytes: 1000 * GB }));
    const after = afterPlan(snapshot, plan(snapshot, balance));
    const byDisk = Map.groupBy(after.partitions, ({ replicas, dirs }) => `${replicas[0]}${dirs![0]}`);
    expect(new Set(byDisk.keys())).toEqual(new Set(['1/a', '1/b', '2/a', '2/b']));
    expect(span([...byDisk.values()].map(({ length }) => length))).toBeLessThanOrEqual(10);
    expect(isEmptyPlan(plan(after, balance))).toBe(true);
  });

  test('stops short, and says why, before a disk passes 85%', () => {
    const snapshot = cluster('--', dealt(40, 1, 1), { bytes: GB });
    for (const broker of snapshot.brokers) broker.dirs = [{ path: '/d', totalBytes: 100 * GB, usedBytes: 80 * GB }];
    expect(loads(snapshot, plan(snapshot, balance)).counts).toEqual([35, 5]);
    expect(notesOf(snapshot, balance)).toMatch(/No more fits under 85%/);
  });

  test('elects a preferred replica that is in sync and not leading', () => {
    const snapshot = cluster(
      'ab',
      [
        [1, 2],
        [2, 1],
      ],
      { leader: 1, isr: [1, 2] },
    );
    expect(plan(snapshot, balance)).toMatchObject({ changes: [], elections: [{ topic: 't', partition: 1 }] });
  });
});

test('unequal disks end within the tolerance of their shares', () => {
  const snapshot = layoutOf({ ...GROWN, racks: [undefined], old: 12, added: 3, topics: 100 });
  addDisks(snapshot, new Dice(1), 10);
  const { bytes } = loads(snapshot, plan(snapshot, { kind: 'balance' }));
  const sizes = snapshot.brokers.map(({ dirs }) => dirs!.reduce((sum, { totalBytes }) => sum + totalBytes!, 0));
  const level = bytes.reduce((a, b) => a + b) / sizes.reduce((a, b) => a + b);
  for (const [i, load] of bytes.entries())
    expect(Math.abs(load / (level * sizes[i]!) - 1)).toBeLessThanOrEqual(0.05 + 1e-8);
});
