import type { StoredLink } from '../../mirror/flow-state.ts';
import type { OriginId } from '../../routes/origin.ts';
import { keepsMap, liveRoutes, type Place, type Route, type TopicEntry } from '../../routes/route.ts';
import type { Hop } from './paths.ts';

/** A route of a registry, with the topic that it leads into. */
export interface Inflow extends Hop, StoredLink {
  route: Route;
  into: Place;
  /** It is retired, and its map may be gone. */
  mayLackMap: boolean;
  /** A retired route brought earlier records of one of its origins. */
  hasPredecessor: boolean;
}

/**
 * Each origin belongs to one inflow: a live one if there is one, or else the last. Retired routes count, since their
 * records remain. But maps go by the topics at their ends, so of the routes from one source only the last has one.
 */
export function inflowsOf(into: Place, entry: TopicEntry | undefined): Inflow[] {
  if (entry?.id !== into.topicId) return [];
  const retired = entry.routes.filter((route) => route.retired).reverse();
  const originsOf = ({ carries }: Route) => new Set(carries.map(({ origin }) => origin));
  const taken = new Set<OriginId>();
  const inflows = new Map<string, Inflow>();
  for (const route of [...liveRoutes(entry), ...retired]) {
    const { source, journals } = route;
    if (inflows.has(source.topicId)) continue;
    const origins = originsOf(route).difference(taken);
    for (const origin of origins) taken.add(origin);
    inflows.set(source.topicId, {
      route,
      into,
      origins,
      journals,
      sourceId: source.topicId,
      source: topicOf(source),
      target: topicOf(into),
      mayLackMap: !keepsMap(route, entry),
      hasPredecessor: retired.some((other) => other !== route && !originsOf(other).isDisjointFrom(origins)),
    });
  }
  return [...inflows.values()];
}

export function topicOf({ topic, topicId }: Place): { name: string; id: string } {
  return { name: topic, id: topicId };
}
