import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { CODECS } from '../../model/records.ts';
import { batchesIn } from '../../records/batch.ts';
import { encodeBatch } from '../../records/encode.ts';
import { stamp } from '../../records/stamp.ts';
import { newProducerIdHigh } from '../../routes/origin.ts';
import { OffsetMap } from '../map/offset-map.ts';
import { Comparison } from './comparison.ts';
import { Feed } from './feed.ts';

const OURS = 7;
const OTHER = 9;
const record = (key: string, value: string | null = key) => ({
  timestampMs: 1000,
  key: Buffer.from(key),
  value: value === null ? null : Buffer.from(value),
  headers: [],
});
const records = (count: number) => Array.from({ length: count }, (_, index) => record(`k${index}`));

/** Null is an offset with no record. A batch ends at a gap, at another origin, or after `size` records. */
function batchesOf(log: any[], { size = 4, codec = 'none', origin }) {
  const groups: { offset: number; records: any[]; origin?: number }[] = [];
  for (const [offset, each] of log.entries()) {
    if (!each) continue;
    const by = 'origin' in each ? each.origin : origin;
    const last = groups.at(-1);
    if (last && last.offset + last.records.length === offset && last.origin === by && last.records.length < size)
      last.records.push(each);
    else groups.push({ offset, records: [each], origin: by });
  }
  return groups.flatMap((group) => {
    const bytes = encodeBatch(group.records, codec);
    if (group.origin) stamp(bytes, { idHigh: newProducerIdHigh(() => 0), idLow: group.origin, epoch: 0 }, 0);
    bytes.writeBigInt64BE(BigInt(group.offset));
    return [...batchesIn(bytes)];
  });
}

/** `runs` are [source, target, length]. Each read brings one batch. */
function compare(source: any[], target: any[], runs: number[][], { from = {}, to = {}, ...allowed }: any = {}) {
  const map = new OffsetMap();
  for (const [offset, at, length] of runs) map.add({ offset, target: at, length, origin: OURS });
  map.frontier.floor = allowed.floor;
  const sides = [batchesOf(source, from), batchesOf(target, { origin: OURS, ...to })];
  const feeds = [source, target].map((log) => new Feed(0, log.length, allowed.logStart ?? 0));
  const defaults = { map, forwards: new Set([OURS]), drops: new Set([OTHER]), localBelow: 0, setAside: [] };
  const comparison = new Comparison(feeds[0]!, feeds[1]!, { ...defaults, ...allowed });
  while (feeds.some((feed) => feed.hungry)) {
    for (const [index, feed] of feeds.entries()) {
      while (feed.hungry) feed.take(sides[index]!.splice(0, 1), sides[index]![0]?.baseOffset ?? feed.end);
    }
    const mismatch = comparison.advance();
    if (mismatch) return mismatch;
  }
  return comparison.unexplained ?? comparison.records;
}

test('one changed, missing, extra or reordered record is found at its offset, and a true copy passes, in any batching', async () => {
  const batching = fc.record({ size: fc.constantFrom(1, 3, 8), codec: fc.constantFrom(...CODECS) });
  const faults = fc.constantFrom('none', 'value', 'key', 'time', 'header', 'null', 'missing', 'extra', 'swap');
  const property = fc.property(
    batching,
    batching,
    fc.boolean(),
    faults,
    fc.nat(14),
    (from, other, alike, fault, at) => {
      const source = records(16);
      const copy = (change: object) => source.with(at, { ...source[at]!, ...change });
      const changed = { kind: 'changed', sourceOffset: at, targetOffset: at };
      const [target, expected] = {
        none: [source, 16],
        value: [copy({ value: Buffer.from('kk') }), changed],
        key: [copy({ key: Buffer.from('kk') }), changed],
        time: [copy({ timestampMs: 999 }), changed],
        header: [copy({ headers: [{ key: Buffer.from('h'), value: null }] }), changed],
        null: [copy({ value: null }), changed],
        missing: [source.with(at, null), { ...changed, kind: 'missing' }],
        extra: [[...source, source[at]], { kind: 'extra', targetOffset: 16 }],
        swap: [source.with(at, source[at + 1]!).with(at + 1, source[at]!), changed],
      }[fault] as [any[], unknown];
      expect(compare(source, target, [[0, 0, 16]], { from, to: alike ? from : other })).toEqual(expected);
    },
  );
  await fc.assert(property, { seed: 8, numRuns: 250 });
});

const [a1, a2, b1, gone] = [record('a', '1'), record('a', '2'), record('b', '1'), record('a', null)];
const local = { ...b1, origin: undefined };
const foreign = { ...b1, origin: OTHER };
const dropsB = (each: any) => (String(each.key) === 'b' ? undefined : each);
const compacted = { sourceCompacted: true, targetCompacted: true };
const missing = (sourceOffset: number) => ({ kind: 'missing', sourceOffset });
const extra = (targetOffset: number) => ({ kind: 'extra', targetOffset });

test.for([
  ['a record that a later one has replaced in the target', [a1, b1, a2], [null, b1, a2], [[0, 0, 3]], compacted, 2],
  ['a key that was deleted in the target', [a1, b1, gone], [null, b1, null], [[0, 0, 3]], compacted, 1],
  ['a record that only the source has compacted', [null, b1, a2], [a1, b1, a2], [[0, 0, 3]], compacted, 2],
  [
    "a record that the target's own producer replaced",
    [b1],
    [null, local],
    [[0, 0, 1]],
    { ...compacted, localBelow: 9 },
    0,
  ],
  ['a record that the source has aged out', [null, a2], [a1, a2], [[0, 0, 2]], { logStart: 1 }, 1],
  [
    'a filtered record',
    [a1, b1, a2],
    [a1, a2],
    [
      [0, 0, 1],
      [2, 1, 1],
    ],
    { transform: dropsB },
    2,
  ],
  ['a record that was set aside', [a1, b1], [a1], [[0, 0, 1]], { setAside: [[1, 2]] }, 1],
  ['records of other routes', [foreign, a1], [a1, foreign], [[1, 0, 1]], {}, 1],
  ['a record that has landed and is not confirmed', [a1], [a1, a2], [[0, 0, 1]], { floor: 1 }, 1],
])('%s is no difference', ([, source, target, runs, allowed, equal]) => {
  expect(compare(source, target, runs, allowed)).toBe(equal);
});

test.for([
  [
    "a key's last record that a compacted target lacks",
    [a1, b1, a2],
    [null, null, a2],
    [[0, 0, 3]],
    compacted,
    missing(1),
  ],
  [
    'a record that the mirror passed over',
    [a1, b1, a2],
    [a1, a2],
    [
      [0, 0, 1],
      [2, 1, 1],
    ],
    {},
    missing(1),
  ],
  ['a copy whose original the source never had', [null, a2], [a1, a2], [[0, 0, 2]], {}, extra(0)],
  ["a producer's record in a one-way target", [a1], [a1, local], [[0, 0, 1]], {}, extra(1)],
])('%s is a difference', ([, source, target, runs, allowed, mismatch]) => {
  expect(compare(source, target, runs, allowed)).toMatchObject(mismatch);
});
