import { expect, test } from 'vitest';
import type { Plan } from '../balance/plan.ts';
import type { Broker, Partition, Snapshot } from '../balance/snapshot.ts';
import { checkPlan } from './check-plan.ts';
import { Disks } from './disks.ts';
import { effectivePlan } from './effective-plan.ts';
import { placeStateTopic, staysThin } from './place-state.ts';

const dir = (path: string, usedBytes: number) => ({ path, totalBytes: 1000, usedBytes });
const brokers: Broker[] = [
  { id: 1, state: 'live', rack: 'a' },
  { id: 2, state: 'live', rack: 'a' },
  { id: 3, state: 'live', rack: 'b', dirs: [dir('/full', 900), dir('/roomy', 700)] },
  { id: 4, state: 'cordoned', rack: 'b' },
  { id: 5, state: 'live', rack: 'c' },
];

function snapshotOf(...partitions: Partial<Partition>[]): Snapshot {
  const filled = partitions.map((each, partition) => ({
    topic: 't',
    partition,
    replicas: [1, 2],
    leader: 1,
    bytes: 100,
    ...each,
  }));
  return { brokers, topics: [{ name: 't', id: 'id', minIsr: 1 }], partitions: filled };
}

const planOf = (...targets: number[][]): Plan => ({
  changes: targets.map((replicas, partition) => ({ topic: 't', partition, replicas })),
  additions: [],
  elections: [],
});
const adding = (partition: number, replicas: number[]): Plan => ({
  ...planOf(),
  additions: [{ topic: 't', partition, replicas }],
});
const moving = { replicas: [5, 2, 1], adding: [5], removing: [1] };

test.for<[string, Plan, Snapshot, string]>([
  ['a missing topic', { ...planOf(), elections: [{ topic: 'u', partition: 0 }] }, snapshotOf({}), 'PARTITION_MISSING'],
  [
    'a recreated topic',
    { ...planOf(), changes: [{ topic: 't', partition: 0, replicas: [2], topicId: 'old' }] },
    snapshotOf({}),
    'PLAN_OUTDATED',
  ],
  ['a partition that is moving elsewhere', planOf([3, 2]), snapshotOf(moving), 'PARTITION_MOVING'],
  ['a cordoned broker', planOf([4, 2]), snapshotOf({}), 'BROKER_UNFIT'],
  ['a gap before a new partition', adding(2, [1, 2]), snapshotOf({}), 'PLAN_OUTDATED'],
  ['a new partition with another replica count', adding(1, [1]), snapshotOf({}), 'PLAN_OUTDATED'],
  ['more than the disks hold', planOf([3], [3], [3], [3]), snapshotOf({}, {}, {}, {}), 'DISK_FULL'],
])('a plan is refused for %s', ([, plan, snapshot, code]) => {
  expect(() => checkPlan(plan, snapshot)).toThrow(expect.objectContaining({ code, kind: 'refused' }));
});

test('what is already so is left out, unless its leader is wrong', () => {
  const { moves } = checkPlan(planOf([1, 2], [1, 2]), snapshotOf({}, { leader: 2 }));
  expect(moves).toMatchObject([{ partition: 1, leaderBefore: 2, lead: 1 }]);
});

test('a move that is already heading for the target is adopted', () => {
  expect(checkPlan(planOf([5, 2]), snapshotOf(moving)).moves).toMatchObject([{ from: [2, 1], to: [5, 2] }]);
});

test('a new replica goes to the dir with most room, and does not start where that has run out', () => {
  const [move] = checkPlan(planOf([3, 2]), snapshotOf({})).moves;
  expect(move?.toDirs).toEqual(['/roomy', 'any']);
  const disksAt = (usedBytes: number) => new Disks(() => [dir('/roomy', usedBytes)], 0.95);
  const dirs = [dir('/roomy', 800)];
  const shared = new Disks(() => dirs, 0.95);
  expect(shared.lacksRoom(move!)).toBeUndefined();
  shared.reserve(move!);
  expect(shared.lacksRoom(move!)).toBe(3);
  expect([disksAt(960).overflows(move!), disksAt(990).overflows(move!)]).toEqual([undefined, 3]);
});

test('the state topic goes across racks, to light brokers, and never to one that the plan empties', () => {
  expect(placeStateTopic(snapshotOf({}, { replicas: [1] }), planOf())?.toSorted((a, b) => a - b)).toEqual([2, 3, 5]);
  expect(placeStateTopic(snapshotOf({}), planOf([1, 3]))).not.toContain(2);
});

test('a state topic on one broker of several is noticed, unless the plan mends that', () => {
  const state = { topic: '_kferry-moves', partition: 0, replicas: [1] };
  const mending = { ...planOf(), changes: [{ ...state, replicas: [1, 3] }] };
  expect([planOf(), mending].map((plan) => staysThin(snapshotOf(state), plan))).toEqual([true, false]);
});

test('a saved drain tells of what has landed on its broker since, and is refused when only that is left', () => {
  const drain: Plan = { ...planOf([5, 2]), intent: { kind: 'drain', brokers: [1] } };
  expect(effectivePlan(drain, snapshotOf({})).notes).toEqual([]);
  expect(effectivePlan(drain, snapshotOf({}, {})).notes).toEqual([expect.stringContaining('(t-1) on broker 1')]);
  const drained = { replicas: [5, 2], leader: 5 };
  expect(effectivePlan(drain, snapshotOf(drained)).changes).toEqual([]);
  expect(() => effectivePlan(drain, snapshotOf(drained, {}))).toThrow(
    expect.objectContaining({ code: 'PLAN_OUTDATED' }),
  );
});
