import type { KferryError } from '../model/errors.ts';
import type { ConfigDocument, Path } from './document.ts';
import { NAME, NAME_RULE } from './names.ts';

/** A key of the config file. What is read through it fails with its line and column. */
export class Place {
  readonly #document: ConfigDocument;
  readonly #path: Path;

  constructor(document: ConfigDocument, path: Path) {
    this.#document = document;
    this.#path = path;
  }

  at(...steps: Path): Place {
    return new Place(this.#document, [...this.#path, ...steps]);
  }

  /** The entry of a cluster or mirror, whose key is its name. */
  named(name: string): Place {
    if (NAME.test(name)) return this.at(name);
    throw this.at(name).error(`"${name}" cannot be a name.`, `Use ${NAME_RULE}.`);
  }

  error(message: string, remedy: string): KferryError {
    return this.#document.error(this.#path, message, remedy);
  }

  value<T>(text: string | undefined, parse: (text: string) => T): T | undefined {
    return text === undefined ? undefined : this.#document.check(this.#path, () => parse(text));
  }

  /** One value stands for a list of one. */
  list<T>(given: string | readonly string[] | undefined, parse: (text: string) => T): T[] {
    if (typeof given === 'string') return [this.#document.check(this.#path, () => parse(given))];
    return (given ?? []).map((text, i) => this.#document.check([...this.#path, i], () => parse(text)));
  }
}
