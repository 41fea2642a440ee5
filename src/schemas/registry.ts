import type { SchemaRegistryConfig } from '../config/config.ts';
import { call, RegistryError } from './http.ts';

export interface Reference {
  name: string;
  subject: string;
  version: number;
}

export interface Schema {
  schema: string;
  /** Absent for Avro. */
  schemaType?: string;
  references?: Reference[];
  metadata?: unknown;
  ruleSet?: unknown;
}

export interface Registered {
  id: number;
  version: number;
}

const PAGE = 1000;
const MOST_REQUESTS = 8;
const NEVER = new AbortController().signal;

const at = (subject: string) => encodeURIComponent(subject);

/** Confluent's REST API. Deleted versions count everywhere, since old records still use them. */
export class SchemaRegistry {
  readonly #config: SchemaRegistryConfig;
  readonly #signal: AbortSignal;
  readonly #lanes: Promise<unknown>[] = [];
  #requests = 0;

  constructor(config: SchemaRegistryConfig, signal: AbortSignal) {
    this.#config = config;
    this.#signal = signal;
  }

  get url(): string {
    return this.#config.url;
  }

  subjects(): Promise<string[]> {
    return this.#list('/subjects?deleted=true');
  }

  async versions(subject: string, deleted = true): Promise<number[]> {
    const versions = await this.#list<number>(`/subjects/${at(subject)}/versions?deleted=${deleted}`).catch(absent);
    return versions?.sort((a, b) => a - b) ?? [];
  }

  version(subject: string, version: number): Promise<Schema & Registered> {
    return this.#call('GET', `/subjects/${at(subject)}/versions/${version}?deleted=true`);
  }

  find(subject: string, schema: Schema): Promise<Registered | undefined> {
    return this.#call<Registered>('POST', `/subjects/${at(subject)}?deleted=true`, schema).catch(absent);
  }

  /** Some registries ignore a requested id, so the caller looks the schema up afterwards. */
  async register(subject: string, schema: Schema & Partial<Registered>): Promise<void> {
    await this.#call('POST', `/subjects/${at(subject)}/versions`, schema);
  }

  async softDelete(subject: string, version: number): Promise<void> {
    await this.#call('DELETE', `/subjects/${at(subject)}/versions/${version}`).catch(absent);
  }

  /** The subject's own mode, or with no subject the registry's. */
  async mode(subject?: string): Promise<string | undefined> {
    return (await this.#call<{ mode: string }>('GET', subject ? `/mode/${at(subject)}` : '/mode').catch(absent))?.mode;
  }

  /**
   * Undefined returns the subject to the registry's mode. A subject that has versions enters IMPORT only by force.
   * The signal does not stop it, or a mirror that is told to end could leave a subject in IMPORT.
   */
  async setMode(subject: string, mode: string | undefined): Promise<void> {
    if (mode) await this.#call('PUT', `/mode/${at(subject)}?force=true`, { mode }, NEVER);
    else await this.#call('DELETE', `/mode/${at(subject)}`, undefined, NEVER).catch(absent);
  }

  /** A registry that does not page answers each request with all, or the same. */
  async #list<Item>(path: string): Promise<Item[]> {
    const all = new Set<Item>();
    for (let offset = 0; offset === all.size; offset += PAGE) {
      for (const item of await this.#call<Item[]>('GET', `${path}&offset=${offset}&limit=${PAGE}`)) all.add(item);
    }
    return [...all];
  }

  #call<Answer>(method: string, path: string, body?: object, signal = this.#signal): Promise<Answer> {
    const lane = this.#requests++ % MOST_REQUESTS;
    const answer = (this.#lanes[lane] ?? Promise.resolve()).then(() =>
      call<Answer>(this.#config, method, path, body, signal),
    );
    this.#lanes[lane] = answer.catch(() => {});
    return answer;
  }
}

function absent(error: unknown): undefined {
  if (error instanceof RegistryError && error.status === 404) return undefined;
  throw error;
}
