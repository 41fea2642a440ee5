import { describe, expect, test } from 'vitest';
import { addDisks, Dice, GROWN, layoutOf, type Shape } from '../../test/planner/layouts.ts';
import { changed, loads, measure, span } from '../../test/planner/measure.ts';
import type { KferryError } from '../model/errors.ts';
import type { Intent } from './intent.ts';
import { afterPlan, outcomeOf } from './outcome.ts';
import { isEmptyPlan } from './plan.ts';
import { plan } from './planner.ts';
import type { Broker, Partition, Snapshot } from './snapshot.ts';

const GB = 1e9;

/** `racks` has a letter for each broker from 1 up, or `-` for no rack. Each list is a partition of topic `t`. */
function cluster(racks: string, lists: number[][], each: Partial<Partition> = {}): Snapshot {
  return {
    brokers: racks
      .split('')
      .map((rack, i): Broker => ({ id: i + 1, rack: rack === '-' ? undefined : rack, state: 'live' })),
    partitions: lists.map((replicas, partition) => ({ topic: 't', partition, replicas, ...each })),
  };
}
const dealt = (count: number, brokers: number, factor: number) =>
  Array.from({ length: count }, (_, p) => Array.from({ length: factor }, (_, i) => ((p + i) % brokers) + 1));
const listsAfter = (snapshot: Snapshot, intent: Intent) =>
  afterPlan(snapshot, plan(snapshot, intent)).partitions.map(({ replicas }) => replicas);
const notesOf = (snapshot: Snapshot, intent: Intent) => plan(snapshot, intent).notes!.join('\n');

function refusalOf(snapshot: Snapshot, intent: Intent): string {
  try {
    plan(snapshot, intent);
  } catch (error) {
    const { kind, code, message, remedy } = error as KferryError;
    expect(kind).toBe('refused');
    return `${code}: ${message} ${remedy}`;
  }
  throw new Error('The plan was not refused.');
}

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

describe('drain', () => {
  test('copies only what the brokers hold, and leaves the rest even', () => {
    const snapshot = layoutOf({ ...GROWN, old: 12, added: 0, topics: 100, placement: 'kafka' });
    const planned = plan(snapshot, { kind: 'drain', brokers: [1, 2, 3] });
    const { counts } = loads(snapshot);
    const figures = measure(snapshot, planned, [1, 2, 3]);
    expect(figures.copies).toBe(counts[0]! + counts[1]! + counts[2]!);
    expect(loads(snapshot, planned).counts.slice(0, 3)).toEqual([0, 0, 0]);
    expect(Math.max(figures.bytesOff, figures.countsOff)).toBeLessThanOrEqual(0.05);
    expect(Math.max(figures.leaderSpan, figures.heaped)).toBeLessThanOrEqual(1);
  });

  test('reports a bad spread and does not copy to mend it', () => {
    const snapshot = cluster('aabb', [
      [1, 2],
      [3, 1],
    ]);
    expect(listsAfter(snapshot, { kind: 'drain', brokers: [3] }).map((ids) => ids.toSorted((a, b) => a - b))).toEqual([
      [1, 2],
      [1, 4],
    ]);
    expect(notesOf(snapshot, { kind: 'drain', brokers: [3] })).toMatch(/not spread.*t-0.*kferry balance/);
  });

  test('says when a partition must lose a rack', () => {
    expect(notesOf(cluster('abca', [[1, 2, 3]]), { kind: 'drain', brokers: [3] })).toMatch(
      /t-0\) will span fewer racks/,
    );
  });

  test('never lowers the replica count for want of brokers', () => {
    expect(refusalOf(cluster('abc', dealt(3, 3, 3)), { kind: 'drain', brokers: [3] })).toMatch(
      /TOO_FEW_BROKERS: t-\d needs 3 replicas.*only 2 brokers.*kferry replicas/,
    );
  });

  test('names the disk that has no room, even when another rack has some', () => {
    const snapshot = cluster('abab', [[1, 2]], { bytes: 10 * GB });
    snapshot.brokers[2]!.dirs = [{ path: '/d', totalBytes: 100 * GB, usedBytes: 80 * GB }];
    expect(refusalOf(snapshot, { kind: 'drain', brokers: [1] })).toMatch(/DISK_FULL: t-0.*past 85% on broker 3/);
    expect(listsAfter(snapshot, { kind: 'drain', brokers: [1], diskLimit: 0.95 })).toEqual([[3, 2]]);
  });

  test('saves what it can from a dead broker, then refuses what has no other copy', () => {
    const snapshot = cluster('---', [[1, 2], [1]]);
    snapshot.brokers[0]!.state = 'dead';
    const planned = plan(snapshot, { kind: 'drain', brokers: [1] });
    expect(changed(snapshot, planned).map(({ name }) => name)).toEqual(['t-0']);
    expect(refusalOf(afterPlan(snapshot, planned), { kind: 'drain', brokers: [1] })).toMatch(
      /t-1.*no leader to copy from/,
    );
  });

  test('empties a cordoned broker, but cannot change a partition that stays on another', () => {
    const snapshot = cluster('----', [[1, 2]]);
    snapshot.brokers[0]!.state = 'cordoned';
    expect(listsAfter(snapshot, { kind: 'drain', brokers: [1] })[0]).not.toContain(1);
    expect(refusalOf(snapshot, { kind: 'drain', brokers: [2] })).toMatch(/cordoned/);
  });
});

