// Runs kept in a file: a header line, then one line of JSON for each write. A line torn by a crash is passed over.

import { appendFile, readFile, stat } from 'node:fs/promises';
import { checkVersion } from '../journal/format.ts';
import { KferryError, messageOf, refusal, usageError } from '../model/errors.ts';
import { applyChanges, type Entries, type StateHome, type Store } from './store.ts';

const VERSION = 1;
const KIND = 'kferry-run-state';

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

export class StateFile implements StateHome {
  readonly #path: string;
  readonly #clusterId: string;
  readonly #seed: (signal?: AbortSignal) => Promise<Entries>;
  #sizeBytes = 0;

  /** A new file starts from `seed`, so that a run can go on in it when its topic can be read but not written. */
  constructor(path: string, clusterId: string, seed: (signal?: AbortSignal) => Promise<Entries>) {
    this.#path = path;
    this.#clusterId = clusterId;
    this.#seed = seed;
  }

  async read(signal?: AbortSignal): Promise<Map<string, unknown>> {
    const bytes = await readFile(this.#path).catch((error: NodeJS.ErrnoException) =>
      error.code === 'ENOENT' ? Buffer.alloc(0) : this.#fail(error),
    );
    this.#sizeBytes = bytes.length;
    if (bytes.length === 0) return new Map(await this.#seed(signal));
    const [header, ...writes] = new TextDecoder().decode(bytes).split('\n').map(parseLine);
    this.#check(header as Record<string, unknown> | undefined);
    const entries = new Map<string, unknown>();
    for (const changes of writes) if (Array.isArray(changes)) applyChanges(entries, changes);
    return entries;
  }

  async open({ signal }: { signal?: AbortSignal }): Promise<Store> {
    const entries = await this.read(signal);
    if (this.#sizeBytes === 0) {
      const header = { kind: KIND, version: VERSION, clusterId: this.#clusterId };
      await this.#append(`${JSON.stringify(header)}\n${JSON.stringify([...entries])}`);
    }
    return {
      entries,
      write: async (changes) => {
        await this.#hold();
        await this.#append(`\n${JSON.stringify([...changes])}`);
        applyChanges(entries, changes);
      },
      hold: () => this.#hold(),
      unsettledMs: () => 0,
      doubt() {},
      close: async () => {},
    };
  }

  owner = async () => undefined;

  /** This is no fence, but it lets `throttle` and `cancel` reach a run that uses the same file. */
  async #hold(): Promise<void> {
    const { size } = await stat(this.#path).catch((error: unknown) => this.#fail(error));
    if (size === this.#sizeBytes) return;
    throw new KferryError({
      code: 'CLAIM_LOST',
      message: `Another process has written to ${this.#path}.`,
      remedy: 'Let only one kferry process run from a state file.',
    });
  }

  async #append(text: string): Promise<void> {
    await appendFile(this.#path, text, { flush: true }).catch((error: unknown) => this.#fail(error));
    this.#sizeBytes += Buffer.byteLength(text);
  }

  #check(header: Record<string, unknown> | undefined): void {
    if (header?.['kind'] !== KIND) {
      throw usageError({
        code: 'NOT_A_STATE_FILE',
        message: `${this.#path} is not a kferry state file, and was left as it is.`,
        remedy: 'Give --state-file a new path, or the file of the run that you mean.',
      });
    }
    checkVersion(header, VERSION, this.#path);
    if (header['clusterId'] === this.#clusterId) return;
    throw refusal({
      code: 'WRONG_CLUSTER',
      message: `${this.#path} holds the state of cluster ${String(header['clusterId'])}, and this is cluster ${this.#clusterId}.`,
      remedy: 'Check the address, or give another file.',
    });
  }

  #fail(cause: unknown): never {
    throw new KferryError({
      code: 'STATE_FILE_UNUSABLE',
      message: `Cannot use the state file ${this.#path}: ${messageOf(cause)}.`,
      remedy: 'Check the path, its permissions and the free space.',
      cause,
    });
  }
}
