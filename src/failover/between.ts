import { findCluster } from '../config/choice.ts';
import type { Config } from '../config/config.ts';
import { parsePattern } from '../model/patterns.ts';
import type { Choice } from './choice.ts';

/** Picks what `translateOffsets`, `verify`, `failover` and their like are about. Clusters are names in the config, or addresses. */
export function between(
  config: Config,
  { from, to, topics, groups }: { from: string; to: string; topics?: readonly string[]; groups?: readonly string[] },
): Choice {
  const [source, target] = [findCluster(from, config.clusters), findCluster(to, config.clusters)];
  return { config, from: source, to: target, topics: topics?.map(parsePattern), groups: groups?.map(parsePattern) };
}
