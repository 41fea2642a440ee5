// The command line as Kafka's scripts read it, and their words for what is wrong with it.

import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import { KferryError, usageError } from '../../model/errors.ts';

/** Wrong flags, which every script reports on stderr. */
export class Misuse extends KferryError {
  constructor(message: string, remedy = '') {
    super({ code: 'SCRIPT_USAGE', kind: 'usage', message, remedy });
  }
}

export function badValue(message: string, remedy: string): KferryError {
  return usageError({ code: 'BAD_VALUE', message, remedy });
}

/** The flags on a command line, by their names without dashes, in the order given. */
export class Given {
  readonly #values = new Map<string, string[]>();

  /** Hears each flag as the command parses it. */
  constructor(command: CommandUnknownOpts) {
    const names = new Set(command.options.map((option) => option.name()));
    for (const name of names) {
      command.on(`option:${name}`, (value = '') => this.#values.set(name, [...this.all(name), String(value)]));
    }
    // Kafka's parser takes one dash for two.
    const withTwoDashes = (word: string) => (names.has(/^-([^=]+)/.exec(word)?.[1] ?? '') ? `-${word}` : word);
    const parseOptions = command.parseOptions.bind(command);
    command.parseOptions = (words) => parseOptions(words.map(withTwoDashes));
  }

  get names(): string[] {
    return [...this.#values.keys()];
  }

  has(name: string): boolean {
    return this.#values.has(name);
  }

  all(name: string): string[] {
    return this.#values.get(name) ?? [];
  }

  text(name: string): string | undefined {
    const [value, another] = this.all(name);
    if (another === undefined) return value;
    throw badValue(`Found multiple arguments for option ${name}, but you asked for only one`, `Give --${name} once.`);
  }

  /** A whole number that fits Java's `int`, or its `long`. */
  number(name: string, bits: 32 | 64 = 32): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (isWholeNumber(text, bits)) return Number(text);
    throw badValue(`Cannot parse argument '${text}' of option ${name}`, `Give --${name} a whole number, with no unit.`);
  }

  /** The one of `actions` that is given. */
  action<Action extends string>(actions: readonly Action[], listed: string): Action {
    const [action, another] = actions.filter((name) => this.has(name));
    if (action && !another) return action;
    throw new Misuse(`Command must include exactly one action: ${listed}`);
  }

  require(name: string): void {
    if (!this.has(name)) throw new Misuse(`Missing required argument "[${name}]"`);
  }

  forbid(name: string, others: readonly string[]): void {
    const other = this.has(name) && others.find((each) => this.has(each));
    if (other) throw new Misuse(`Option "[${name}]" can't be used with option "[${other}]"`);
  }
}

function isWholeNumber(text: string, bits: number): boolean {
  return /^[-+]?\d{1,30}$/.test(text) && BigInt.asIntN(bits, BigInt(text)) === BigInt(text);
}

/** As in Java, separators at the end leave no empty parts. */
export function split(text: string, separator: string): string[] {
  const parts = text.split(separator);
  while (parts.length > 1 && parts.at(-1) === '') parts.pop();
  return parts;
}

export function parseBrokerIds(list: string, separator: string): number[] {
  return split(list, separator).map((part) => {
    if (isWholeNumber(part.trim(), 32)) return Number(part);
    throw badValue(`For input string: "${part.trim()}"`, `Give broker ids, with "${separator}" between them.`);
  });
}

export function repeatsIn<T>(items: readonly T[]): T[] {
  const seen = new Set<T>();
  return [...new Set(items.filter((item) => seen.size === seen.add(item).size))];
}
