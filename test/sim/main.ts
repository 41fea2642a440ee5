import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import { parseArgs } from 'node:util';
import { applyMutant, MUTANTS } from './mutants.ts';

const USAGE = `Runs the mirror against modelled brokers, and judges what the target holds.

  npm run sim -- --seeds 10000        seeds 1 to 10,000
  npm run sim -- --seed 4711 --trace  one seed, with every request and fault

  --seed N       the first seed (default 1)
  --seeds N      how many (default 1 with --seed, and otherwise 1000)
  --faults REGEX only the faults whose names match
  --trace        print what happens
  --mutant NAME  take a safeguard out: ${Object.keys(MUTANTS).join(', ')}
  --bail         end at the first seed that fails
  --json         print only the summary, as JSON`;

const [text, flag] = [{ type: 'string' }, { type: 'boolean' }] as const;
const options = {
  seed: text,
  seeds: text,
  mutant: text,
  faults: text,
  trace: flag,
  bail: flag,
  json: flag,
  help: flag,
};
const { values: flags } = parseArgs({ options });
const first = Number(flags.seed ?? 1);
const count = Number(flags.seeds ?? (flags.seed ? 1 : 1000));
if (flags.help || !Number.isInteger(first) || !Number.isInteger(count) || count < 1) {
  console.log(USAGE);
  process.exit(flags.help ? 0 : 2);
}

// A worker signs its journal writes with these. Their length would change what a seed does from machine to machine.
process.env.USER = 'sim';
Object.defineProperty(process, 'pid', { value: 1 });
os.hostname = () => 'sim';
syncBuiltinESMExports();
if (!flags.trace) Error.stackTraceLimit = 0;
if (flags.mutant) applyMutant(flags.mutant);

const { simulate } = await import('./run/simulate.ts');
const only = flags.faults === undefined ? undefined : new RegExp(flags.faults);
const failed = [];
const counts: Record<string, number> = {};
const fingerprints: string[] = [];
for (let seed = first; seed < first + count && !(flags.bail && failed.length > 0); seed++) {
  const outcome = await simulate(seed, { only, trace: flags.trace ? console.log : undefined });
  fingerprints.push(outcome.fingerprint);
  for (const [what, times] of Object.entries(outcome.counts)) counts[what] = (counts[what] ?? 0) + times;
  if (outcome.violations.length === 0) continue;
  failed.push({ seed, violations: outcome.violations });
  if (flags.json) continue;
  for (const { check, detail } of outcome.violations.slice(0, 3)) console.log(`seed ${seed} ${check}: ${detail}`);
}

if (flags.json) console.log(JSON.stringify({ failed, counts, fingerprints }));
else {
  for (const what of Object.keys(counts).sort()) console.log(`${String(counts[what]).padStart(9)}  ${what}`);
  const { user, system } = process.cpuUsage();
  const eachMs = Math.round((user + system) / 1000 / fingerprints.length);
  console.log(`${failed.length} of ${fingerprints.length} seeds failed. A seed took ${eachMs} ms of CPU.`);
  if (failed[0]) console.log(`To replay: npm run sim -- --seed ${failed[0].seed} --trace`);
}
process.exitCode = failed.length > 0 ? 1 : 0;
