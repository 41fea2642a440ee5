import { Terminal } from '../src/cli/terminal.ts';
import { type Benchmark, type Figure, formatNumber } from './benchmark.ts';

function median(values: number[] = []): number | undefined {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return sorted.length === 0 ? undefined : (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}

function summary(values: number[] = []): string {
  if (values.length <= 1) return values.map(formatNumber).join();
  const [middle, least, most] = [median(values)!, Math.min(...values), Math.max(...values)].map(formatNumber);
  return `${middle} (${least} to ${most})`;
}

function row({ name, kferry, rival, better, target = {} }: Figure): string[] {
  const [ours, theirs] = [median(kferry), median(rival)];
  let ratio: number | undefined;
  if (ours !== undefined && theirs !== undefined) ratio = better === 'higher' ? ours / theirs : theirs / ours;

  const checks: [text: string, met: boolean | undefined][] = [];
  const { ratio: leastRatio, atLeast, atMost } = target;
  if (leastRatio !== undefined) checks.push([`${leastRatio}x`, ratio === undefined ? ratio : ratio >= leastRatio]);
  if (atLeast !== undefined) checks.push([`at least ${atLeast}`, ours === undefined ? ours : ours >= atLeast]);
  if (atMost !== undefined) checks.push([`at most ${atMost}`, ours === undefined ? ours : ours <= atMost]);
  const judged = checks.length > 0 && checks.every(([, met]) => met !== undefined);
  return [
    name,
    summary(kferry),
    summary(rival),
    ratio !== undefined && Number.isFinite(ratio) ? `${formatNumber(ratio)}x` : '',
    checks.map(([text]) => text).join(', '),
    judged ? (checks.every(([, met]) => met) ? 'met' : 'MISSED') : '',
  ];
}

/** Prints each figure's median and range beside its target. */
export async function report({ name, summary, rival = '' }: Benchmark, figures: Figure[]): Promise<void> {
  const terminal = new Terminal();
  terminal.print(`\n${name}: ${summary}`, 'bold');
  await terminal.table(['Median (range)', 'kferry', rival, 'Better by', 'Target', ''], figures.map(row));
}
