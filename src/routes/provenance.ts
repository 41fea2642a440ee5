// Which of the origins in a source topic a route forwards, and which it drops. Each origin must reach each cluster
// by exactly one route, and all that a flow has to go by is the two registries at its ends.

import type { Shape } from '../config/config.ts';
import type { Flow } from '../config/flows.ts';
import { type KferryError, present } from '../model/errors.ts';
import type { OriginId } from './origin.ts';
import { originsCollide, type Way, wouldCopyAgain, wouldDeliverTwice, wouldLeaveGap, wouldLoop } from './refusals.ts';
import type { Delivery, RegistryState } from './registry-state.ts';
import { type Arrival, isSamePlace, liveRoutes, originAt, type Place, type Route, type TopicEntry } from './route.ts';

/** A target topic has no id until it exists. */
export type TargetPlace = Omit<Place, 'topicId'> & { topicId?: string };

/** An origin that a source topic holds, with its path up to that topic and the route that brought it, if any. */
export interface Held extends Arrival {
  by?: Route;
}

export function heldIn(source: Place, entry: TopicEntry | undefined): Held[] {
  const held = new Map<OriginId, Held>();
  // What retired routes brought went with the topic, if that was recreated.
  const remains = entry?.id === source.topicId ? entry.routes.filter((route) => route.retired) : [];
  for (const by of [...remains, ...liveRoutes(entry)]) {
    for (const arrival of by.carries) {
      held.set(arrival.origin, {
        ...arrival,
        path: [...arrival.path, source],
        retired: arrival.retired ?? by.retired,
        by,
      });
    }
  }
  const origin = originAt(source);
  return [...held.set(origin, { origin, path: [source] }).values()];
}

export interface Crossing {
  flow: Flow;
  held: readonly Held[];
  target: TargetPlace;
  targetState: RegistryState;
  /** With this route in it, at least as a draft. */
  entry: TopicEntry;
  route: Route;
  isNew: boolean;
  /** Known only for a new route. */
  targetIsEmpty: boolean;
}

export type Sorted = Pick<Route, 'carries' | 'drops'> | { error: KferryError };

export function sortOrigins(crossing: Crossing): Sorted {
  const { route, held, target } = crossing;
  const carries = new Map(route.carries.map((arrival) => [arrival.origin, arrival]));
  const drops = new Set(route.drops);
  for (const each of held) {
    const candidate = isGone(each, crossing) ? { ...each, retired: true as const } : each;
    const fate = collisionOf(candidate, crossing) ?? fateOf(candidate, crossing);
    if (typeof fate !== 'string') return { error: fate };
    const { by: _, ...arrival } = candidate;
    const { origin, retired } = arrival;
    const partial = arrival.partial ?? (route.startOffsets.length > 0 || undefined);
    if (fate === 'forward') carries.set(origin, { ...(carries.get(origin) ?? { ...arrival, partial }), retired });
    else if (isSamePlace(target, present(arrival.path[0])) || !carries.has(origin)) drops.add(origin);
  }
  return { carries: [...carries.values()].filter(({ origin }) => !drops.has(origin)), drops: [...drops] };
}

function fateOf(held: Held, crossing: Crossing): 'forward' | 'drop' | KferryError {
  const { flow, target, route, isNew } = crossing;
  if (flow.mirror.returns && held.by) return 'drop';
  const way: Way = { path: [...held.path, target], mirror: flow.mirror.name };
  if (held.path.some((place) => isSamePlace(target, place))) {
    // Dropping is always safe. But two one-way mirrors that face each other are more often a mistake than a plan.
    const isOver = held.retired || held.by?.failedOver || held.by?.returns;
    return !isNew || flow.mirror.shape.kind !== 'one-way' || isOver ? 'drop' : wouldLoop(way);
  }
  if (route.carries.some(({ origin }) => origin === held.origin)) return 'forward';
  if (isCopyOfTarget(held, target)) return 'drop';
  if (!held.retired && held.by && isSameMesh(held.by, crossing)) return 'drop';

  const [other] = otherDeliveries(held, crossing);
  const wasDropped = route.drops.includes(held.origin);
  // Of a retired origin, the first route to offer it to a cluster delivers it. That is what refills a rebuilt one.
  if (held.retired) return other || wasDropped ? 'drop' : 'forward';
  if (other) {
    const first = { path: [...other.arrival.path, { ...target, topic: other.topic }], mirror: other.route.mirror };
    if (!other.route.retired) return wouldDeliverTwice(first, way);
    const startsLate = held.partial || (isNew && route.startOffsets.length > 0);
    if (!startsLate && !crossing.targetIsEmpty) return wouldCopyAgain(first, way);
  }
  return wasDropped ? wouldLeaveGap(way) : 'forward';
}

