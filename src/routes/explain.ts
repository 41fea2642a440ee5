import type { Config } from '../config/config.ts';
import type { ConnectOptions } from '../config/connect.ts';
import { flowsOf } from '../config/flows.ts';
import { TopicWatch } from '../kafka/topic-watch.ts';
import { usageError } from '../model/errors.ts';
import { isLegalTopicName } from '../model/topics.ts';
import { type Held, listRoutes } from './changes.ts';
import { visitClusters } from './fleet.ts';
import type { Registry } from './registry.ts';
import type { RegistryState } from './registry-state.ts';
import { namesOf, RuleMatcher, rulesOf } from './residency.ts';
import { liveRoutes, type StoredRule, showPath } from './route.ts';
import { isCompacted } from './settings.ts';
import { type Step, Tracer } from './trace.ts';

export interface Explanation {
  topic: string;
  /** The residency rules that bind it. */
  rules: StoredRule[];
  /** What the config's mirrors do with the records that are written in each cluster. */
  steps: (Pick<Step, 'path' | 'outcome' | 'reason'> & { mirror: string })[];
  /** The routes that the clusters have on record for it, whichever config made them. */
  routes: { path: string; mirror: string; state: Held | 'active' }[];
  /** The clusters that could not be asked. Rules stored there are not shown. */
  unreachable: { cluster: string; message: string }[];
}

interface Seen {
  state: RegistryState;
  exists: boolean;
  compacted: boolean;
}

async function look(registry: Registry, topic: string, signal?: AbortSignal): Promise<Seen> {
  const watch = new TopicWatch(registry.cluster);
  const [state] = await Promise.all([
    registry.read(signal),
    watch.list([topic], signal),
    watch.describe([topic], signal),
  ]);
  const settings = watch.settings.get(topic);
  return {
    state,
    exists: watch.topics.has(topic),
    compacted: !!settings && 'values' in settings && isCompacted(settings),
  };
}

/** Where a topic goes, and why. It need not exist yet. With `offline`, only the config is consulted. */
export async function explain(
  config: Config,
  topic: string,
  options: ConnectOptions & { offline?: boolean } = {},
): Promise<Explanation> {
  if (!isLegalTopicName(topic)) {
    throw usageError({
      code: 'BAD_TOPIC',
      message: `"${topic}" is not a topic's name.`,
      remedy: 'Give one topic, not a pattern.',
    });
  }
  const visits = options.offline
    ? []
    : await visitClusters(config, options, (registry) => look(registry, topic, options.signal));
  const seen = new Map(
    visits.flatMap((visit) => ('result' in visit ? [[visit.cluster.name, visit.result] as const] : [])),
  );
  const all = [...seen.values()];
  const rules = new Map(
    [...rulesOf(config), ...all.flatMap(({ state }) => state.rules())].map((rule) => [
      `${rule.stayIn.toSorted().join()} ${rule.pattern}`,
      rule,
    ]),
  );
  const regions = new Map([...seen].map(([name, { state }]) => [name, state.region]));

  const tracer = new Tracer(config);
  const sources = [...new Set(flowsOf(config).map(({ source }) => source))];
  const holders = sources.filter(({ name }) => seen.get(name)?.exists ?? true);
  const steps = (holders.length > 0 ? holders : sources).flatMap((cluster) => {
    const { state, compacted } = seen.get(cluster.name) ?? {};
    const names = namesOf(topic, state?.topic(topic));
    const copyOf = liveRoutes(state?.topic(topic)).flatMap(({ carries }) =>
      carries.flatMap(({ path, retired }) => (retired ? [] : path)),
    );
    return tracer.trace(cluster, topic, {
      rules: [...rules.values()],
      regions,
      compacted,
      earlierNames: names,
      copyOf,
    });
  });
  const everyName = all.flatMap(({ state }) => namesOf(topic, state.topic(topic)));
  return {
    topic,
    rules: new RuleMatcher().binding([...rules.values()], [topic, ...everyName]),
    steps: steps.map(({ flow, path, outcome, reason }) => ({ mirror: flow.mirror.name, path, outcome, reason })),
    routes: [...seen].flatMap(([cluster, { state }]) => storedRoutes(cluster, state, topic)),
    unreachable: visits.flatMap((visit) =>
      'error' in visit ? { cluster: visit.cluster.name, message: visit.error.message } : [],
    ),
  };
}

function storedRoutes(cluster: string, state: RegistryState, topic: string): Explanation['routes'] {
  return listRoutes(state).flatMap(({ route, target, held }) =>
    route.carries
      .map(({ path }) => [...path, { cluster, topic: target.name }])
      .filter((path) => path.some((place) => place.topic === topic))
      .map((path) => ({ path: showPath(path), mirror: route.mirror, state: held ?? ('active' as const) })),
  );
}
