// What commands do to the routes into a cluster. Each is a change to its registry: `registry.update((state) => …)`.
// Workers see it at their next refresh. To be sure that they have, claim their shards afterwards.

import { refusal } from '../model/errors.ts';
import type { OriginId } from './origin.ts';
import type { RegistryState } from './registry-state.ts';
import { type FlowEntry, liveRoutes, ownerOf, type Route, showPath } from './route.ts';

/** A live route, with its target topic and the flow that owns it. */
export interface ListedRoute {
  route: Route;
  /** It has no id while it is being created. */
  target: { name: string; id: string | undefined };
  flow: FlowEntry | undefined;
  held: Held | undefined;
}

export type Held = 'paused' | 'failed-over';
export type RoutePicker = (listed: ListedRoute) => boolean;

const FIELD = { paused: 'paused', 'failed-over': 'failedOver' } as const;

export function holdOn(route: Route, flow: FlowEntry | undefined): Held | undefined {
  if (route.failedOver || flow?.failedOver) return 'failed-over';
  return route.paused || flow?.paused ? 'paused' : undefined;
}

export function listRoutes(state: RegistryState): ListedRoute[] {
  return state.topics().flatMap(([name, entry]) =>
    liveRoutes(entry).map((route) => {
      const flow = state.flow(ownerOf(route));
      return { route, target: { name, id: entry.id }, flow, held: holdOn(route, flow) };
    }),
  );
}

/** Replaces each picked route, or removes it, and returns them as they were. */
function changeRoutes(
  state: RegistryState,
  pick: RoutePicker,
  change: (listed: ListedRoute) => Route | undefined,
): ListedRoute[] {
  const picked = listRoutes(state).filter(pick);
  for (const listed of picked) {
    const entry = state.topic(listed.target.name);
    const routes = entry?.routes.flatMap((route) => (route === listed.route ? (change(listed) ?? []) : route)) ?? [];
    state.setTopic(listed.target.name, { ...entry, routes });
  }
  return picked;
}

/** Holds some routes. The two kinds of hold are apart: lifting one leaves the other. */
export function holdRoutes(state: RegistryState, kind: Held, pick: RoutePicker): ListedRoute[] {
  return changeRoutes(state, pick, ({ route }) => ({ ...route, [FIELD[kind]]: true }));
}

/** Holds all of a flow's routes, and those that it makes later. */
export function holdFlow(state: RegistryState, kind: Held, journal: string): void {
  const flow = state.flow(journal);
  if (flow) state.setFlow({ ...flow, [FIELD[kind]]: true });
}

/** Lets some routes go on. Where their whole flow was held, its other routes stay held, but not its later ones. */
export function releaseRoutes(state: RegistryState, kind: Held, pick: RoutePicker): ListedRoute[] {
  const picked = listRoutes(state).filter(pick);
  for (const flow of new Set(picked.map((listed) => listed.flow))) {
    if (!flow?.[FIELD[kind]]) continue;
    holdRoutes(state, kind, (listed) => listed.flow === flow && !pick(listed));
    state.setFlow({ ...flow, [FIELD[kind]]: undefined });
  }
  const isPicked = new Set(picked.map(({ route }) => route));
  return changeRoutes(
    state,
    ({ route }) => isPicked.has(route),
    ({ route }) => ({ ...route, [FIELD[kind]]: undefined }),
  );
}

export function releaseFlow(state: RegistryState, kind: Held, journal: string): void {
  const flow = state.flow(journal);
  if (flow) state.setFlow({ ...flow, [FIELD[kind]]: undefined });
  releaseRoutes(state, kind, ({ route }) => ownerOf(route) === journal);
}

/**
 * Ends routes for good. Their origins stay on record, since the records are still in the topic: mirrors out of it
 * forward them to any cluster that lacks them, as if they had been born there, and no later route copies them in again.
 * That is all that a cutover needs. A worker that still runs the mirror leaves the topic out from then on.
 */
export function retireRoutes(state: RegistryState, pick: RoutePicker): ListedRoute[] {
  return changeRoutes(state, pick, ({ route, target }) =>
    target.id === undefined ? undefined : { ...route, retired: true, paused: undefined, failedOver: undefined },
  );
}

export function retireFlow(state: RegistryState, journal: string): ListedRoute[] {
  const retired = retireRoutes(state, ({ route }) => ownerOf(route) === journal);
  state.removeFlow(journal);
  return retired;
}

/**
 * Lets a route start again after a topic at either end was replaced, given their present ids, and says which was.
 * A new target gets all of its routes afresh. A new source gets a new route, after the records of the old.
 */
export function startAfresh(
  state: RegistryState,
  source: { clusterId: string; topic: string; topicId: string; oldTopicId?: string },
  target: { name: string; id: string | undefined },
): { source: boolean; target: boolean } {
  const entry = state.topic(target.name);
  const isNewTarget = entry?.id !== undefined && entry.id !== target.id;
  if (isNewTarget) {
    const routes = liveRoutes(entry).map((route) => ({ ...route, drops: [], boundary: undefined, acls: undefined }));
    state.setTopic(target.name, { routes });
  }
  const replaced = retireRoutes(state, ({ route: { source: old }, target: { name } }) => {
    const isSameName = name === target.name && old.clusterId === source.clusterId && old.topic === source.topic;
    // The topic may have been recreated again, and have a new route, since the caller looked.
    return isSameName && old.topicId !== source.topicId && old.topicId === (source.oldTopicId ?? old.topicId);
  });
  return { source: replaced.length > 0, target: isNewTarget };
}

/** Has a route forward an origin that its source's registry does not list, as if those records had been born there. */
export function adoptOrigin(state: RegistryState, pick: RoutePicker, origin: OriginId): ListedRoute[] {
  return changeRoutes(state, pick, ({ route, target }) => {
    const has = (each: Route) => each.carries.some((arrival) => arrival.origin === origin);
    if (has(route)) return route;
    const rival = state.topic(target.name)?.routes.find(has);
    if (rival) {
      throw refusal({
        code: 'ROUTE_DELIVERS_TWICE',
        message: `These records already reach ${target.name} from ${showPath([rival.source])}, by mirror ${rival.mirror}.`,
        remedy: 'Have this route drop them.',
      });
    }
    const arrival = { origin, path: [route.source], retired: true, adopted: true } as const;
    return { ...route, carries: [...route.carries, arrival], drops: route.drops.filter((each) => each !== origin) };
  });
}
