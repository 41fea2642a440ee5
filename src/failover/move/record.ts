import type { Ends } from '../../mirror/stored.ts';
import type { Store } from '../groups/store.ts';

/** What became of one route since its last failover or cutover. It is in the target's store. Lists are by partition. */
export interface FailoverRecord {
  atMs: number;
  /** The first source offset that was not copied. */
  strandedFrom: number[];
  /** Where the source's log ended when it was first seen again. */
  endsOnReturn?: number[];
  /** Source records that a failback left out of the target topic. They outlast later failovers, for `verify`. */
  setAside: [partition: number, from: number, to: number][];
  /** A failback has restored the route. */
  returned?: true;
  /** At the last failback: the source held, below `source`, all that the target's producers had written below `target`. */
  lastReturn?: { source: number[]; target: number[] };
}

export const recordKey = ({ source, target }: Ends) => `failover/${source.id}/${target.id}`;

export function recordOf(store: Store, route: Ends): FailoverRecord | undefined {
  return store.get(recordKey(route)) as FailoverRecord | undefined;
}

/** The keys under this name the groups that a failover has moved here from a cluster. */
export const awayPrefix = (clusterId: string) => `away/${clusterId}/`;
