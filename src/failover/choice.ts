// Which routes and groups a command is about. The clusters' registries decide, and the config only narrows,
// since in a disaster the config that the mirror ran with may be out of reach.

import type { ClusterConfig, Config, MirrorConfig } from '../config/config.ts';
import { type Flow, flowsOf } from '../config/flows.ts';
import type { OpenOptions } from '../mirror/open-flow.ts';
import { type KferryError, refusal } from '../model/errors.ts';
import { matchesAny, type Pattern, parsePattern } from '../model/patterns.ts';
import { ownerOf } from '../routes/route.ts';
import { noteIn, SYNC_KEY } from './groups/sync-state.ts';
import type { Pair } from './map/atlas.ts';
import type { Inflow } from './map/inflow.ts';
import type { Site } from './map/site.ts';

export interface Choice extends OpenOptions {
  config: Config;
  from: ClusterConfig;
  to: ClusterConfig;
  /** Only the routes of the mirror with this name. */
  mirror?: string | undefined;
  /** Only these topics, by their name on either cluster. */
  topics?: readonly Pattern[] | undefined;
  exclude?: readonly Pattern[] | undefined;
  /** In place of the groups that the mirror translates. */
  groups?: readonly Pattern[] | undefined;
  excludeGroups?: readonly Pattern[] | undefined;
  /** Where this process runs, if records under a residency rule are to pass through it. */
  region?: string | undefined;
}

export const NEVER: AbortSignal = new AbortController().signal;

export function picksTopic({ topics, exclude = [] }: Choice, ...names: string[]): boolean {
  const matches = (patterns: readonly Pattern[]) => names.some((name) => matchesAny(patterns, name));
  return (!topics || matches(topics)) && !matches(exclude);
}

export function picksInflow(choice: Choice, { route, source, target }: Inflow): boolean {
  return (choice.mirror ?? route.mirror) === route.mirror && picksTopic(choice, source.name, target.name);
}

/** The chosen routes that lead straight from one cluster into another. */
export function inflowsFrom(choice: Choice, source: Site, target: Site): Inflow[] {
  return target
    .liveInflows()
    .filter((inflow) => inflow.route.source.clusterId === source.cluster.id && picksInflow(choice, inflow));
}

export const pairOf = ({ route, into }: Inflow): Pair => ({ from: route.source, to: into });

export function noRoutes({ from, to, topics, exclude, mirror }: Choice, target: Site): KferryError {
  const routes = target.liveInflows();
  const sources = [...new Set(routes.map(({ route }) => `${route.source.cluster} (mirror ${route.mirror})`))];
  const narrowed = topics || exclude?.length || mirror !== undefined;
  return refusal({
    code: 'NO_ROUTE',
    message: `Cluster ${to.name} holds no copy of ${narrowed ? 'the chosen topics' : 'any topic'} from ${from.name}.`,
    remedy:
      sources.length > 0
        ? `It has copies from: ${sources.join(', ')}. Check --from, --to, --topics and --name.`
        : 'Check --from and --to, or run "kferry mirror" first.',
  });
}

/** The config's flow for a route, if it has one. */
export function configuredFlow({ config }: Choice, { route }: Inflow, [source, target]: ClusterPair): Flow | undefined {
  return flowsOf(config).find(
    (flow) =>
      flow.mirror.name === route.mirror &&
      flow.mirror.topics.length > 0 &&
      flow.source.name === source.name &&
      flow.target.name === target.name,
  );
}

export type ClusterPair = readonly [source: ClusterConfig, target: ClusterConfig];

/** The groups that a move takes: those asked for, or else those that the routes' mirrors translate, or else all. */
export function chosenGroups(choice: Choice, inflows: readonly Inflow[], clusters: ClusterPair, target: Site) {
  const mirrors = [...new Map(inflows.map((inflow) => [ownerOf(inflow.route), inflow]))].flatMap(
    ([journal, inflow]) => {
      const note = noteIn(target.maps.flows, journal, SYNC_KEY);
      const stored = note && {
        groups: note.groups.map(parsePattern),
        excludeGroups: note.excludeGroups.map(parsePattern),
      };
      const mirror = configuredFlow(choice, inflow, clusters)?.mirror ?? stored;
      return mirror?.groups.length ? [mirror] : [];
    },
  );
  const byDefault = (group: string) => mirrors.length === 0 || mirrors.some((mirror) => wantsGroup(mirror, group));
  return (group: string) => picksGroup(choice, group) && (choice.groups !== undefined || byDefault(group));
}

export function wantsGroup(
  { groups, excludeGroups }: Pick<MirrorConfig, 'groups' | 'excludeGroups'>,
  group: string,
): boolean {
  return matchesAny(groups, group) && !matchesAny(excludeGroups, group);
}

export function picksGroup({ groups, excludeGroups = [] }: Choice, group: string): boolean {
  return (!groups || matchesAny(groups, group)) && !matchesAny(excludeGroups, group);
}
