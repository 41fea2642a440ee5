import type { Changes } from '../journal/claim.ts';
import type { Holder } from '../journal/format.ts';

export type Entries = ReadonlyMap<string, unknown>;

/** The right to change a cluster's state, and with it the cluster. Its calls throw CLAIM_LOST once another has taken over. */
export interface Store {
  readonly entries: Entries;
  write(changes: Changes): Promise<void>;
  /** Await it just before each change to the cluster. */
  hold(): Promise<void>;
  /** How much longer a request of an earlier owner may land. */
  unsettledMs(): number;
  /** Says that a request of ours may still land. */
  doubt(): void;
  close(): Promise<void>;
}

export interface OpenOptions {
  holder: Holder;
  ifAlive: 'wait' | 'refuse' | 'seize';
  /** What `status` gets to see of the owner. */
  note?: () => unknown;
  /** The replicas for the state topic, should it have to be created. */
  replicas?: number[];
  signal?: AbortSignal;
}

export interface Presence {
  label: string;
  state: 'alive' | 'left' | 'dead';
  note: unknown;
}

/** Where a cluster's runs are kept. Its calls throw STATE_UNAVAILABLE when it cannot be used. */
export interface StateHome {
  read(signal?: AbortSignal): Promise<Entries>;
  open(options: OpenOptions): Promise<Store>;
  /** The last writer as of `read`, where that can be told. */
  owner(signal?: AbortSignal): Promise<Presence | undefined>;
}

export function applyChanges(entries: Map<string, unknown>, changes: Iterable<readonly [string, unknown]>): void {
  for (const [key, value] of changes) {
    if (value === undefined || value === null) entries.delete(key);
    else entries.set(key, value);
  }
}

/** Keeps nothing and fences nobody: for work that must go on when the state cannot be written. */
export function memoryStore(seed: Entries = new Map()): Store {
  const entries = new Map(seed);
  return {
    entries,
    write: async (changes) => applyChanges(entries, changes),
    hold: async () => {},
    unsettledMs: () => 0,
    doubt() {},
    close: async () => {},
  };
}