/** Whether the records came from the target cluster under another name. Sending them back would multiply topics. */
export function isCopyOfTarget(held: Held, target: TargetPlace): boolean {
  return (
    !held.retired && held.path.some(({ clusterId, topic }) => clusterId === target.clusterId && topic !== target.topic)
  );
}

/** Whether the records came from an earlier self of the target: a topic since recreated, or a cluster since rebuilt. */
function isGone({ path }: Held, { flow, target }: Crossing): boolean {
  const isRebuilt = (place: Place) => flow.mirror.shape.kind !== 'one-way' && place.cluster === target.cluster;
  const isEarlierSelf = (place: Place) =>
    place.topic === target.topic &&
    !isSamePlace(target, place) &&
    (place.clusterId === target.clusterId || isRebuilt(place));
  return !path.some((place) => isSamePlace(target, place)) && path.slice(0, -1).some(isEarlierSelf);
}

export function membersOf(shape: Shape): string[] | undefined {
  return shape.kind === 'between' ? shape.clusters.map(({ name }) => name) : undefined;
}

/**
 * Whether the route into our source belongs to a mesh that also delivers straight to our target. Sites may name
 * their clusters differently, and a mesh may be half way through gaining one, so several signs count.
 */
function isSameMesh(by: Route, { flow, target, entry }: Crossing): boolean {
  const members = membersOf(flow.mirror.shape);
  if (!members || !by.members) return false;
  if (liveRoutes(entry).some((route) => route.members && isSamePlace(by.source, route.source))) return true;
  if (by.members.includes(target.cluster) && by.members.length > 2) return true;
  return (
    members.length > 2 &&
    (members.includes(by.source.cluster) || (by.mirror === flow.mirror.name && by.members.length === members.length))
  );
}

/** Live routes into any topic of the target cluster first, then retired ones into the target topic. */
function otherDeliveries(held: Held, { targetState, target, entry, route }: Crossing): Delivery[] {
  const inTopic = (each: Route) => each.carries.map((arrival) => ({ topic: target.topic, route: each, arrival }));
  const others = entry.routes.filter((each) => each !== route);
  return [
    ...others.filter((each) => !each.retired).flatMap(inTopic),
    ...targetState.deliveriesOf(held.origin).filter(({ topic }) => topic !== target.topic),
    ...others.filter((each) => each.retired).flatMap(inTopic),
  ].filter(({ arrival }) => arrival.origin === held.origin && !isOtherBirthplace(arrival, held));
}

function isOtherBirthplace(a: Arrival, b: Arrival): boolean {
  return !a.adopted && !b.adopted && !isSamePlace(present(a.path[0]), present(b.path[0]));
}

function collisionOf(held: Held, { entry, target }: Crossing): KferryError | undefined {
  const { topicId } = target;
  const local =
    topicId === undefined ? [] : [{ origin: originAt({ ...target, topicId }), path: [{ ...target, topicId }] }];
  const twin = [...local, ...entry.routes.flatMap((route) => route.carries)].find(
    (arrival) => arrival.origin === held.origin && isOtherBirthplace(arrival, held),
  );
  return twin && originsCollide(present(twin.path[0]), present(held.path[0]));
}
