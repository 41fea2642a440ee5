import { expect, test } from 'vitest';
import { healthOf } from './health.ts';
import type { Partition, Snapshot } from './snapshot.ts';

/** Brokers 1 and 4 are in site a, 2 and 5 in b, 3 and 6 in c. */
function stretched(partitions: Partial<Partition>[], minIsr = 2): Snapshot {
  return {
    brokers: [1, 2, 3, 4, 5, 6].map((id) => ({ id, rack: 'cab'[id % 3], state: 'live' })),
    topics: [{ name: 't.v1', minIsr }],
    partitions: partitions.map((fields, partition) => ({ topic: 't.v1', partition, replicas: [1, 2, 3], ...fields })),
  };
}
const numbers = (partitions: { partition: number }[]) => partitions.map(({ partition }) => partition);
const losses = (snapshot: Snapshot) =>
  healthOf(snapshot).rackLoss.map(({ offline, readOnly }) => [numbers(offline), numbers(readOnly)]);
const remedies = (snapshot: Snapshot) => healthOf(snapshot).findings.map(({ level, remedy }) => `${level}: ${remedy}`);

test('three replicas over three sites with min ISR 2 survive any one', () => {
  const snapshot = stretched([{}]);
  expect(healthOf(snapshot)).toMatchObject({ healthy: true, findings: [] });
  expect(losses(snapshot).flat(2)).toEqual([]);
});

test('a site takes offline what it alone has in sync, and stops writes where too few are left', () => {
  expect(losses(stretched([{ replicas: [1, 4] }, { replicas: [1, 4, 2] }, { isr: [2, 3] }]))).toEqual([
    [[0], [1]],
    [[], [2]],
    [[], [2]],
  ]);
});

test('a broker with no rack is not counted on to survive', () => {
  const snapshot = stretched([{}]);
  snapshot.brokers[2]!.rack = undefined;
  expect(losses(snapshot)).toEqual([
    [[], [0]],
    [[], [0]],
    [[], []],
  ]);
});

test('each topic that would not survive gets the command that mends it', () => {
  expect(remedies(stretched([{ replicas: [1] }]))).toEqual([String.raw`trouble: kferry replicas 't\.v1' 3`]);
  expect(remedies(stretched([{ replicas: [1, 2] }]))).toEqual([String.raw`trouble: kferry replicas 't\.v1' 3`]);
  expect(remedies(stretched([{ replicas: [1, 4, 2] }]))).toEqual(['trouble: kferry balance']);
  expect(remedies(stretched([{}], 3))).toEqual([expect.stringMatching(/^trouble: .*min.insync.replicas=2$/)]);
  expect(remedies(stretched([{}], 1))).toEqual([expect.stringMatching(/^advice: .*min.insync.replicas=2$/)]);
});

test('the quorum survives, is lost, or cannot be judged', () => {
  const quorum = (...racks: (string | undefined)[]) =>
    healthOf({ ...stretched([]), controllers: racks.map((rack, id) => ({ id, rack })) }).rackLoss.map(
      (loss) => loss.quorum,
    );
  expect(quorum('a', 'b', 'c')).toEqual(['survives', 'survives', 'survives']);
  expect(quorum('a', 'a', 'b')).toEqual(['lost', 'survives', 'survives']);
  expect(quorum('a', 'b', undefined)).toEqual(['unknown', 'unknown', 'survives']);
  expect(quorum()).toEqual(['unknown', 'unknown', 'unknown']);
});

test('unhealthy partitions are told apart, and a replica being added is not one that lags', () => {
  const { partitions, healthy } = healthOf(
    stretched([
      { leader: -1, isr: [] },
      { leader: 1, isr: [1] },
      { leader: 2, isr: [2, 3] },
      { replicas: [4, 2, 3, 1], leader: 1, isr: [1, 2, 3], adding: [4], removing: [1] },
    ]),
  );
  expect(healthy).toBe(false);
  expect(Object.fromEntries(Object.entries(partitions).map(([name, found]) => [name, numbers(found)]))).toEqual({
    offline: [0],
    underMinIsr: [1],
    underReplicated: [0, 1, 2],
    badlySpread: [],
    notLedByPreferred: [2],
    moving: [3],
  });
});
