import { expect, test } from 'vitest';
import { MOST_NAMED_TOPICS, OTHER } from './flow-series.ts';
import { WorkerMeter } from './worker-meter.ts';

function rig() {
  let atMs = 1_000_000;
  const clock = { nowMs: () => atMs, wallMs: () => atMs, after: () => () => {} };
  const meter = new WorkerMeter(clock);
  const base = { mirror: 'm', source: 'a', target: 'b', state: 'running', shards: 12, fetchedBytes: 0, sentBytes: 0 };
  return {
    meter,
    wait: (seconds: number) => (atMs += 1000 * seconds),
    report: (topics: object[], flow = {}) => {
      const whole = topics.map((each) => ({ records: 0, bytes: 0, lagRecords: 0, completeAtMs: atMs, ...each }));
      meter.observe([{ ...base, stopped: [], topics: whole, ...flow } as any]);
    },
    read: (name: string, notes?: any) => {
      const series = meter.series('m (a -> b)', notes, false);
      return new Map(
        series
          .filter(({ figures }) => figures[name] !== undefined)
          .map((each) => [each.labels.topic, each.figures[name]]),
      );
    },
  };
}

test('lag rises, and the process is sick, when reports stop coming', () => {
  const { meter, report, wait, read } = rig();
  report([{ topic: 't' }]);
  wait(1);
  expect([read('mirror_lag_seconds').get('t'), meter.sickness()]).toEqual([0, undefined]);
  wait(60);
  expect([read('mirror_lag_seconds').get('t'), meter.sickness()]).toEqual([60, expect.any(String)]);
});

test('a flow that cannot start has a lag', () => {
  const { report, wait, read } = rig();
  report([], { state: 'starting', shards: 0 });
  wait(90);
  report([], { state: 'starting', shards: 0 });
  expect(read('mirror_lag_seconds').get(OTHER)).toBe(90);
});

test('10,000 topics make a bounded number of series, which lose no record and hide no lag', () => {
  const { report, read } = rig();
  const topics = Array.from({ length: 10_000 }, (_, index) => ({ topic: `t${index}`, records: 1 }));
  report([...topics, { topic: 'very-late', completeAtMs: 900_000 }, { topic: 'very-paused', completeAtMs: 0 }]);
  const records = read('mirror_records_total');
  expect([records.size, records.values().reduce((a, b) => a + b)]).toEqual([MOST_NAMED_TOPICS + 1, 10_000]);
  expect(read('mirror_lag_seconds', { held: new Map([['very-paused', 'paused']]) }).get(OTHER)).toBe(100);
});
