import { connect } from '../config/connect.ts';
import { type Flow, flowName } from '../config/flows.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { type KferryError, keepKferryError } from '../model/errors.ts';
import { holdFlow, holdRoutes, type ListedRoute, listRoutes, releaseFlow, releaseRoutes } from '../routes/changes.ts';
import { Registry } from '../routes/registry.ts';
import type { RegistryState } from '../routes/registry-state.ts';
import { isWholeFlow, journalsOf, pickerFor, type RouteChoice } from '../routes/route-choice.ts';
import { FlowState } from './flow-state.ts';
import { amendShard } from './seize.ts';

export interface PauseOutcome {
  flow: string;
  /** The source topics concerned. */
  topics: string[];
  /** Those of them that a failover holds, which only `failback` lifts. */
  failedOver: string[];
  error?: KferryError;
}

/** Pauses or unpauses flows. It needs only their targets, and one that is down does not stop the others. */
export function setPaused(flows: readonly Flow[], paused: boolean, options: RouteChoice = {}): Promise<PauseOutcome[]> {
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
  choice: RouteChoice,
): ListedRoute[] {
  const pick = pickerFor(journals, choice);
  if (!isWholeFlow(choice)) return (paused ? holdRoutes : releaseRoutes)(state, 'paused', pick);
  for (const journal of journals) (paused ? holdFlow : releaseFlow)(state, 'paused', journal);
  return listRoutes(state).filter(pick);
}
