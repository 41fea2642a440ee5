// What group sync and the alarm leave in the target, for `status` and for commands that have no config.

import { checkVersion } from '../../journal/format.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { FlowState } from '../../mirror/flow-state.ts';
import { present } from '../../model/errors.ts';
import type { FailoverRecord } from '../move/record.ts';
import { Store, VERSION } from './store.ts';

/** Both are entries in shard 0 of a flow's journal. */
export const SYNC_KEY = 'groups';
export const ALARM_KEY = 'alarm';

export interface SyncNote {
  version: number;
  /** When the last whole pass began to read the source, by its worker's wall clock. */
  syncedAtMs: number;
  /** How many groups matched. */
  count: number;
  groups: string[];
  excludeGroups: string[];
}

export interface Untranslated {
  group: string;
  code: 'in-use' | 'own-commit' | 'not-copied' | 'no-commits' | 'failed';
  /** A sentence. */
  reason: string;
}

/** A producer has written to a source topic since it was failed over. */
export interface Alarm {
  topic: string;
  partition: number;
  /** Of the first such record. */
  offset: number;
  noticedAtMs: number;
}

export interface AlarmNote {
  version: number;
  /** Each with the key and the time of its failover's record. */
  alarms: (Alarm & { failover: [key: string, atMs: number] })[];
}

export const untranslatedPrefix = (journal: string) => `untranslated/${journal}/`;

/** One of the two notes. Catch up on the journal first. */
export function noteIn(flows: FlowState, journal: string, key: typeof SYNC_KEY): SyncNote | undefined;
export function noteIn(flows: FlowState, journal: string, key: typeof ALARM_KEY): AlarmNote | undefined;
export function noteIn(flows: FlowState, journal: string, key: string): unknown {
  const shard = present(flows.shards(journal)[0]);
  const note = shard.entries.get(key) as { version: number } | undefined;
  if (note) checkVersion(note, VERSION, `The entry "${key}" in ${shard.where}`);
  return note;
}

export function untranslatedIn(store: Store, journal: string): Untranslated[] {
  const prefix = untranslatedPrefix(journal);
  return store
    .keysUnder(prefix)
    .sort()
    .map((key) => ({ group: key.slice(prefix.length), ...(store.get(key) as Omit<Untranslated, 'group'>) }));
}

export interface GroupStatus {
  /** Undefined if the flow has never translated groups. */
  sync?: Pick<SyncNote, 'syncedAtMs' | 'count'> & { untranslated: Untranslated[] };
  alarms: Alarm[];
}

/** Reads how the flows into one cluster keep their groups, from that cluster alone. Keep it, and later reads cost little. */
export class GroupStatusReader {
  readonly #flows: FlowState;
  readonly #store: Store;

  constructor(target: Cluster, flows = new FlowState(target)) {
    this.#flows = flows;
    this.#store = new Store(target);
  }

  async read(journal: string, signal?: AbortSignal): Promise<GroupStatus> {
    await Promise.all([this.#flows.catchUp([journal], signal), this.#store.read(signal)]);
    const note = noteIn(this.#flows, journal, SYNC_KEY);
    return {
      sync: note && {
        syncedAtMs: note.syncedAtMs,
        count: note.count,
        untranslated: untranslatedIn(this.#store, journal),
      },
      alarms: (noteIn(this.#flows, journal, ALARM_KEY)?.alarms ?? []).flatMap(({ failover: [key, atMs], ...alarm }) => {
        // The note can outlast its failover, if no mirror runs to clear it.
        const record = this.#store.get(key) as FailoverRecord | undefined;
        return record?.atMs === atMs && !record.returned ? alarm : [];
      }),
    };
  }
}
