import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Timeline } from '../../test/sim/world/timeline.ts';
import { FetchBudget } from './budget.ts';
import { Stripes } from './stripes.ts';

const KIB = 1024;
const MEMORY_BYTES = 8192 * KIB;
const BYTES = Buffer.alloc(MEMORY_BYTES);
const LEADER = { topic: { name: 'orders', id: 'id' }, partition: 0, broker: 1, leaderEpoch: 3 };

/** Stretches of like batches, so that the guessed offsets fall both short and wide. */
const logs = fc
  .array(fc.record({ count: fc.integer({ min: 1, max: 300 }), offsets: fc.integer({ min: 1, max: 200 }) }), {
    minLength: 3,
  })
  .map((stretches) => {
    let end = 0;
    const lengths = stretches.flatMap(({ count, offsets }) => Array(count).fill(offsets));
    return lengths.map((length) => ({ start: end, end: (end += length), sizeBytes: 10 * KIB }));
  });

const runs = fc.record({
  log: logs,
  delays: fc.array(fc.integer({ min: 1, max: 400 }), { minLength: 1 }),
  failing: fc.option(fc.nat(30)),
  shutAtMs: fc.option(fc.nat(2000)),
  writeMs: fc.nat(900),
});

async function read({ log, delays, failing, shutAtMs, writeMs = 0 }) {
  const timeline = new Timeline();
  const after = (delayMs, callback) => timeline.after(delayMs, () => ((timeline.wokePromises = true), callback()));
  const clock = { nowMs: () => timeline.nowMs, wallMs: () => timeline.nowMs, after };
  const seen = { requests: 0, accepted: 0, unwrittenBytes: 0, mostUnwrittenBytes: 0, problems: [] as string[] };
  const busy = new Set();
  const send = async (_broker, _api, { partitions: [{ offset, maxBytes }] }, { lane }) => {
    const number = seen.requests++;
    if (busy.has(lane)) seen.problems.push(`two requests on ${lane}`);
    busy.add(lane);
    await timeline.sleep(delays[number % delays.length]);
    busy.delete(lane);
    if (number === failing) throw new Error('The link is cut.');
    const batches = log.filter(({ end }) => end > offset).slice(0, Math.max(1, maxBytes / (10 * KIB)));
    const records = BYTES.subarray(0, 10 * KIB * batches.length);
    return { partitions: [{ errorCode: 0, records, batches }], frame: { release() {} } };
  };
  const budget = new FetchBudget(clock, 1);
  const stripes = new Stripes({ runtime: { clock }, send }, Object.assign(budget, { memoryBytes: MEMORY_BYTES }));
  const reader = {
    fetchAt: 0,
    appetite: 'now',
    lag: { sourceEnd: log.at(-1).end },
    grain: { batchBytes: 10 * KIB, offsetBytes: (10 * KIB) / log[0].end, work: 0 },
    accept({ batches, records }, load) {
      if (this.appetite !== 'now') seen.problems.push('a stripe was forced on the reader');
      if (batches[0].start > this.fetchAt) seen.problems.push(`offset ${this.fetchAt} was skipped`);
      seen.accepted++;
      seen.mostUnwrittenBytes = Math.max(seen.mostUnwrittenBytes, (seen.unwrittenBytes += records.length));
      load.retain();
      after(writeMs, () => ((seen.unwrittenBytes -= records.length), load.release()));
      const { start, end } = batches.at(-1);
      this.fetchAt = Math.max(this.fetchAt, end);
      this.grain.offsetBytes = (10 * KIB) / (end - start);
      if (seen.accepted % 3 > 0) return;
      this.appetite = 'soon';
      after(90, () => this.appetite === 'soon' && ((this.appetite = 'now'), stripes.touch(this)));
    },
  };
  // A resync shuts the reader and opens it again, before the loop has had its turn.
  const resync = () => {
    reader.appetite = 'none';
    stripes.touch(reader);
    reader.appetite = 'now';
    reader.accept = () => seen.problems.push('a stripe from before the resync was used');
  };
  if (shutAtMs !== null) after(shutAtMs, resync);
  await timeline.run(() => stripes.read(reader, LEADER).then(() => timeline.sleep(1000 + writeMs)));
  const leftBatches = log.filter(({ end }) => end > reader.fetchAt).length;
  return { ...seen, leftBatches, isReleased: Object.assign(budget, { memoryBytes: 1 }).hasRoom(() => {}) };
}

test('stripes skip nothing and hold no memory afterwards, whatever their order, failures and resyncs', async () => {
  let accepted = 0;
  await fc.assert(
    fc.asyncProperty(runs, async (run) => {
      const result = await read(run);
      expect(result).toMatchObject({ problems: [], isReleased: true });
      accepted += result.accepted;
    }),
    { seed: 1, numRuns: 150 },
  );
  expect(accepted).toBeGreaterThan(500);
});

const evenLog = Array.from({ length: 3800 }, (_, n) => ({ start: 20 * n, end: 20 * n + 20, sizeBytes: 10 * KIB }));
const evenRun = { log: evenLog, delays: [200, 100, 300], failing: null, shutAtMs: null };

test('an even log is read nearly to its end, with little fetched twice', async () => {
  const { requests, leftBatches } = await read(evenRun);
  expect(leftBatches).toBeLessThan(40);
  expect(requests).toBeLessThan(110);
});

test('stripes wait for memory while a slow target holds it, and then go on', async () => {
  const { mostUnwrittenBytes, leftBatches } = await read({ ...evenRun, writeMs: 20_000 });
  expect(mostUnwrittenBytes).toBeLessThan(2 * MEMORY_BYTES);
  expect(leftBatches).toBeLessThan(40);
});
