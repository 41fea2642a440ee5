// Finds throttles that no move needs. A forgotten one slows the next recovery of a broker.

import type { Cluster } from '../kafka/cluster.ts';
import type { Reassignment } from '../kafka/reassignments.ts';
import { isBroker, readSettings, writeSettings } from './settings.ts';
import { entriesOf, LISTS, RATES, type Resource, type Wanted } from './throttles.ts';

export interface Leftover {
  /** A topic's name or a broker's id. */
  resource: Resource;
  key: string;
  value: string;
  /** The part of a topic's list that running moves still need. */
  needed?: string;
}

export function leftoversIn(settings: Wanted, moving: Iterable<Reassignment>): Leftover[] {
  const moves = [...moving];
  const busyBrokers = new Set(moves.flatMap(({ replicas }) => replicas));
  const byTopic = Map.groupBy(moves, ({ topic }) => topic);
  return [...settings].flatMap(([resource, values]) =>
    Object.entries(values).flatMap(([key, value]): Leftover[] => {
      if (!value) return [];
      if (isBroker(resource)) return busyBrokers.has(resource) ? [] : [{ resource, key, value }];
      const partitions = new Set(byTopic.get(resource)?.map(({ partition }) => String(partition)));
      const isNeeded = (entry: string) =>
        entry === '*' ? partitions.size > 0 : partitions.has(entry.split(':')[0] ?? '');
      const needed = entriesOf(value).filter(isNeeded);
      return needed.length === entriesOf(value).length
        ? []
        : [{ resource, key, value, needed: needed.join() || undefined }];
    }),
  );
}

/** Looks at every topic and live broker whose settings may be read. */
export async function findLeftovers(
  cluster: Cluster,
  moving: Iterable<Reassignment>,
  signal?: AbortSignal,
): Promise<Leftover[]> {
  const { topics, brokers } = await cluster.metadata('all', signal);
  const keysOf = new Map<Resource, string[]>([
    ...brokers.map(({ id }) => [id, RATES] as const),
    ...[...topics.keys()].sort().map((name) => [name, LISTS] as const),
  ]);
  const found = await readSettings(cluster, keysOf, { signal, skipDenied: true });
  const settings: Wanted = new Map();
  for (const resource of keysOf.keys()) {
    const values = found.get(resource);
    if (values && values !== 'gone') settings.set(resource, values);
  }
  return leftoversIn(settings, moving);
}

/** Returns the brokers that could not be reached. */
export function clearLeftovers(
  cluster: Cluster,
  leftovers: readonly Leftover[],
  signal?: AbortSignal,
): Promise<number[]> {
  const changes: Wanted = new Map();
  for (const { resource, key, needed = null } of leftovers)
    changes.set(resource, { ...changes.get(resource), [key]: needed });
  return writeSettings(cluster, changes, signal);
}
