import { formatAddress, parseBootstrap } from '../kafka/address.ts';
import { usageError } from '../model/errors.ts';
import { type Pattern, parsePattern } from '../model/patterns.ts';
import { isLegalTopicName, STATE_TOPIC_PREFIX } from '../model/topics.ts';
import type { Start } from './config.ts';

/** Checks of single values that both the file and the flags take. */

const bad = (message: string, remedy: string) => usageError({ code: 'BAD_VALUE', message, remedy });

/** One spelling for a list of addresses. Like the Java client, this ignores listener names and empty entries. */
export function plainBootstrap(text: string): string {
  // A login is no address, and the error must not quote it.
  const entries = text.replace(/^.*@/s, '…@').split(',');
  const addresses = entries.flatMap((entry) => entry.trim().replace(/^[\w-]+:\/\//, '') || []);
  return parseBootstrap(addresses.join(',')).map(formatAddress).join(',');
}

/** Outside brackets and braces: a doubled backslash, or a character that is neither a name's nor an operator. */
const STRAY = /\\\\|[^\w.\-\\+*?()|[\]{}^$:<>=!]/u;

/** A pattern that can match no topic would, in `exclude` or `residency`, silently let through what it was to keep in. */
export function parseTopicPattern(source: string): Pattern {
  const stray = STRAY.exec(source.replace(/\{[^{}]*\}|\[[^[\]]*\]/g, '.'))?.[0];
  if (stray === undefined) return parsePattern(source);
  const [what, remedy] =
    stray === '\\\\'
      ? ['a doubled backslash', "In single quotes write it once, as in 'logs\\..*'."]
      : [`"${stray}"`, "Take it out. Several patterns are a list, [orders, 'logs\\..*'], or a flag with commas."];
  const message = `The pattern "${source.slice(0, 200)}" has ${what}, and no topic name does.`;
  throw usageError({ code: 'BAD_PATTERN', message, remedy });
}

export function parseStart(text: string): Start {
  const word = text.trim().toLowerCase();
  if (word === 'beginning' || word === 'earliest') return 'beginning';
  if (word === 'end' || word === 'latest') return 'end';
  // Workers run in several time zones, so a time without one would mean several things.
  const day = /^(\d{4}-\d\d-\d\d)[t ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:\d\d)$/.exec(word)?.[1];
  const timestampMs = Date.parse(word.toUpperCase());
  // Date.parse reads 30 February as a day in March.
  if (day && timestampMs >= 0 && new Date(day).toISOString().startsWith(day)) return { timestampMs };
  throw bad(
    `"${text}" is not a place to start.`,
    'Write beginning, end, or a time with its zone: 2026-03-01T09:00:00Z.',
  );
}

export function parseRename(template: string): string {
  const sample = template.replace(/\{(source|topic)\}/g, 'x');
  if (isLegalTopicName(sample) && !sample.startsWith(STATE_TOPIC_PREFIX) && !sample.startsWith('__')) return template;
  throw bad(
    `"${template}" does not make a topic name that kferry may write to.`,
    "Use {source}, {topic}, letters, digits, dots, dashes and underscores, as in '{source}.{topic}'.",
  );
}

export function parseRegion(text: string): string {
  if (/^[\w.-]{1,64}$/.test(text.trim())) return text.trim().toLowerCase();
  throw bad(`"${text}" is not a region's name.`, 'Use one word, such as eu or us-east-1.');
}
