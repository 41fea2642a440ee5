import { appendFileSync, mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Move } from './move.ts';
import { appendMoves, phaseEntries, type Run, readRun, staleEntries } from './run-format.ts';
import { StateFile } from './state-file.ts';
import { applyChanges } from './store.ts';

const header = {
  state: 'running',
  startedBy: 'ana',
  startedAtMs: 1,
  rate: 5,
  absent: [],
  rounds: 0,
  moveCount: 0,
} as const;
const newRun = (id: string): Run => ({ header: { ...header, id, absent: [] }, moves: [] });

const movesOf = (count: number): Move[] =>
  Array.from({ length: count }, (_, at) => ({
    topic: `some.topic.name-${Math.floor(at / 50)}`,
    topicId: 'Qk3fXw9aTy2bLm0pRs7uVg',
    partition: at % 50,
    from: [101, 102, 103],
    to: [104, 102, 103],
    toDirs: at % 1000 === 0 ? ['/data', 'any', 'any'] : undefined,
    leaderBefore: 102,
    lead: 104,
    minIsr: 2,
    bytes: at % 7 === 0 ? undefined : at * 1e4,
  }));

const stored = (entries: [string, unknown][]) => new Map<string, unknown>(JSON.parse(JSON.stringify(entries)));

test('a run reads back as it was stored, with its phases and later moves', () => {
  const run = newRun('a');
  const entries = [...appendMoves(run, movesOf(700)), ...appendMoves(run, movesOf(400))];
  Object.assign(run.moves[600]!, { phase: 'halted', trouble: { cause: 'destination-down', broker: 104 } });
  expect(readRun(stored([...entries, ...phaseEntries(run, [run.moves[600]!])]))).toEqual(run);
});

test('moves whose header was never written do not count', () => {
  const run = newRun('a');
  const entries = [...appendMoves(run, movesOf(10)), ...appendMoves(run, movesOf(600)).slice(0, -1)];
  expect(readRun(stored(entries))?.moves).toHaveLength(10);
});

test('a move takes under 60 bytes, in records that any broker accepts', () => {
  const sizes = appendMoves(newRun('a'), movesOf(20_000)).map(([, value]) => JSON.stringify(value).length);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(20_000 * 60);
  expect(Math.max(...sizes)).toBeLessThan(100_000);
});

test('a new run removes the chunks of the last, and not the settings that are still owed', () => {
  const entries = stored([...appendMoves(newRun('a'), movesOf(600)), ['saved/run/broker/3', {}]]);
  const next = newRun('b');
  applyChanges(entries, [...appendMoves(next, movesOf(1)), ...staleEntries(entries, next.header)]);
  expect([...entries.keys()].sort()).toEqual(['moves/b/0', 'run', 'saved/run/broker/3']);
});

test("a later release's run is refused", () => {
  expect(() => readRun(new Map([['run', { version: 2 }]]))).toThrow(/format version 2/);
});

test("a state file survives a torn write, notices a second writer, and refuses another cluster's or a stranger's file", async () => {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'kferry-state-'));
  const path = join(folder.path, 'state');
  const file = (clusterId = 'one') => new StateFile(path, clusterId, async () => new Map([['seeded', 1]]));
  const first = await file().open({});
  await first.write(new Map([['a', 1]]));
  appendFileSync(path, '\n[["a",');
  await (await file().open({})).write(
    new Map([
      ['b', 2],
      ['seeded', undefined],
    ]),
  );
  expect(await file().read()).toEqual(
    new Map([
      ['a', 1],
      ['b', 2],
    ]),
  );
  await expect(first.hold()).rejects.toMatchObject({ code: 'CLAIM_LOST' });
  await expect(file('two').read()).rejects.toMatchObject({ code: 'WRONG_CLUSTER' });

  writeFileSync(path, '{"version":1,"partitions":[]}');
  await expect(file().open({})).rejects.toMatchObject({ code: 'NOT_A_STATE_FILE' });
  expect(readFileSync(path, 'utf8')).toBe('{"version":1,"partitions":[]}');
});
