import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { OffsetMap } from './offset-map.ts';
import { NumberPacker, unpackNumbers } from '../../model/varints.ts';
import { pathsBetween } from './paths.ts';
import { arrive, depart } from './translation.ts';

const SEEDED = { seed: 8, numRuns: 150 };

/** Flows as [source, target, origins]. Site n's own origin is n. */
const SHAPES = {
  'one way': [[0, 1, [0]]],
  chain: [
    [0, 1, [0]],
    [1, 2, [0, 1]],
  ],
  'fan-out': [
    [0, 1, [0]],
    [0, 2, [0]],
  ],
  pair: [
    [0, 1, [0]],
    [1, 0, [1]],
  ],
  mesh: [0, 1, 2].flatMap((from) => [0, 1, 2].filter((to) => to !== from).map((to) => [from, to, [from]])),
  ring: [0, 1, 2, 3].map((from) => [from, (from + 1) % 4, [0, 1, 2, 3].filter((origin) => origin !== (from + 1) % 4)]),
} as Record<string, [number, number, number[]][]>;

/** Logs of records, with null for an offset that holds none, and flows that copy between them. */
function world(shape: string) {
  const logs = [[], [], [], []];
  const flows = SHAPES[shape]!.map(([from, to, origins]) => ({
    from,
    to,
    sourceId: String(from),
    origins: new Set(origins),
    map: new OffsetMap(),
    next: 0,
  }));
  const into = (site: number | string) => flows.filter(({ to }) => to === Number(site));
  const isWriter = (site: number) => flows.some(({ from }) => from === site);

  /** Unless it is `stored`, records land and the cursor shows only their promise. */
  function copy(flow: (typeof flows)[number], count: number, stored = true) {
    const floor = logs[flow.to]!.length;
    for (const record of logs[flow.from]!.slice(flow.next, flow.next + count)) {
      const offset = flow.next++;
      if (!flow.origins.has(record?.origin)) continue;
      const target = logs[flow.to]!.push(record) - 1;
      if (stored) flow.map.add({ offset, target, length: 1, origin: record.origin });
    }
    flow.map.frontier = stored ? { unconfirmed: flow.next } : { ...flow.map.frontier, floor };
  }

  function play(steps: [string, number, number][]) {
    for (const [kind, which, count] of steps) {
      const site = which % logs.length;
      if (kind === 'copy') copy(flows[which % flows.length]!, count);
      else if (isWriter(site))
        for (let i = 0; i < count; i++) logs[site]!.push(kind === 'gap' ? null : { origin: site });
    }
  }

  function translate(from: number, to: number, position) {
    const ends = { from: { id: String(from), origin: from }, to: { id: String(to), origin: to } };
    const paths = pathsBetween(into, ends).paths.map(({ origin, back, forward }) => ({
      origin,
      back: back.map(({ map }) => map),
      forward: forward.map(({ map }) => map),
    }));
    const destination = { ownOrigin: to, start: 0, end: logs[to]!.length, inflows: into(to) };
    return arrive(destination, depart(paths, position));
  }

  /** What a group that read `from` up to `offset` needs on `to`, by looking at every record. */
  function truth(from: number, to: number, offset: number) {
    const read = new Set(logs[from]!.slice(0, offset).filter(Boolean));
    const reaches = (origin: number) => origin === from || into(from).some(({ origins }) => origins.has(origin));
    const unread = logs[to]!.findIndex((record) => record && reaches(record.origin) && !read.has(record));
    return { read, first: unread < 0 ? logs[to]!.length : unread };
  }

  const drain = () => logs.forEach(() => flows.forEach((flow) => copy(flow, Infinity)));
  return { logs, flows, copy, play, drain, translate, truth };
}

const steps = fc.array(
  fc.tuple(
    fc.constantFrom('write', 'write', 'gap', 'copy', 'copy', 'copy'),
    fc.nat(11),
    fc.integer({ min: 1, max: 6 }),
  ),
  { maxLength: 60, size: 'max' },
);

const PAIRS: [string, number, number][] = [
  ['one way', 0, 1],
  ['one way', 1, 0],
  ['chain', 0, 2],
  ['fan-out', 1, 2],
  ['pair', 0, 1],
  ['mesh', 0, 1],
  ['ring', 0, 1],
  ['ring', 0, 2],
  ['ring', 0, 3],
];

describe.each(PAIRS)('in a %s from %i to %i', (shape, from, to) => {
  test('translation never skips or passes the end, however far the flows and their cursors lag', async () => {
    const lagging = fc.array(fc.nat(8), { minLength: 6, maxLength: 6 });
    await fc.assert(
      fc.property(steps, lagging, (history, unstored) => {
        const { logs, flows, play, copy, translate, truth } = world(shape);
        play(history);
        flows.forEach((flow, index) => unstored[index]! > 3 && copy(flow, unstored[index]!, false));
        for (let offset = 0; offset <= logs[from]!.length; offset++) {
          const { offset: found } = translate(from, to, { offset });
          if (found > truth(from, to, offset).first) return false;
        }
        return true;
      }),
      SEEDED,
    );
  });

  test('translation is tight once the flows have caught up, and counts what is reread', async () => {
    await fc.assert(
      fc.property(steps, (history) => {
        const { logs, play, drain, translate, truth } = world(shape);
        play(shape === 'chain' ? history.filter(([kind, which]) => kind === 'copy' || which % 4 === 0) : history);
        drain();
        for (let offset = 0; offset <= logs[from]!.length; offset++) {
          const found = translate(from, to, { offset });
          const { read, first } = truth(from, to, offset);
          const again = logs[to]!.slice(found.offset).filter((record) => read.has(record)).length;
          const gaps = logs[to]!.slice(found.offset).filter((record) => !record).length;
          if (found.offset !== first || found.rereads < again || found.rereads > again + gaps) return false;
        }
        return true;
      }),
      SEEDED,
    );
  });
});

