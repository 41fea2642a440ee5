import { resolve } from 'node:path';
import { type KferryError, usageError } from '../model/errors.ts';

/** Where a Java client's settings came from. */
export interface KeysOrigin {
  /** The start of an error about a key, such as `FILE:LINE:COLUMN`. */
  where(key: string): string;
  /** Makes a path absolute. The default starts from the working directory, as Java does. */
  locate?(path: string): string;
}

/** A Java client's settings, and which of them have been looked at. Keys may be in any letter case. */
export class ClientKeys {
  readonly #entries = new Map<string, { key: string; value: string }>();
  readonly #used = new Set<string>();
  readonly #origin: KeysOrigin;

  constructor(entries: Iterable<readonly [string, string]>, origin: KeysOrigin) {
    for (const [key, value] of entries) this.#entries.set(key.toLowerCase(), { key, value });
    this.#origin = origin;
  }

  /** As spelled, in order. */
  get unused(): string[] {
    return [...this.#entries].filter(([name]) => !this.#used.has(name)).map(([, { key }]) => key);
  }

  /** Trimmed, as by Kafka's `ConfigDef`. It may be empty. */
  raw(key: string): string | undefined {
    this.#used.add(key);
    return this.#entries.get(key)?.value.trim();
  }

  text(key: string): string | undefined {
    return this.raw(key) || undefined;
  }

  list(key: string): string[] | undefined {
    return this.text(key)
      ?.split(/\s*,\s*/)
      .filter(Boolean);
  }

  /** A wrong value is not quoted: a misplaced line break can put a secret there. */
  oneOf<const Choice extends string>(key: string, choices: readonly Choice[]): Choice | undefined {
    const value = this.text(key)?.toLowerCase();
    const choice = choices.find((each) => each.toLowerCase() === value);
    if (choice !== undefined || value === undefined) return choice;
    throw this.wrong(key, 'has a value that kferry does not know', `Use one of ${choices.join(', ')}, with no quotes.`);
  }

  locate(path: string): string {
    return this.#origin.locate?.(path) ?? resolve(path);
  }

  /** The same origin, for the settings that a key such as `sasl.jaas.config` holds inside it. */
  within(key: string, entries: Iterable<readonly [string, string]>): ClientKeys {
    return new ClientKeys(entries, { where: () => this.#where(key), locate: (path) => this.locate(path) });
  }

  wrong(key: string, problem: string, remedy: string): KferryError {
    return usageError({ code: 'BAD_CLIENT_PROPERTIES', message: `${this.#where(key)}: ${key} ${problem}.`, remedy });
  }

  #where(key: string): string {
    return this.#origin.where(this.#entries.get(key)?.key ?? key);
  }
}