describe('replace', () => {
  test('puts the new broker in the place of a dead one whose rack is unknown', () => {
    const snapshot = cluster('ab-c', dealt(3, 3, 3));
    snapshot.brokers[2]!.state = 'dead';
    expect(listsAfter(snapshot, { kind: 'replace', from: 3, to: 4 })).toEqual([
      [1, 2, 4],
      [2, 4, 1],
      [4, 1, 2],
    ]);
  });

  test('refuses a broker that is in the wrong rack, a replica already, down or unknown', () => {
    const snapshot = cluster('abcacc', dealt(3, 3, 3));
    snapshot.brokers[5]!.state = 'fenced';
    const codes = [4, 2, 6, 9].map((to) => refusalOf(snapshot, { kind: 'replace', from: 3, to }).split(':')[0]);
    expect(codes).toEqual(['RACK_SPREAD', 'ALREADY_A_REPLICA', 'BROKER_CLOSED', 'UNKNOWN_BROKER']);
  });
});

describe('replicas', () => {
  const to = (count: number): Intent => ({ kind: 'replicas', topics: 't', count });

  test('raises the count by copying only the new replicas, evenly, and keeps the leaders', () => {
    const snapshot = cluster('abcabc', dealt(12, 6, 1));
    const planned = plan(snapshot, to(3));
    expect(measure(snapshot, planned)).toMatchObject({ copies: 24, countSpan: 0 });
    expect(planned.changes.map(({ replicas }) => replicas[0])).toEqual(dealt(12, 6, 1).flat());
    expect(refusalOf(snapshot, to(7))).toMatch(/TOO_FEW_BROKERS.*at most 6/);
  });

  test('lowers it evenly with no copy', () => {
    const snapshot = cluster('abcabc', dealt(30, 6, 3));
    const { copies, countSpan } = measure(snapshot, plan(snapshot, to(2)));
    expect([copies, countSpan <= 1]).toEqual([0, true]);
  });

  test('drops the replica that shares a rack, or the one that is out of sync', () => {
    expect(listsAfter(cluster('aab', [[1, 2, 3]]), to(2))).toEqual([[1, 3]]);
    expect(listsAfter(cluster('abc', [[1, 2, 3]], { isr: [2, 3], leader: 2 }), to(2))).toEqual([[2, 3]]);
  });

  test('copies when the replicas in sync share a rack, and waits if only the lagging one could help', () => {
    expect(listsAfter(cluster('aabb', [[1, 2, 3]], { isr: [1, 2] }), to(2))[0]).toContain(4);
    expect(refusalOf(cluster('aab', [[1, 2, 3]], { isr: [1, 2] }), to(2))).toMatch(/OUT_OF_SYNC.*broker 3/);
  });

  test('refuses to go below min.insync.replicas, but raises a topic that is there', () => {
    const snapshot = { ...cluster('abc', [[1, 2, 3]]), topics: [{ name: 't', minIsr: 2 }] };
    expect(refusalOf(snapshot, to(1))).toMatch(/BELOW_MIN_ISR.*t \(2\)/);
    expect(listsAfter({ ...snapshot, ...cluster('abc', [[1]]) }, to(3))[0]).toHaveLength(3);
  });
});