test('a position that is passed on around a ring loses nothing on the way', async () => {
  await fc.assert(
    fc.property(steps, (history) => {
      const { logs, play, drain, translate, truth } = world('ring');
      play(history);
      drain();
      return logs[0]!.every((_, offset) => {
        const there = translate(2, 3, translate(1, 2, translate(0, 1, { offset })));
        return there.offset === truth(0, 3, offset).first;
      });
    }),
    SEEDED,
  );
});

test('the judge of these properties catches the forward map used alone in active-active', () => {
  const { play, drain, flows, truth } = world('pair');
  play([
    ['write', 0, 3],
    ['write', 1, 3],
  ]);
  drain();
  expect(flows[0]!.map.track(0)!.across('source', 2)).toBeGreaterThan(truth(0, 1, 2).first);
});

function oneWay(runs: number[][], { start = 0, end = 1e9, producersMoved = false } = {}) {
  const map = new OffsetMap();
  for (const [offset, target, length] of runs) map.add({ offset, target, length, origin: 7 });
  const destination = { ownOrigin: 1, start, end, inflows: [{ origins: new Set([7]), map }] };
  return (offset: number) => arrive(destination, new Map([[7, offset]]), producersMoved);
}

test('a position never passes the end of a target that holds nothing', () => {
  expect(oneWay([], { end: 0 })(100).offset).toBe(0);
});

test('a position beyond what is copied stays at the end of the copy, before what the target took since', () => {
  expect(oneWay([[0, 0, 50]], { end: 80 })(70).offset).toBe(50);
});

test('a position whose records the target has deleted resumes at its log start, and says so', () => {
  expect(oneWay([[0, 0, 50]], { start: 30, end: 50 })(10)).toMatchObject({ offset: 30, note: 'expired' });
});

test('after a takeover a position below the map resumes at the log start, and says so', () => {
  const translate = oneWay(
    [
      [100, 90, 0],
      [100, 90, 10],
    ],
    { start: 5, end: 100 },
  );
  expect(translate(99)).toMatchObject({ offset: 5, note: 'below-map' });
  expect(translate(100)).toMatchObject({ offset: 90, note: undefined });
});

test('records that producers wrote on the target between copies count once the producers have moved', () => {
  const runs = [
    [0, 20, 10],
    [10, 35, 10],
  ];
  expect(oneWay(runs, { end: 45 })(15).offset).toBe(40);
  expect(oneWay(runs, { end: 45, producersMoved: true })(15)).toMatchObject({ offset: 30, rereads: 5 });
  expect(oneWay(runs, { end: 45, producersMoved: true })(5).offset).toBe(25);
});

test('the map agrees with a plain list through blocks, regrown runs and recoveries that go back', async () => {
  const gap = fc.oneof(
    { weight: 200, arbitrary: fc.nat(2) },
    { weight: 1, arbitrary: fc.integer({ min: -900, max: 0 }) },
  );
  await fc.assert(
    fc.property(fc.array(fc.tuple(gap, gap, fc.nat(3)), { maxLength: 1200, size: 'max' }), (runs) => {
      const map = new OffsetMap();
      let list: [number, number][] = [];
      let [offset, target] = [2 ** 40, 2 ** 33];
      for (const [sourceGap, targetGap, length] of runs) {
        [offset, target] = [offset + sourceGap, target + targetGap];
        if (sourceGap < 0 || targetGap < 0) list = list.filter(([s, t]) => s < offset && t < target);
        map.add({ offset, target, length, origin: 7 });
        for (let i = 0; i < length; i++) list.push([offset++, target++]);
      }
      const track = map.track(7);
      return list.every(([s, t], index) => {
        const next = list[index + 1];
        const there = track!.across('source', s + 1) === next?.[1] && track!.across('target', t + 1) === next?.[0];
        return there && track!.count(0, t) === index;
      });
    }),
    { ...SEEDED, numRuns: 20 },
  );
});

test('packed numbers come back as they were', async () => {
  const numbers = fc.array(fc.integer({ min: -(2 ** 52), max: 2 ** 52 }), { maxLength: 600, size: 'max' });
  await fc.assert(
    fc.property(numbers, (some) => {
      const packer = new NumberPacker(some.length);
      for (const number of some) packer.add(number);
      return String(unpackNumbers(packer.finish())) === String(some);
    }),
    { ...SEEDED, numRuns: 50 },
  );
});
