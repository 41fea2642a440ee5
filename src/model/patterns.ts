import { RE2JS } from 're2js';
import { messageOf, usageError } from './errors.ts';

/** A regular expression over a whole topic or group name, matched in linear time. */
export interface Pattern {
  readonly source: string;
  readonly matches: (name: string) => boolean;
}

/** Group ids and topic names are at most 32,767 and 249 characters, but one pattern may list many. */
const LONGEST_PATTERN = 100_000;

/** A star after a plain character repeats that character, which nobody means in a name; `?` alone is a real regex. */
const GLOB_STAR = /(?:^|(?<!\\)[\w-]|[|(]|\\\.)\*/;

export function parsePattern(source: string): Pattern {
  const bad = (why: string, remedy: string, cause?: unknown) =>
    usageError({ code: 'BAD_PATTERN', message: `The pattern "${source.slice(0, 200)}" ${why}.`, remedy, cause });

  if (source === '') throw bad('is empty', "Name a topic, or use '.*' for all.");
  if (source.length > LONGEST_PATTERN) throw bad(`is over ${LONGEST_PATTERN} characters`, 'Split it into several.');
  if (GLOB_STAR.test(source.replace(/\[[^\]]*\]/g, '[]'))) {
    const regex = source.replace(/(?<![.\])]|\\\w)\*|(?<=\\\.)\*/g, '.*');
    throw bad('looks like a shell glob, but patterns are regular expressions', `Write '${regex}'.`);
  }
  if (/\(\?<?[=!]/.test(source)) {
    throw bad('uses lookahead or lookbehind, which kferry does not support', 'List what to leave out under "exclude".');
  }
  try {
    const regex = RE2JS.compile(source);
    return { source, matches: (name) => regex.testExact(name) };
  } catch (cause) {
    const why = messageOf(cause).replace('error parsing regexp: ', '');
    throw bad(`is not a regular expression: ${why}`, "Patterns match the whole name, as in 'orders\\..*'.", cause);
  }
}

export function matchesAny(patterns: readonly Pattern[], name: string): boolean {
  return patterns.some((pattern) => pattern.matches(name));
}
