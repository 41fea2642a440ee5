// What a cluster's registry stores. These shapes are a stored format: add optional fields, and change nothing else
// without a new REGISTRY_VERSION.

import type { Shape } from '../config/config.ts';
import { type OriginId, originId } from './origin.ts';

export const REGISTRY_VERSION = 1;

/** One topic of one cluster. The ids identify it; the cluster's name is whatever the writing config called it. */
export interface Place {
  clusterId: string;
  cluster: string;
  topicId: string;
  topic: string;
}

/** One origin's records on their way through a route. */
export interface Arrival {
  origin: OriginId;
  /** From where they were born to the route's source. Offset maps compose along it. */
  path: readonly Place[];
  /** No more will come: a route on the way was retired, or the origin is gone. */
  retired?: true;
  /** A route on the way did not start at the beginning. */
  partial?: true;
  /** Their birthplace is unknown, and the path starts at the topic that was told to adopt them. */
  adopted?: true;
}

/** An ACL that a route created on its target topic, with Kafka's own numbers, and the origin that it came from. */
export interface CopiedAcl {
  principal: string;
  host: string;
  operation: number;
  permissionType: number;
  origin: OriginId;
}

/** One source topic going into one target topic. */
export interface Route {
  source: Place;
  mirror: string;
  /** Of each mirror that has owned the route, oldest first. */
  journals: readonly string[];
  shape: Shape['kind'];
  /** For `between`, the names of its clusters. */
  members?: readonly string[];
  /** It is a failback's, so the cycle that it closes is meant. */
  returns?: true;
  /** Records are filtered or changed on the way, so the copy is not the source byte for byte. */
  alters?: true;
  /** It only grows, since the target holds what was carried. */
  carries: readonly Arrival[];
  drops: readonly OriginId[];
  startOffsets: readonly number[];
  /** After a takeover: in each target partition, the offset below which another tool wrote this source's records. */
  boundary?: readonly number[];
  paused?: true;
  failedOver?: true;
  /** It stays listed while the topic may hold its records. */
  retired?: true;
  acls?: readonly CopiedAcl[];
}

/** A topic that routes lead into. */
export interface TopicEntry {
  /** Absent until the topic exists. Routes are stored first, so that nobody takes the new topic for a local one. */
  id?: string;
  /** Present if kferry created the topic: the settings that it last gave it. */
  settings?: Readonly<Record<string, string>>;
  routes: readonly Route[];
}

/** A flow that has run into this cluster. Its holds cover all of its routes, later ones too. */
export interface FlowEntry {
  journal: string;
  mirror: string;
  /** With its address as configured, by which it can be recognised when it is down. */
  source: Pick<Place, 'clusterId' | 'cluster'> & { bootstrap: string };
  paused?: true;
  failedOver?: true;
}

/** One pattern of a residency rule. Where several match a topic, all of them hold. */
export interface StoredRule {
  pattern: string;
  stayIn: readonly string[];
}

export function originAt({ clusterId, topicId }: Pick<Place, 'clusterId' | 'topicId'>): OriginId {
  return originId(clusterId, topicId);
}

export function isSamePlace(a: Pick<Place, 'clusterId'> & { topicId?: string }, b: Place): boolean {
  return a.clusterId === b.clusterId && a.topicId === b.topicId;
}

export function liveRoutes(entry: TopicEntry | undefined): Route[] {
  return entry?.routes.filter((route) => !route.retired) ?? [];
}

/** Whether `retire` leaves a route's offset map. A mesh that goes on has no other way to place a former site's records. */
export function keepsMap(route: Route, entry: TopicEntry): boolean {
  return !route.retired || (route.shape === 'between' && liveRoutes(entry).length > 0);
}

export function routeFrom(
  entry: TopicEntry | undefined,
  source: Pick<Place, 'clusterId' | 'topicId'>,
): Route | undefined {
  return entry?.routes.find((route) => !route.retired && isSamePlace(source, route.source));
}

/** The journal of the mirror that owns the route now. */
export function ownerOf(route: Route): string {
  return route.journals.at(-1) ?? '';
}

/** `eu/orders -> us/orders`. */
export function showPath(path: readonly Pick<Place, 'cluster' | 'topic'>[]): string {
  return path.map(({ cluster, topic }) => `${cluster}/${topic}`).join(' -> ');
}
