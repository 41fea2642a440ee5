import { expect, test } from 'vitest';
import { configFor } from '../../config/choice.ts';
import { flowsOf } from '../../config/flows.ts';
import { assessFlow } from './assess.ts';
import { presenceOf } from './presence.ts';

const [flow] = flowsOf(configFor({ from: 'a:1', to: 'b:1', topics: ['t'], groups: ['g'] }));

/** One topic of one partition, at a time in seconds. */
function sample(at: number, partition: object, { shard = {}, topic = {}, ...rest }: any = {}): any {
  const ms = 1000 * at;
  const owner = { presence: 'alive', holder: { id: 'x', label: 'ana' }, writtenAtMs: ms, serving: new Set(['id']) };
  return {
    nowMs: ms,
    wallMs: ms,
    endsAtMs: ms,
    alarms: [],
    sync: { syncedAtMs: ms, count: 1, untranslated: [] },
    shards: [{ ...owner, note: { completeAtMs: ms - 500, behind: [] }, ...shard }],
    topics: [{ id: 'id', topic: 't', targetTopic: 't', partitions: [{ shard: 0, ...partition }], ...topic }],
    ...rest,
  };
}
const at = (copiedUpTo: number, end: number | undefined, count = copiedUpTo) => ({
  copiedUpTo,
  end,
  written: { producer: 'p', count },
});
const assess = (then: object, now: object, more?: object) =>
  assessFlow(flow!, sample(102, now, more), sample(100, then), 60_000);
const codesOf = (status: ReturnType<typeof assess>) => status.problems.map(({ level, code }) => `${level} ${code}`);

test('the time to catch up allows for what the source gains meanwhile', () => {
  expect(assess(at(0, 10_000), at(2000, 11_000))).toMatchObject({
    lagRecords: 9000,
    recordsPerSecond: 1000,
    catchUpSeconds: 18,
  });
  expect(assess(at(0, 10_000), at(2000, 13_000)).catchUpSeconds).toBeUndefined();
});

test('the rate counts records written, not offsets passed, and survives the wrap of sequences', () => {
  expect(assess(at(0, 0, 2 ** 31 - 10), at(1000, 1000, 90)).recordsPerSecond).toBe(50);
});

test("a live flow's lag does not depend on this machine's clock", () => {
  expect(assess(at(5, 5), at(5, 5), { wallMs: 150_000 })).toMatchObject({
    state: 'running',
    healthy: true,
    lagSeconds: 0.5,
  });
});

test('a source that cannot be asked gives a lower bound, and a lag that has risen', () => {
  const shard = { note: { completeAtMs: 102_000, behind: [['t', 2000]], bottleneck: 'source' } };
  const status = assess(at(5, undefined), { ...at(5, undefined), heardEnd: 9 }, { shard });
  expect(status).toMatchObject({
    state: 'behind',
    lagRecords: 4,
    lagIsLowerBound: true,
    lagSeconds: 100,
    healthy: false,
  });
});

test.each([
  ['its worker fell silent', { shard: { presence: 'dead' } }, 'dead', ['trouble NO_WORKER']],
  ['its worker left', { shard: { presence: 'left' } }, 'shut-down', ['trouble NO_WORKER']],
  ['no worker serves a topic', { shard: { serving: new Set() } }, 'running', ['trouble TOPICS_UNSERVED']],
  [
    'group sync has stalled',
    { sync: { syncedAtMs: 0, count: 1, untranslated: [] } },
    'running',
    ['trouble GROUPS_STALE'],
  ],
  ['it is paused', { topic: { held: 'paused' } }, 'paused', ['notice PAUSED']],
  [
    'producers write after a failover',
    { topic: { held: 'failed-over' }, alarms: [{ topic: 't' }] },
    'failed-over',
    ['trouble WRITES_AFTER_FAILOVER', 'notice FAILED_OVER'],
  ],
])('a flow says so when %s', (_, more, state, codes) => {
  const status = assess(at(5, 9), at(5, 9), more);
  expect([status.state, codesOf(status), status.healthy]).toEqual([state, codes, !codes[0]!.startsWith('trouble')]);
});

test('only a write that was seen to arrive proves a worker alive, whatever the clocks say', () => {
  const write = (seenAtMs: number): any => ({ owner: {}, writtenAtMs: 50_000, seenAtMs });
  const first = write(0);
  expect([
    presenceOf(first, first, { nowMs: 1000, wallMs: 50_000 }),
    presenceOf(first, first, { nowMs: 1000, wallMs: 999_000 }),
    presenceOf(write(900), first, { nowMs: 1000, wallMs: 999_000 }),
    presenceOf(first, first, { nowMs: 1500, wallMs: 999_000 }),
    presenceOf(first, first, { nowMs: 3000, wallMs: 0 }),
  ]).toEqual(['unsure', 'unsure', 'alive', 'dead', 'dead']);
});
