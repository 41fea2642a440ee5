import { resolve } from 'node:path';
import { usageError } from '../model/errors.ts';
import type { ClusterConfig, Config, MirrorConfig, Shape, Start } from './config.ts';
import { type Flow, flowName, flowsOf } from './flows.ts';
import { clusterAt, type OneWayChoice, oneWayMirror, parsePatternList, parseTopicList } from './from-flags.ts';
import { named } from './names.ts';
import { plainBootstrap } from './values.ts';

/** What the flags of a between-clusters command say. `from` and `to` are addresses, or names in the config file. */
export interface MirrorChoice extends OneWayChoice {
  from?: string;
  to?: string;
  fromConfig?: string;
  toConfig?: string;
  start?: Start;
}

export function isAddress(text: string | undefined): boolean {
  return text?.includes(':') ?? false;
}

/**
 * Lays the flags over the file, if there is one. `topics` makes one mirror of the flags, in place of the file's, and so
 * does the lack of a file. Otherwise `exclude` adds to each mirror's and `groups` and `start` replace its own. Residency always holds.
 */
export function configFor(choice: MirrorChoice, file?: Config): Config {
  const clusters = new Map(file?.clusters);
  const settle = (given: string | undefined, properties: string | undefined, flag: string) => {
    if (given === undefined && properties !== undefined) throw needs(`${flag}-config`, flag);
    if (given === undefined) return undefined;
    const found = findCluster(given, clusters);
    const cluster = properties === undefined ? found : { ...found, properties: resolve(properties) };
    clusters.set(cluster.name, cluster);
    return cluster;
  };
  const source = settle(choice.from, choice.fromConfig, '--from');
  const target = settle(choice.to, choice.toConfig, '--to');
  const residency = file?.residency ?? [];
  if (file && !choice.topics) {
    return { clusters, residency, mirrors: file.mirrors.map((mirror) => amend(mirror, choice, clusters)) };
  }
  if (!source || !target) throw needs('--topics', '--from and --to');
  const mirror = { ...oneWayMirror(source, target, choice), start: choice.start ?? 'beginning' };
  if (file) checkReplaces(file, { mirror, source, target }, choice.name !== undefined);
  return { clusters, residency, mirrors: [mirror] };
}

/** `--topics` looks as if it narrowed the file's mirror. It makes another, which would copy what that one keeps back. */
function checkReplaces(file: Config, { mirror, source, target }: Flow, isNamed: boolean): void {
  const keepsBack = (flow: Flow) =>
    flow.source.name === source.name &&
    flow.target.name === target.name &&
    flow.mirror.exclude.length + flow.mirror.filters.length > 0;
  const namesake = file.mirrors.find(({ name }) => name === mirror.name);
  const replaced = namesake ?? (isNamed ? undefined : flowsOf(file).find(keepsBack)?.mirror);
  if (!replaced) return;
  throw usageError({
    code: 'REPLACES_MIRROR',
    message: `--topics would replace the config's mirror "${replaced.name}" by one without its excludes, filters and other settings.`,
    remedy: `To use "${replaced.name}", leave out --topics; --exclude narrows it. For a separate mirror, give a --name that the config does not have.`,
  });
}

/** An address that the file knows stands for that cluster, with its region and login. */
export function findCluster(given: string, clusters: ReadonlyMap<string, ClusterConfig>): ClusterConfig {
  if (!isAddress(given)) return named('cluster', given, clusters);
  const address = plainBootstrap(given);
  return clusters.values().find(({ bootstrap }) => bootstrap === address) ?? clusterAt(address);
}

function amend(mirror: MirrorConfig, choice: MirrorChoice, clusters: Config['clusters']): MirrorConfig {
  const current = (list: readonly ClusterConfig[]) => list.map(({ name }) => named('cluster', name, clusters));
  const old = mirror.shape;
  const shape: Shape =
    old.kind === 'one-way'
      ? { kind: old.kind, from: current(old.from), to: current(old.to) }
      : { kind: old.kind, clusters: current(old.clusters) };
  return {
    ...mirror,
    shape,
    start: choice.start ?? mirror.start,
    exclude: [...mirror.exclude, ...parseTopicList(choice.exclude)],
    groups: choice.groups ? parsePatternList(choice.groups) : mirror.groups,
  };
}

/** The flows that `name`, `from` and `to` pick: at least one. */
export function chooseFlows(config: Config, { name, from, to }: MirrorChoice): Flow[] {
  if (name !== undefined) named('mirror', name, new Map(config.mirrors.map((mirror) => [mirror.name, mirror])));
  const is = (given: string | undefined, cluster: ClusterConfig) =>
    given === undefined || findCluster(given, config.clusters).name === cluster.name;
  const all = flowsOf(config);
  const flows = all.filter(
    ({ mirror, source, target }) => (name ?? mirror.name) === mirror.name && is(from, source) && is(to, target),
  );
  if (flows.length > 0) return flows;
  throw usageError({
    code: 'NO_FLOW',
    message: all.length > 0 ? 'No flow of the config fits these flags.' : 'The config has no mirrors.',
    remedy:
      all.length > 0
        ? `Its flows are: ${all.map(flowName).join(', ')}.`
        : 'Add one under "mirrors", or give --from, --to and --topics.',
  });
}

function needs(flag: string, others: string) {
  return usageError({ code: 'MISSING_FLAG', message: `${flag} needs ${others}.`, remedy: `Add ${others}.` });
}
