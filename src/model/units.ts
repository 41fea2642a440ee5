import prettyBytes from 'pretty-bytes';
import prettyMs from 'pretty-ms';
import { usageError } from './errors.ts';

const BYTES = new Map([
  ['b', 1],
  ...['k', 'm', 'g', 't'].flatMap((prefix, i): [string, number][] => [
    [`${prefix}b`, 1000 ** (i + 1)],
    [`${prefix}ib`, 1024 ** (i + 1)],
  ]),
]);
const MILLISECONDS = new Map([
  ['ms', 1],
  ['s', 1000],
  ['m', 60_000],
  ['h', 3_600_000],
  ['d', 86_400_000],
]);

function quantity(text: string, units: Map<string, number>): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([a-z%]+)$/.exec(text.trim().toLowerCase()) ?? [];
  const scale = units.get(unit);
  return scale === undefined ? undefined : Number(amount) * scale;
}

function reject(text: string, what: string, examples: string): never {
  throw usageError({
    code: 'BAD_QUANTITY',
    message: `"${text}" is not ${what}.`,
    remedy: `Give a number with its unit, such as ${examples}.`,
  });
}

/** `100Mb` reads as megabits to a network engineer and as megabytes to everyone else, so it is neither. */
const bytesIn = (text: string) => (/[KMGT]i?b/.test(text) ? undefined : quantity(text, BYTES));

/** Bytes a second. */
export function parseRate(text: string): number {
  const rate = Math.round(bytesIn(text.trim().replace(/\/s$/i, '')) ?? 0);
  return rate > 0 ? rate : reject(text, 'a rate in bytes a second, above zero', '100MiB/s');
}

export function parseDurationMs(text: string): number {
  return Math.round(quantity(text, MILLISECONDS) ?? reject(text, 'a duration', '30s, 5m or 2h'));
}

/** `5%` is 0.05. */
export function parsePercent(text: string): number {
  return (quantity(text, new Map([['%', 1]])) ?? reject(text, 'a percentage', '5%')) / 100;
}

export const formatBytes = (bytes: number) => prettyBytes(bytes, { binary: true });
export const formatRate = (bytesPerSecond: number) => `${formatBytes(bytesPerSecond)}/s`;
export const formatDuration = (ms: number) => prettyMs(ms, { unitCount: 2, secondsDecimalDigits: ms < 10_000 ? 1 : 0 });
export const formatCount = (count: number) => Math.round(count).toLocaleString('en-US');

/** `1 topic`, `1,200 topics`. */
export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : nouns}`;
}

/** `a, b, c and 12 more`. */
export function firstFew(names: readonly (string | number)[], shown = 5): string {
  const more = names.length - shown;
  return more > 0 ? `${names.slice(0, shown).join(', ')} and ${formatCount(more)} more` : names.join(', ');
}
