import { parse, type ParseError, printParseErrorCode } from 'jsonc-parser';
import { type KferryError, usageError } from '../../model/errors.ts';
import { positionIn } from '../../model/files.ts';
import { parseProperties } from '../client-properties.ts';

interface Entry {
  value: string;
  line: number;
}

/** A line that has lost its "\" turns a secret into a key, so only what looks like a setting's name is ever shown. */
const SHOWN_KEY =
  /^(?:[\w-]{1,32}(?:->[\w-]{1,32})?(?:\.[a-z][a-z\d_-]{0,23})+|name|topics|groups|clusters|transforms)$/i;

/** The settings of another tool's config, which remembers those that were looked at. */
export class PeerKeys {
  readonly #path: string;
  readonly #entries: ReadonlyMap<string, Entry>;
  readonly #byLowerCase: ReadonlyMap<string, string>;
  readonly #unread: Set<string>;

  constructor(path: string, text: string) {
    this.#path = path;
    this.#entries = /^\s*[{[]/.test(text) ? connectorEntries(path, text) : propertyEntries(path, text);
    this.#byLowerCase = new Map(this.#entries.keys().map((key) => [key.toLowerCase(), key]));
    this.#unread = new Set(this.#entries.keys());
  }

  /** The first of these keys that is set, as the file spells it. All of them count as read. */
  find(...keys: string[]): string | undefined {
    const found = keys.flatMap((key) =>
      this.#entries.has(key) ? key : (this.#byLowerCase.get(key.toLowerCase()) ?? []),
    );
    for (const key of found) this.#unread.delete(key);
    return found[0];
  }

  text(...keys: string[]): string | undefined {
    const key = this.find(...keys);
    return key && this.#entries.get(key)?.value.trim();
  }

  list(...keys: string[]): string[] | undefined {
    return this.text(...keys)
      ?.split(',')
      .map((item) => item.trim())
      .filter(Boolean);
  }

  flag(...keys: string[]): boolean | undefined {
    const value = this.text(...keys)?.toLowerCase();
    if (value === undefined || value === 'true' || value === 'false')
      return value === undefined ? undefined : value === 'true';
    throw this.wrong(keys, 'must be true or false', 'Correct it.');
  }

  /** Undefined for the -1 or 0 that stands for a default. */
  count(...keys: string[]): number | undefined {
    const value = this.text(...keys) ?? '0';
    if (/^-?\d+$/.test(value)) return Number(value) > 0 ? Number(value) : undefined;
    throw this.wrong(keys, 'must be a whole number', 'Correct it.');
  }

  /** The keys that start with the prefix and go on as the pattern says. They count as read. */
  under(prefix: string, rest: RegExp): string[] {
    const fits = (key: string) =>
      key.toLowerCase().startsWith(prefix.toLowerCase()) && rest.test(key.slice(prefix.length));
    const found = [...this.#entries.keys()].filter(fits);
    this.find(...found);
    return found.map((key) => this.#shown(key));
  }

  /** Safe to print. */
  get unread(): string[] {
    return [...this.#unread].map((key) => this.#shown(key));
  }

  wrong(keys: string[], problem: string, remedy: string): KferryError {
    const key = this.find(...keys);
    const where = key ? `${this.#path}:${this.#entries.get(key)?.line}:1` : this.#path;
    return usageError({ code: 'BAD_IMPORT', message: `${where}: ${key ?? keys[0]} ${problem}.`, remedy });
  }

  #shown(key: string): string {
    return SHOWN_KEY.test(key) ? key : `the key on line ${this.#entries.get(key)?.line}`;
  }
}

function propertyEntries(path: string, text: string): Map<string, Entry> {
  return new Map(
    parseProperties(text, path)
      .values()
      .map(({ key, value, startingLineNumber }) => [key, { value, line: startingLineNumber }]),
  );
}

/** Connect's REST API shows a connector with its name, or its config alone. */
function connectorEntries(path: string, text: string): Map<string, Entry> {
  const bad = (index: number, problem: string) =>
    usageError({
      code: 'BAD_IMPORT',
      message: `${positionIn(path, text, index)}: ${problem}.`,
      remedy: "Give one connector's JSON, as GET /connectors/NAME shows it.",
    });
  const errors: ParseError[] = [];
  const json = parseShallow(text, errors);
  if (errors[0]) throw bad(errors[0].offset, `this is not valid JSON (${printParseErrorCode(errors[0].error)})`);
  if (!isObject(json)) throw bad(0, 'this is not a connector');
  const config = isObject(json['config']) ? { name: json['name'], ...json['config'] } : json;
  const lineOf = new Map(
    text
      .split(/\r\n|\r|\n/)
      .flatMap((line, index) => [...line.matchAll(/"([^"\\]*)"\s*:/g)].map(([, key]) => [key, index + 1])),
  );
  const entries = Object.entries(config).filter(([, value]) => value !== null && value !== undefined);
  return new Map(entries.map(([key, value]) => [key, { value: [value].flat().join(','), line: lineOf.get(key) ?? 1 }]));
}

/** The parser recurses, so absurd nesting is no connector. */
function parseShallow(text: string, errors: ParseError[]): unknown {
  try {
    return parse(text, errors);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
