import type { ClusterConfig } from '../../config/config.ts';
import type { Flow } from '../../config/flows.ts';
import { GroupStatusReader } from '../../failover/groups/sync-state.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { FlowState } from '../../mirror/flow-state.ts';
import { KferryError } from '../../model/errors.ts';
import { homeOf } from '../../moves/home.ts';
import type { StateHome } from '../../moves/store.ts';
import { type ListedRoute, listRoutes } from '../../routes/changes.ts';
import { Registry } from '../../routes/registry.ts';
import type { RegistryState } from '../../routes/registry-state.ts';
import { type FlowEntry, ownerOf } from '../../routes/route.ts';
import { select } from '../../routes/select.ts';

/** A first reading of a large flow's journal takes some megabytes, perhaps from far away. */
export const READ_LIMIT_MS = 20_000;

export interface Stores {
  registry: Registry;
  journals: FlowState;
  groups: GroupStatusReader;
  moves: StateHome;
}

const stores = new WeakMap<Cluster, Stores>();

/** They last as long as the connection, so each reading fetches only what is new. */
export function storesIn(target: Cluster): Stores {
  const known = stores.get(target);
  if (known) return known;
  const journals = new FlowState(target);
  const groups = new GroupStatusReader(target, journals);
  const fresh = { registry: new Registry(target), journals, groups, moves: homeOf(target, {}) };
  stores.set(target, fresh);
  return fresh;
}

/** The flows from one source. A source that cannot tell its id is known by its name or address. */
export function entriesFrom(state: RegistryState, config: ClusterConfig, source?: Cluster | KferryError): FlowEntry[] {
  const id = source === undefined || source instanceof KferryError ? config.id : source.id;
  return state
    .flows()
    .filter(({ source: { clusterId, cluster, bootstrap } }) =>
      id === undefined ? cluster === config.name || bootstrap === config.bootstrap : clusterId === id,
    );
}

/** A route stays in the registry when its topic is taken out of the config. A mirror known only by name has no patterns. */
export function routesOf(state: RegistryState, { mirror }: Flow, entry: FlowEntry): ListedRoute[] {
  const isWanted = (topic: string) => mirror.topics.length === 0 || select(mirror, topic).kind === 'selected';
  return listRoutes(state).filter(({ route }) => ownerOf(route) === entry.journal && isWanted(route.source.topic));
}
