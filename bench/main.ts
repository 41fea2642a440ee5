import { readdirSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import type { Benchmark, BenchOptions, Side } from './benchmark.ts';
import { report } from './report.ts';

const USAGE = `Usage: npm run bench -- [NAME… | all] [FLAGS]

With no name, runs the benchmarks marked * below. A suite's name, such as "mirror", runs all its rows.

  --runs N               runs of each side (default 3)
  --scale X              multiplies the size of the work (default 1)
  --only kferry|rival    runs one side
  --node-flag=FLAG       for kferry's Node, such as --node-flag=--cpu-prof; may be repeated
  --kferry-flag=WORD     a further argument for kferry; may be repeated
  --rival-set NAME=VALUE overrides a setting of the rival; may be repeated

KFERRY_TEST_BIN=src/cli/main.ts runs the source in place of the build.
`;

async function discover(): Promise<Benchmark[]> {
  const folder = new URL('suites/', import.meta.url);
  const files = readdirSync(folder).filter((file) => file.endsWith('.ts'));
  const suites = await Promise.all(files.map((file) => import(new URL(file, folder).href)));
  return suites.flatMap((suite) => suite.default);
}

function refuse(problem: string): never {
  console.error(`${problem} Run with --help for the names and flags.`);
  process.exit(2);
}

function select(all: Benchmark[], names: string[]): Benchmark[] {
  if (names.length === 0) return all.filter(({ headline }) => headline);
  const chosen = names.flatMap((wanted) => {
    const found = all.filter(({ name }) => wanted === 'all' || name === wanted || name.startsWith(`${wanted}/`));
    return found.length > 0 ? found : refuse(`No benchmark is named "${wanted}".`);
  });
  return [...new Set(chosen)];
}

const { values: flags, positionals: names } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: 'string', default: '3' },
    scale: { type: 'string', default: '1' },
    only: { type: 'string' },
    'node-flag': { type: 'string', multiple: true, default: [] },
    'kferry-flag': { type: 'string', multiple: true, default: [] },
    'rival-set': { type: 'string', multiple: true, default: [] },
    help: { type: 'boolean' },
  },
});
const all = await discover();
if (flags.help) {
  console.log(USAGE);
  for (const { name, summary, headline } of all) console.log(`${headline ? '*' : ' '} ${name.padEnd(24)} ${summary}`);
  process.exit(0);
}

const options: BenchOptions = {
  runs: Number(flags.runs),
  scale: Number(flags.scale),
  sides: (['rival', 'kferry'] as Side[]).filter((side) => (flags.only ?? side) === side),
  nodeFlags: flags['node-flag'],
  kferryFlags: flags['kferry-flag'],
  rivalSettings: Object.fromEntries(flags['rival-set'].map((setting) => setting.split(/=(.*)/s))),
  note: (text) => console.error(`  [${(performance.now() / 1000).toFixed(0)} s] ${text}`),
};
if (!(options.runs >= 1 && options.scale > 0)) refuse('--runs and --scale take numbers above zero.');
if (options.sides.length === 0) refuse('--only takes "kferry" or "rival".');

process.env.KFERRY_TEST_BIN ||= 'bin/kferry.js';
// Exiting, unlike dying of the signal, ends the commands that are being measured.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

const chosen = select(all, names);
console.log(`${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`);
for (const benchmark of chosen) {
  options.note(benchmark.name);
  try {
    await report(benchmark, await benchmark.run(options));
  } catch (error) {
    console.error(`${benchmark.name} failed:`, error);
    process.exitCode = 1;
  }
}
