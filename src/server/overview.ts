import type { ClusterConfig, Config } from '../config/config.ts';
import { systemClock } from '../model/clock.ts';
import { KferryError } from '../model/errors.ts';
import { rulesOf } from '../routes/residency.ts';
import type { StoredRule } from '../routes/route.ts';
import { problemOf } from '../status/flows/problems.ts';
import type { FlowStatus } from '../status/mirror-status.ts';
import type { ClusterBrief, FlowBrief, Overview } from './api.ts';
import type { Lookout } from './lookout.ts';

/** A slow cluster holds the page up no longer than this. */
const PATIENCE_MS = 2000;
const MOST_TOPICS = 100;
const MOST_LISTED = 20;

export async function overviewOf(
  lookout: Lookout,
  config: Config,
  { search, sinceMs }: { search: string; sinceMs: number },
): Promise<Overview> {
  const [mirrors, clusters] = await Promise.all([
    lookout.mirrors(PATIENCE_MS),
    Promise.all(config.clusters.values().map((cluster) => readCluster(lookout, cluster))),
  ]);
  return {
    atMs: systemClock.wallMs(),
    flowsAtMs: mirrors?.atMs,
    flows: mirrors?.flows.map((flow) => briefFlow(flow, search)) ?? [],
    clusters: clusters.map(({ brief }) => brief),
    residency: byRegions([...rulesOf(config), ...clusters.flatMap(({ rules }) => rules)]),
    history: lookout.history.since(sinceMs),
  };
}

async function readCluster(lookout: Lookout, cluster: ClusterConfig) {
  const [failure, layout, moves] = await Promise.all([
    lookout.failure(cluster, PATIENCE_MS),
    lookout.layout(cluster, PATIENCE_MS),
    lookout.moves(cluster, PATIENCE_MS),
  ]);
  const error = failure ?? [layout, moves].find((each) => each instanceof KferryError);
  const facts = failure || layout instanceof KferryError ? undefined : layout;
  const brief: ClusterBrief = {
    name: cluster.name,
    region: cluster.region ?? facts?.region,
    isDown: Boolean(failure),
    problem: error && problemOf(failure ? 'trouble' : 'notice', error),
    layout: facts && { totals: facts.totals, brokers: facts.brokers, findings: facts.findings },
    moves: failure || moves instanceof KferryError ? undefined : moves,
  };
  return { brief, rules: facts?.rules ?? [] };
}

function briefFlow(flow: FlowStatus, search: string): FlowBrief {
  const { topics, stopped, leftOut, groups, alarms } = flow;
  const wanted = search.trim().toLowerCase();
  const matches = topics.filter(({ topic, targetTopic }) => `${topic} ${targetTopic}`.toLowerCase().includes(wanted));
  return {
    ...flow,
    topics: matches.slice(0, MOST_TOPICS),
    stopped: stopped.slice(0, MOST_LISTED),
    leftOut: leftOut.slice(0, MOST_LISTED),
    alarms: alarms.slice(0, MOST_LISTED),
    groups: groups && { ...groups, untranslated: groups.untranslated.slice(0, MOST_LISTED) },
    counts: {
      topics: topics.length,
      matches: matches.length,
      partitions: topics.reduce((sum, { partitions }) => sum + partitions, 0),
      stopped: stopped.length,
      leftOut: leftOut.length,
      untranslated: groups?.untranslated.length ?? 0,
    },
  };
}

function byRegions(rules: readonly StoredRule[]): Overview['residency'] {
  return [...Map.groupBy(rules, ({ stayIn }) => stayIn.toSorted().join()).values()].map((alike) => ({
    patterns: [...new Set(alike.map(({ pattern }) => pattern))],
    stayIn: alike[0]?.stayIn ?? [],
  }));
}
