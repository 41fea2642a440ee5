import { type ConnectOptions, connect } from '../config/connect.ts';
import { type Flow, flowName } from '../config/flows.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { type KferryError, keepKferryError, refusal } from '../model/errors.ts';
import { matchesAny, type Pattern } from '../model/patterns.ts';
import { holdFlow, holdRoutes, type ListedRoute, listRoutes, releaseFlow, releaseRoutes } from '../routes/changes.ts';
import { Registry } from '../routes/registry.ts';
import type { RegistryState } from '../routes/registry-state.ts';
import { type FlowEntry, ownerOf } from '../routes/route.ts';
import { FlowState } from './flow-state.ts';
import { amendShard } from './seize.ts';

export interface PauseOptions extends ConnectOptions {
  /** Source topics. Without them the whole flow is meant, with the topics that it finds later. */
  topics?: readonly Pattern[];
  /** Topics to leave as they are. */
  exclude?: readonly Pattern[];
  /** Any mirror between the flow's clusters will do, whatever its name. */
  anyMirror?: boolean;
}

export interface PauseOutcome {
  flow: string;
  /** The source topics concerned. */
  topics: string[];
  /** Those of them that a failover holds, which only `failback` lifts. */
  failedOver: string[];
  error?: KferryError;
}

/** Pauses or unpauses flows. It needs only their targets, and one that is down does not stop the others. */
export function setPaused(
  flows: readonly Flow[],
  paused: boolean,
  options: PauseOptions = {},
): Promise<PauseOutcome[]> {
  const steer = async (flow: Flow): Promise<PauseOutcome> => {
    using target = await connect(flow.target, options);
    const registry = new Registry(target);
    const known = (await registry.read(options.signal)).flows();
    const journals = await journalsOf(flow, known, options);
    const routes = await registry.update((state) => steerRoutes(state, journals, paused, options), options.signal);
    if (paused && routes.length > 0) await alertWorkers(target, journals, options.signal);
    const namesOf = (some: ListedRoute[]) => some.map(({ route }) => route.source.topic).sort();
    const names = known.filter(({ journal }) => journals.includes(journal)).map(({ mirror }) => mirror);
    return {
      flow: flowName({ ...flow, mirror: { ...flow.mirror, name: names.join(', ') } }),
      topics: namesOf(routes),
      failedOver: namesOf(routes.filter(({ held }) => held === 'failed-over')),
    };
  };
  const failed = (flow: Flow, error: unknown) => ({
    flow: flowName(flow),
    topics: [],
    failedOver: [],
    ...keepKferryError(error),
  });
  return Promise.all(flows.map((flow) => steer(flow).catch((error: unknown) => failed(flow, error))));
}

/**
 * A worker that loses a shard reads the registry before it copies again, so the pause holds once this returns.
 * Shards with no owner are seized too, since they tell the next one how late a leader that read must come from.
 */
async function alertWorkers(target: Cluster, journals: readonly string[], signal?: AbortSignal): Promise<void> {
  const flows = new FlowState(target);
  await flows.catchUp(journals, signal);
  const shards = journals.flatMap((journal) => flows.shards(journal)).filter(({ topicId }) => topicId !== undefined);
  await Promise.all(shards.map((shard) => amendShard(shard, () => new Map(), signal)));
}

function steerRoutes(
  state: RegistryState,
  journals: readonly string[],
  paused: boolean,
  { topics, exclude = [] }: PauseOptions,
): ListedRoute[] {
  const isMeant = (topic: string) => (!topics || matchesAny(topics, topic)) && !matchesAny(exclude, topic);
  const pick = ({ route }: ListedRoute) => journals.includes(ownerOf(route)) && isMeant(route.source.topic);
  if (topics || exclude.length > 0) return (paused ? holdRoutes : releaseRoutes)(state, 'paused', pick);
  for (const journal of journals) (paused ? holdFlow : releaseFlow)(state, 'paused', journal);
  return listRoutes(state).filter(pick);
}

/** The source may be down, which is a common reason to pause, so it is asked for its id only as a last resort. */
export async function journalsOf(flow: Flow, known: readonly FlowEntry[], options: PauseOptions): Promise<string[]> {
  const { name, bootstrap, id } = flow.source;
  const named = known.filter(({ mirror }) => options.anyMirror || mirror === flow.mirror.name);
  let found = named.filter(({ source }) => (id ? source.clusterId === id : source.bootstrap === bootstrap));
  if (found.length === 0 && !id) found = named.filter(({ source }) => source.cluster === name);
  if (found.length === 0 && named.length > 0 && !id) {
    using cluster = await connect(flow.source, options);
    found = named.filter(({ source }) => source.clusterId === cluster.id);
  }
  if (found.length > 0) return found.map(({ journal }) => journal);
  const others = known.map(({ mirror, source }) => `${mirror} from ${source.cluster}`).join(', ');
  throw refusal({
    code: 'MIRROR_UNKNOWN',
    message: `No mirror ${options.anyMirror ? '' : `${flow.mirror.name} `}from ${name} has run into ${flow.target.name}.`,
    remedy: others ? `Those that have are: ${others}.` : 'Check --to.',
  });
}
