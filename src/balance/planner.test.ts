import { describe, expect, test } from 'vitest';
import { GROWN, layoutOf } from '../../test/planner/layouts.ts';
import { changed, loads, measure } from '../../test/planner/measure.ts';
import { cluster, dealt, GB, listsAfter, notesOf, refusalOf } from '../../test/planner/small-clusters.ts';
import type { Intent } from './intent.ts';
import { afterPlan, outcomeOf } from './outcome.ts';
import { isEmptyPlan } from './plan.ts';
import { plan } from './planner.ts';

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
