// The planner as a command, from a snapshot file to a plan file, with each plan judged by the tests' own measures.
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parsePlan } from '../../src/balance/plan-file.ts';
import { formatSnapshot } from '../../src/balance/snapshot-file.ts';
import { GROWN, HUGE, layoutOf, type Shape } from '../../test/planner/layouts.ts';
import { measure } from '../../test/planner/measure.ts';
import { kferry } from '../../test/support/command.ts';
import { alternate, type Benchmark, type BenchOptions, type Figure } from '../benchmark.ts';

interface Row {
  name: string;
  summary: string;
  shape: Shape;
  mostSeconds: number;
  /** Absent for a balance. */
  drained?: number[];
  byCount?: boolean;
}

/** The command is gone before it could be read from outside, so it tells its own peak. */
const TELL_PEAK = "data:text/javascript,process.on('exit',()=>console.error('peak kB',process.resourceUsage().maxRSS))";

async function run({ shape, mostSeconds, drained, byCount }: Row, options: BenchOptions): Promise<Figure[]> {
  await using stack = new AsyncDisposableStack();
  const cwd = stack.adopt(await mkdtemp(join(tmpdir(), 'kferry-bench-')), (dir) => rm(dir, { recursive: true }));
  const words = drained ? ['drain', drained.join()] : ['balance', '--by', byCount ? 'replicas' : 'bytes'];
  const args = [...words, '--snapshot', 'cluster.json', '--save', 'plan.json', ...options.kferryFlags];

  const figure = await alternate({ ...options, sides: ['kferry'] }, async (_, seed) => {
    const snapshot = layoutOf({ ...shape, seed, topics: Math.ceil(shape.topics * options.scale) });
    await writeFile(join(cwd, 'cluster.json'), formatSnapshot(snapshot));
    const started = performance.now();
    const { code, stderr } = await kferry(args, { cwd, nodeFlags: [...options.nodeFlags, '--import', TELL_PEAK] });
    const seconds = (performance.now() - started) / 1000;
    if (code !== 0) throw new Error(stderr);
    const judged = measure(snapshot, parsePlan(await readFile(join(cwd, 'plan.json'), 'utf8'), 'plan.json'), drained);
    return {
      replicas: snapshot.partitions.reduce((sum, { replicas }) => sum + replicas.length, 0),
      seconds,
      megabytes: (Number(/peak kB (\d+)/.exec(stderr)?.[1]) * 1024) / 1e6,
      overFloor: byCount ? judged.copies / judged.countFloor : judged.copiedBytes / judged.byteFloor,
      percentOff: Number((100 * Math.max(judged.countsOff, byCount ? 0 : judged.bytesOff)).toFixed(4)),
      leaderSpan: judged.leaderSpan,
    };
  });
  return [
    figure('replicas', 'replicas', 'higher'),
    figure('seconds', 'file to file, s', 'lower', { atMost: mostSeconds }),
    figure('megabytes', 'peak memory, MB', 'lower', { atMost: 2000 }),
    ...(drained ? [] : [figure('overFloor', 'copied / floor', 'lower', { atMost: byCount ? 1 : 1.03 })]),
    // A drain only adds to the other brokers, so one that was over its share stays over.
    figure('percentOff', 'furthest from an even share, %', 'lower', drained ? undefined : { atMost: 5 }),
    figure('leaderSpan', 'most leaders less fewest', 'lower', { atMost: 1 }),
  ];
}

const first = (count: number) => Array.from({ length: count }, (_, i) => i + 1);
const small = { shape: GROWN, mostSeconds: 1 };
const large = { shape: HUGE, mostSeconds: 15 };
const rows: Row[] = [
  { name: 'balance-33k', summary: '30 brokers grow to 36', ...small },
  { name: 'counts-33k', summary: 'the same, by counts alone', ...small, byCount: true },
  {
    name: 'drain-33k',
    summary: '3 of 36 brokers are drained',
    ...small,
    shape: { ...GROWN, old: 36, added: 0 },
    drained: first(3),
  },
  { name: 'balance-1.3m', summary: '270 brokers grow to 300', ...large },
  { name: 'counts-1.3m', summary: 'the same, by counts alone', ...large, byCount: true },
  {
    name: 'drain-1.3m',
    summary: '30 of 300 brokers are drained',
    ...large,
    shape: { ...HUGE, old: 300, added: 0 },
    drained: first(30),
  },
];

export default rows.map(
  (row): Benchmark => ({
    name: `planner/${row.name}`,
    summary: row.summary,
    headline: !row.byCount,
    run: (options) => run(row, options),
  }),
);
