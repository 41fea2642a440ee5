import { parseArgs } from 'node:util';
import { longLink } from './long-link.ts';
import { storm } from './storm.ts';

const USAGE = `Injects faults into real kferry processes and real clusters on this machine, and judges every record.

  npm run chaos -- --seconds 600 --seed 7
  npm run chaos -- --long-link --cut-seconds 600

  --seconds N      how long to inject faults (default 60)
  --seed N         picks the faults and their lengths (default 1)
  --without REGEX  leave out the faults whose names match
  --long-link      in place of that: 100 ms links, rolling restarts and a cut, with the worker's peak memory
  --cut-seconds N  how long that cut lasts (default 600)`;

const [text, flag] = [{ type: 'string' }, { type: 'boolean' }] as const;
const options = { seconds: text, seed: text, without: text, 'long-link': flag, 'cut-seconds': text, help: flag };
const { values: flags } = parseArgs({ options });
const numbers = [flags.seconds ?? 60, flags.seed ?? 1, flags['cut-seconds'] ?? 600].map(Number);
if (flags.help || !numbers.every((number) => Number.isInteger(number) && number >= 0)) {
  console.log(USAGE);
  process.exit(flags.help ? 0 : 2);
}

// Workers and brokers are ended on exit, which a signal alone would skip.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

// Node takes about 25 MB more to run the source, and the limit on memory is the built command's.
process.env.KFERRY_TEST_BIN ||= 'bin/kferry.js';

const [seconds, seed, cutSeconds] = numbers as [number, number, number];
const say = (line: string) => console.error(`${process.uptime().toFixed(0).padStart(4)} s  ${line}`);
const without = flags.without === undefined ? undefined : new RegExp(flags.without);
const report = flags['long-link'] ? await longLink(cutSeconds, say) : await storm({ seconds, seed, without, say });
const injected = 'faults' in report ? Object.values(report.faults).reduce((sum, count) => sum + count, 0) : undefined;
console.log(JSON.stringify({ injected, ...report }, null, 2));
process.exit(report.violations.length > 0 ? 1 : 0);
