import { type Document, isAlias, isMap, isNode, isScalar, isSeq, type Node, parseDocument, visit } from 'yaml';
import { KferryError, messageOf, usageError } from '../model/errors.ts';
import { positionIn } from '../model/files.ts';

export type Path = readonly PropertyKey[];
export type Environment = Readonly<Record<string, string | undefined>>;

/** The only keys that hold numbers. Anywhere else `1.10` or `007` is a name, and must keep its spelling. */
const NUMERIC_KEYS = new Set<unknown>(['version', 'replication_factor']);

/** A parsed YAML file that can say where each of its values stands. */
export class ConfigDocument {
  readonly data: unknown;
  readonly #file: string;
  readonly #text: string;
  readonly #document: Document;

  constructor(file: string, text: string, environment: Environment) {
    this.#file = file;
    // The parser knows LF and CRLF, but not a lone CR.
    this.#text = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
    // Pretty errors quote the line, which may hold a password.
    this.#document = parseDocument(this.#text, { merge: true, prettyErrors: false, logLevel: 'error' });
    const [broken] = [...this.#document.errors, ...this.#document.warnings];
    if (broken) throw this.#syntaxError(broken.pos[0], broken.code, broken.message);
    this.#settleScalars(environment);
    try {
      this.data = this.#document.toJS({ maxAliasCount: 10_000 });
    } catch (cause) {
      throw this.#errorAt(0, `${messageOf(cause)}.`, 'Check the anchors (&name) and aliases (*name).');
    }
  }

  /** An error at a value, or at its key. A path that leads nowhere gives the nearest place on the way. */
  error(path: Path, message: string, remedy: string, at: 'key' | 'value' = 'value'): KferryError {
    let node: unknown = this.#document.contents;
    let place = node;
    for (const [depth, step] of path.entries()) {
      if (isAlias(node)) node = node.resolve(this.#document);
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const wantsKey = depth < path.length - 1 || at === 'key' || !isScalar(node) || node.value === null;
      place = (wantsKey ? pair?.key : undefined) ?? node ?? place;
    }
    return this.#errorAt(isNode(place) ? startOf(place) : 0, message, remedy);
  }

  /** Runs a check of one value, and puts the value's place in front of its error. */
  check<T>(path: Path, parse: () => T): T {
    try {
      return parse();
    } catch (error) {
      throw error instanceof KferryError ? this.error(path, error.message, error.remedy) : error;
    }
  }

  /** Variables are filled in after parsing, so that no secret can change the file's structure. */
  #settleScalars(environment: Environment): void {
    visit(this.#document, {
      Alias: (_, alias) => {
        if (alias.resolve(this.#document)) return;
        throw this.#errorAt(startOf(alias), 'A value that starts with * is an alias in YAML.', 'Put it in quotes.');
      },
      Scalar: (role, scalar, parents) => {
        const pair = parents.at(-1);
        const key = role === 'value' && pair && 'key' in pair && isScalar(pair.key) ? pair.key.value : undefined;
        if (role === 'key' && scalar.value === '__proto__') {
          throw this.#errorAt(startOf(scalar), '"__proto__" cannot be a key or a name.', 'Choose another name.');
        }
        if (typeof scalar.value === 'number' && !NUMERIC_KEYS.has(key)) scalar.value = scalar.source;
        if (typeof scalar.value !== 'string' || role === 'key') return;
        scalar.value = scalar.value.replace(/\$(\$)?\{([^{}]*)\}/g, (whole, escaped: unknown, inner: string) =>
          escaped ? whole.slice(1) : this.#variable(inner, environment, scalar),
        );
      },
    });
  }

  #variable(inner: string, environment: Environment, place: Node): string {
    const [, name = '', fallback] = /^([A-Za-z_]\w*)(?::-(.*))?$/s.exec(inner) ?? [];
    const value = (Object.hasOwn(environment, name) && environment[name]) || fallback;
    if (value !== undefined) return value;
    const fail = (message: string, remedy: string) => this.#errorAt(startOf(place), message, remedy);
    if (!name) throw fail('This is not a variable.', 'Write ${NAME} or ${NAME:-default}, or $${ for a plain ${.');
    const remedy =
      name === 'topic' ? 'In "rename", write {topic} with no $.' : `Set it, or write \${${name}:-default}.`;
    throw fail(`The environment variable ${name} is not set.`, remedy);
  }

  #syntaxError(index: number, code: string, why: string): KferryError {
    const line = this.#text.slice(this.#text.lastIndexOf('\n', index - 1) + 1).split('\n', 1)[0] ?? '';
    const remedies: [boolean, string][] = [
      [code === 'BAD_DQ_ESCAPE', "Put patterns in single quotes, as in 'logs\\..*'."],
      [/^```/m.test(this.#text), 'Remove the ``` lines, which are Markdown.'],
      [code === 'DUPLICATE_KEY', 'Remove one of the two.'],
      [code === 'MULTIPLE_DOCS', 'Remove the "---" line.'],
      [code === 'TAB_AS_INDENT', 'Indent with spaces.'],
      [/(?<!["'])\$\{/.test(line), 'Put the value in quotes, as in "${VAR}".'],
    ];
    const remedy = remedies.find(([applies]) => applies)?.[1];
    // Some of the parser's messages go on to quote the file, and so perhaps a secret.
    const reason = code === 'MULTIPLE_DOCS' ? 'it holds a second document' : why.replace(/(: |; | \\).*/s, '');
    return this.#errorAt(
      index,
      `This is not valid YAML: ${reason}.`,
      remedy ?? 'Check the quotes and the indentation.',
    );
  }

  #errorAt(index: number, message: string, remedy: string): KferryError {
    return usageError({
      code: 'BAD_CONFIG',
      message: `${positionIn(this.#file, this.#text, index)}: ${message}`,
      remedy,
    });
  }
}

const startOf = (node: Node) => node.range?.[0] ?? 0;
