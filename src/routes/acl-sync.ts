import {
  ALL_OPERATIONS,
  createTopicAcls,
  DENY,
  deleteTopicAcls,
  type Permission,
  type TopicAcl,
  topicAcls,
} from '../kafka/acls.ts';
import { OPERATIONS } from '../kafka/grants.ts';
import type { FlowView } from './flow-view.ts';
import type { RegistryState } from './registry-state.ts';
import { type CopiedAcl, originAt, type Route, routeFrom, type TopicEntry } from './route.ts';
import type { Routed } from './target-topics.ts';

const READING: readonly number[] = [OPERATIONS.Read, OPERATIONS.Describe, OPERATIONS.DescribeConfigs];

const keyOf = (acl: Permission) => JSON.stringify([acl.principal, acl.host, acl.operation, acl.permissionType]);

/** A passive copy has one writer, the mirror, so it gets only what concerns reading. A denial of writes could bind the mirror. */
function forPassiveCopy<T extends Permission>(acl: T): T[] {
  if (READING.includes(acl.operation)) return [acl];
  if (acl.operation !== ALL_OPERATIONS) return [];
  return acl.permissionType === DENY
    ? [acl]
    : [OPERATIONS.Read, OPERATIONS.DescribeConfigs].map((operation) => ({ ...acl, operation }));
}

/**
 * The ACLs that a route should keep on its target. One that was itself copied into the source travels as the records
 * of its origin do, so a revoked ACL cannot come back from a copy. One that the target has by other means is not ours.
 */
export function aclsToKeep(
  route: Route,
  source: { acls: readonly Permission[]; entry: TopicEntry | undefined },
  present: readonly Permission[],
): CopiedAcl[] {
  const copiedIn = new Map(
    source.entry?.routes.flatMap(({ acls = [] }) => acls.map((acl) => [keyOf(acl), acl.origin])),
  );
  const ours = new Set(route.acls?.map(keyOf));
  const theirs = new Set(present.map(keyOf)).difference(ours);
  const wanted = source.acls
    .map((acl) => {
      const { principal, host, operation, permissionType } = acl;
      return { principal, host, operation, permissionType, origin: copiedIn.get(keyOf(acl)) ?? originAt(route.source) };
    })
    .filter(({ origin }) => route.carries.some((arrival) => arrival.origin === origin))
    .flatMap((acl) => (route.shape === 'one-way' ? forPassiveCopy(acl) : acl));
  const byKey = new Map(wanted.map((acl) => [keyOf(acl), acl]));
  return [...byKey]
    .filter(([key]) => !theirs.has(key))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, acl]) => acl);
}

/** ACLs by prefix or for every topic become ACLs on the target's exact name, so they grant nothing on its other topics. */
export async function syncAcls(view: FlowView, topics: readonly Routed[], signal: AbortSignal): Promise<void> {
  const { sourceRegistry, targetRegistry } = view;
  const { cluster } = targetRegistry;
  const [inSource, inTarget] = await Promise.all([
    topicAcls(sourceRegistry.cluster, signal),
    topicAcls(cluster, signal),
  ]);
  // An ACL is recorded before it is created, so a registry that is read afterwards knows of every copy.
  const [sourceState, targetState] = await Promise.all([sourceRegistry.read(signal), targetRegistry.read(signal)]);
  const byName = (acls: TopicAcl[]) =>
    Map.groupBy(
      acls.filter(({ prefixed }) => !prefixed),
      ({ topic }) => topic,
    );
  const [sourceByName, targetByName] = [byName(inSource), byName(inTarget)];
  const broad = inSource.filter(({ prefixed, topic }) => prefixed || topic === '*');

  const plans = topics.flatMap(({ source, targetName: topic, route: { source: place } }) => {
    const route = routeFrom(targetState.topic(topic), place);
    if (!route) return [];
    const covering = broad.filter((acl) => !acl.prefixed || source.name.startsWith(acl.topic));
    const acls = [...covering, ...(sourceByName.get(source.name) ?? [])];
    const present = targetByName.get(topic) ?? [];
    const keep = aclsToKeep(route, { acls, entry: sourceState.topic(source.name) }, present);
    const without = (some: readonly Permission[], others: readonly Permission[]) => {
      const keys = new Set(others.map(keyOf));
      return some.filter((acl) => !keys.has(keyOf(acl))).map((acl) => ({ ...acl, topic }));
    };
    return { topic, place, keep, create: without(keep, present), remove: without(route.acls ?? [], keep) };
  });
  const record = (state: RegistryState) => {
    for (const { topic, place, keep } of plans) {
      const entry = state.topic(topic);
      const mine = routeFrom(entry, place);
      const acls = keep.length > 0 ? keep : undefined;
      if (entry)
        state.setTopic(topic, {
          ...entry,
          routes: entry.routes.map((each) => (each === mine ? { ...each, acls } : each)),
        });
    }
  };
  // In this order a crash leaves no ACL of ours that the registry does not list.
  await deleteTopicAcls(
    cluster,
    plans.flatMap(({ remove }) => remove),
    signal,
  );
  await targetRegistry.update(record, signal);
  await createTopicAcls(
    cluster,
    plans.flatMap(({ create }) => create),
    signal,
  );
}
