import type { StoredLink } from '../../mirror/flow-state.ts';
import type { OriginId } from '../../routes/origin.ts';
import { liveRoutes, type Place, type Route, type TopicEntry } from '../../routes/route.ts';
import type { Hop } from './paths.ts';

/** A route of a registry, with the topic that it leads into. */
export interface Inflow extends Hop, StoredLink {
  route: Route;
  into: Place;
}

/** Each origin belongs to one inflow: a live one if there is one. Retired routes count, since their records remain. */
export function inflowsOf(into: Place, entry: TopicEntry | undefined): Inflow[] {
  if (entry?.id !== into.topicId) return [];
  const taken = new Set<OriginId>();
  return [...liveRoutes(entry), ...entry.routes.filter(({ retired }) => retired)].map((route) => {
    const origins = new Set(route.carries.map(({ origin }) => origin)).difference(taken);
    for (const origin of origins) taken.add(origin);
    const { source, journals } = route;
    return { route, into, origins, journals, sourceId: source.topicId, source: topicOf(source), target: topicOf(into) };
  });
}

export function topicOf({ topic, topicId }: Place): { name: string; id: string } {
  return { name: topic, id: topicId };
}
