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

/** Of a pattern, and of a text, for JavaScript's own engine. Its stack for backtracking grows with the text. */
const LONGEST_NATIVE = 1000;
const CHARACTER = String.raw`(?:[\w .:/@=,-]|\\[.dw]|\[\^?(?:\w-\w|\w(?!-))+\])`;
const SIMPLE_ROW = new RegExp(`^${CHARACTER}*(?:${CHARACTER}[*+]${CHARACTER}*)?$`);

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
    const quick = nativeTwin(source);
    return {
      source,
      matches: (name) => (quick && name.length <= LONGEST_NATIVE ? quick.test(name) : regex.testExact(name)),
    };
  } catch (cause) {
    const why = messageOf(cause).replace('error parsing regexp: ', '');
    throw bad(`is not a regular expression: ${why}`, "Patterns match the whole name, as in 'orders\\..*'.", cause);
  }
}

/**
 * JavaScript's engine is several times quicker, which a record filter feels, but it backtracks. So it gets only what
 * both read alike and what stays linear: choices among rows of single characters, with one repetition to a row.
 */
function nativeTwin(source: string): RegExp | undefined {
  if (source.length > LONGEST_NATIVE || !source.split('|').every((row) => SIMPLE_ROW.test(row))) return undefined;
  // JavaScript's dot also leaves out CR and two Unicode separators.
  return new RegExp(`^(?:${source.replace(/(?<!\\)\./g, '[^\\n]')})$`, 'u');
}

export function matchesAny(patterns: readonly Pattern[], name: string): boolean {
  return patterns.some((pattern) => pattern.matches(name));
}