describe('partitions', () => {
  const to = (count: number): Intent => ({ kind: 'partitions', topics: '.*', count });

  test('places new partitions so that the topic is even, and warns of keys', () => {
    const snapshot = cluster('abcabc', dealt(3, 3, 3));
    const planned = plan(snapshot, to(12));
    expect(planned.additions.map(({ partition }) => partition)).toEqual([3, 4, 5, 6, 7, 8, 9, 10, 11]);
    expect(loads(snapshot, planned)).toMatchObject({ counts: [6, 6, 6, 6, 6, 6], leaders: [2, 2, 2, 2, 2, 2] });
    expect([planned.changes, planned.notes![0]]).toEqual([
      [],
      expect.stringMatching(/Keys of t will change partition/),
    ]);
  });

  test('refuses internal topics, topics in mid-move, fewer partitions and absurdly many', () => {
    expect(refusalOf(cluster('ab', [[1]], { topic: '__consumer_offsets' }), to(2))).toMatch(/INTERNAL_TOPIC/);
    expect(refusalOf(cluster('ab', [[2, 1]], { adding: [2], removing: [1] }), to(2))).toMatch(/TOPIC_MOVING/);
    expect(refusalOf(cluster('ab', [[1], [2]]), to(1))).toMatch(/CANNOT_SHRINK/);
    expect(refusalOf(cluster('ab', [[1]]), to(2e9))).toMatch(/TOO_MANY_PARTITIONS/);
  });
});

describe('elect', () => {
  test('elects where it can, for all or for one partition, and explains where it cannot', () => {
    const snapshot = cluster('abc', dealt(3, 3, 3), { leader: 1, isr: [1, 2] });
    expect(plan(snapshot, { kind: 'elect' }).elections).toEqual([{ topic: 't', partition: 1 }]);
    expect(notesOf(snapshot, { kind: 'elect' })).toMatch(/t-2\) cannot lead yet/);
    expect(isEmptyPlan(plan(snapshot, { kind: 'elect', partition: 0 }))).toBe(true);
    expect(refusalOf(snapshot, { kind: 'elect', partition: 2 })).toMatch(/PREFERRED_UNAVAILABLE/);
  });

  test('moves leadership to one rack with no copy', () => {
    const snapshot = cluster('abcd', dealt(3, 3, 3));
    expect(listsAfter(snapshot, { kind: 'elect', leadersIn: 'c' })).toEqual([
      [3, 1, 2],
      [3, 2, 1],
      [3, 1, 2],
    ]);
  });
});

test('spread puts topics on exactly the listed brokers with the fewest copies', () => {
  const snapshot = cluster('aaabb', dealt(6, 3, 2));
  const onto = (brokers: number[], rackAware: boolean) =>
    plan(snapshot, { kind: 'spread', topics: ['t'], brokers, rackAware });
  expect(loads(snapshot, onto([2, 3, 4], false)).counts).toEqual([0, 4, 4, 4, 0]);
  expect(measure(snapshot, onto([2, 3, 4], false)).copies).toBe(4);
  expect(loads(snapshot, onto([2, 3, 4], true)).counts).toEqual([0, 3, 3, 6, 0]);
});

test('the expected duration is that of the busiest broker, sending or receiving', () => {
  const snapshot = cluster(
    '----',
    [
      [1, 2],
      [1, 2],
    ],
    { bytes: GB },
  );
  const changes = [3, 4].map((id, partition) => ({ topic: 't', partition, replicas: [1, id] }));
  expect(outcomeOf(snapshot, { changes, additions: [], elections: [] }, GB / 10)).toMatchObject({
    copies: { replicas: 2, bytes: 2 * GB },
    expectedMs: 20_000,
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
