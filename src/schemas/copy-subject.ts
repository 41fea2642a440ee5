import { KferryError } from '../model/errors.ts';
import { RegistryError } from './http.ts';
import type { Reference, Registered, Schema, SchemaRegistry } from './registry.ts';
import { topicOfSubject } from './subjects.ts';

const DEEPEST_REFERENCE = 100;
const MOST_ATTEMPTS = 5;

export interface Copied {
  source: Registered;
  target: Registered;
}

export interface CopyRules {
  /** A subject's name in the target. */
  rename(subject: string): string;
  readOnly: boolean;
  /** Throws if this topic's schemas must not go to the target. */
  checkResidency(topic: string): Promise<void>;
}

/** Copies versions of subjects from one registry to another, references first. Any number of workers may do so at once. */
export class SubjectCopier {
  readonly #source: SchemaRegistry;
  readonly #target: SchemaRegistry;
  readonly #rules: CopyRules;
  readonly #copied = new Map<string, Copied>();

  constructor(source: SchemaRegistry, target: SchemaRegistry, rules: CopyRules) {
    this.#source = source;
    this.#target = target;
    this.#rules = rules;
  }

  /** Oldest first, since each version must be compatible with those before. */
  async copy(subject: string, keepIds: boolean): Promise<Copied[]> {
    const copied: Copied[] = [];
    for (const version of await this.#source.versions(subject)) {
      const one = await this.#copyVersion(subject, version, keepIds, 0);
      if (one) copied.push(one);
    }
    return copied;
  }

  /** After a hard delete, a version's number can come back for another schema. */
  forget(): void {
    this.#copied.clear();
  }

  async #copyVersion(subject: string, version: number, keepIds: boolean, depth: number): Promise<Copied | undefined> {
    const key = `${version} ${subject}`;
    const known = this.#copied.get(key);
    if (known) return known;
    if (depth > DEEPEST_REFERENCE)
      throw problem(`${subject} has references over ${DEEPEST_REFERENCE} deep.`, 'Flatten them.');

    const { id, schema, schemaType, references = [], metadata, ruleSet } = await this.#source.version(subject, version);
    const wanted: Schema = { schema, schemaType, references: [], metadata, ruleSet };
    for (const reference of references) {
      const there = await this.#copyReference(reference, keepIds, depth);
      if (!there) return undefined;
      wanted.references?.push(there);
    }
    const name = this.#rules.rename(subject);
    const found = await this.#target.find(name, wanted);
    if (!found && this.#rules.readOnly) return undefined;
    const target = found ?? (await this.#register(name, wanted, keepIds ? { id, version } : undefined));
    if (!found && !(await this.#source.versions(subject, false)).includes(version))
      await this.#target.softDelete(name, target.version);
    const copied = { source: { id, version }, target: { id: target.id, version: target.version } };
    this.#copied.set(key, copied);
    return copied;
  }

  async #copyReference(
    { name, subject, version }: Reference,
    keepIds: boolean,
    depth: number,
  ): Promise<Reference | undefined> {
    const topic = topicOfSubject(subject);
    if (topic !== undefined) await this.#rules.checkResidency(topic);
    const copied = await this.#copyVersion(subject, version, keepIds, depth + 1);
    return copied && { name, subject: this.#rules.rename(subject), version: copied.target.version };
  }

  async #register(subject: string, schema: Schema, keep: Registered | undefined): Promise<Registered> {
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const outcome = keep ? await this.#import(subject, schema, keep) : 'not-offered';
      if (outcome === 'not-offered') await this.#target.register(subject, schema);
      const registered = await this.#target.find(subject, schema);
      if (registered) return registered;
      if (outcome !== 'interrupted') break;
    }
    throw problem(
      `${this.#target.url} was given a schema for ${subject}, and does not find it again.`,
      "Check the registry's log.",
    );
  }

  /** Registers under the source's id, which takes IMPORT mode. Another worker can end that mode while we need it. */
  async #import(
    subject: string,
    schema: Schema,
    { id, version }: Registered,
  ): Promise<'done' | 'not-offered' | 'interrupted'> {
    const target = this.#target;
    const own = await target.mode(subject).catch(notOffered);
    const mode = own ?? (await target.mode().catch(notOffered));
    // An operator made it read-only on purpose, and the plain attempt gets the registry's own words for that.
    if (mode?.startsWith('READONLY')) return 'not-offered';
    const switches = mode !== 'IMPORT';
    if (switches && !(await target.setMode(subject, 'IMPORT').then(() => true, notOffered))) return 'not-offered';
    try {
      const taken = await target.versions(subject);
      const isTaken = taken.includes(version);
      if (isTaken && (await target.find(subject, schema))) return 'done';
      await target.register(subject, { ...schema, id, version: isTaken ? Math.max(...taken) + 1 : version });
      return 'done';
    } catch (error) {
      const isRefused = error instanceof RegistryError && error.status === 422;
      if (!isRefused || !(await this.#wasInterrupted(subject, schema))) throw error;
      return 'interrupted';
    } finally {
      // Producers could not register after a failover if it stayed.
      if (switches) await target.setMode(subject, own);
    }
  }

  async #wasInterrupted(subject: string, schema: Schema): Promise<boolean> {
    const target = this.#target;
    const mode = (await target.mode(subject)) ?? (await target.mode());
    return mode !== 'IMPORT' || (await target.find(subject, schema)) !== undefined;
  }
}

function notOffered(error: unknown): undefined {
  if (error instanceof RegistryError && !error.passing) return undefined;
  throw error;
}

function problem(message: string, remedy: string): KferryError {
  return new KferryError({ code: 'SCHEMA_NOT_COPIED', message, remedy });
}
