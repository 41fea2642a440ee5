// Decides what becomes of one source topic in one flow, and writes the route into a draft of the target's registry.

import { type Flow, targetTopicName } from '../config/flows.ts';
import type { KferryError } from '../model/errors.ts';
import { matchesAny } from '../model/patterns.ts';
import { isKafkaInternal, isLegalTopicName, isStateTopic } from '../model/topics.ts';
import { type Held, heldIn, isCopyOfTarget, membersOf, sortOrigins, type TargetPlace } from './provenance.ts';
import { badTargetName, ownedByAnother, processOutside, topicReplaced, wouldOverwriteKeys } from './refusals.ts';
import type { RegistryState } from './registry-state.ts';
import { describeBar, namesOf, type RuleMatcher, regionsOf, ruleAgainst } from './residency.ts';
import {
  isSamePlace,
  liveRoutes,
  ownerOf,
  type Place,
  type Route,
  routeFrom,
  type StoredRule,
  type TopicEntry,
} from './route.ts';
import { filtersFor } from './select.ts';
import { describeMultiplying, mayDiverge, SEVERAL_WRITERS, type Tracer } from './trace.ts';

export interface FlowFacts {
  flow: Flow;
  journal: string;
  /** Of this process. */
  region: string | undefined;
  targetClusterId: string;
  sourceState: RegistryState;
  /** The config's, and those of both registries. */
  rules: readonly StoredRule[];
  matcher: RuleMatcher;
  tracer: Tracer;
}

/** Where a new route begins. */
export type Beginning = Pick<Route, 'startOffsets' | 'boundary'>;

export interface TopicFacts {
  source: Place;
  sourceCompacted: boolean;
  /** Undefined while the target topic does not exist. `hasSettings` tells whether it is as we meant to create it. */
  target?: { id: string; compacted: boolean; hasSettings(settings: NonNullable<TopicEntry['settings']>): boolean };
  /** Whether this process has yet to bring the route's shape up to date. It does so once, or two configs would take turns. */
  isFirstLook: boolean;
  /** The answers to what `planTopic` has asked for. */
  opening?: Beginning & { targetIsEmpty: boolean };
  settings?: TopicEntry['settings'];
  owner?: { journal: string; lives: boolean };
}

export type Verdict =
  | { kind: 'routed'; target: string; route: Route; entry: TopicEntry }
  | { kind: 'left-out'; reason: string }
  | { kind: 'blocked'; error: KferryError }
  | { kind: 'ask'; about: 'opening' | 'settings' }
  | { kind: 'ask'; about: 'owner'; journal: string };

const blocked = (error: KferryError): Verdict => ({ kind: 'blocked', error });
const leftOut = (reason: string): Verdict => ({ kind: 'left-out', reason });

export function planTopic(facts: FlowFacts, topic: TopicFacts, state: RegistryState): Verdict {
  const { flow, targetClusterId: clusterId } = facts;
  const { source } = topic;
  const name = targetTopicName(flow, source.topic);
  if (!isLegalTopicName(name) || isStateTopic(name) || isKafkaInternal(name))
    return blocked(badTargetName(source.topic, name));
  const target = { clusterId, cluster: flow.target.name, topic: name, topicId: topic.target?.id };
  const held = heldIn(source, facts.sourceState.topic(source.topic));
  return (
    checkResidency(facts, source, target, state) ??
    checkStanding(facts, topic, { held, target }, state.topic(name)) ??
    route(facts, topic, { held, target }, state)
  );
}

function checkResidency(
  facts: FlowFacts,
  source: Place,
  target: TargetPlace,
  state: RegistryState,
): Verdict | undefined {
  const names = namesOf(source.topic, facts.sourceState.topic(source.topic));
  const rules = facts.matcher.binding(facts.rules, [...names, target.topic]);
  const regions = regionsOf(facts.flow.target.region, state.region);
  const bar = ruleAgainst(rules, regions);
  // The rules follow the records, and bind what an earlier run copied before there were any.
  if (!bar || routeFrom(state.topic(target.topic), source)) for (const rule of rules) state.addRule(rule);
  if (bar) return leftOut(describeBar(bar, target.cluster, regions));
  const broken = ruleAgainst(rules, regionsOf(facts.region));
  return broken && blocked(processOutside(source.topic, broken, facts.region));
}

interface Ends {
  held: readonly Held[];
  target: TargetPlace;
}

/** Whether the route may exist at all, and whether the topics at its ends are still the ones that it was made for. */
function checkStanding(
  facts: FlowFacts,
  topic: TopicFacts,
  { held, target }: Ends,
  entry?: TopicEntry,
): Verdict | undefined {
  const { flow } = facts;
  const { source } = topic;
  const compacted = topic.sourceCompacted || (topic.target?.compacted ?? false);
  if (mayDiverge(flow, compacted)) return leftOut(SEVERAL_WRITERS);
  const routes = liveRoutes(entry);
  const replaced = (what: string) => blocked(topicReplaced(flow, source.topic, what));
  if (entry?.id !== undefined && entry.id !== target.topicId && routes.length > 0) {
    return replaced(`The topic ${target.topic} on ${target.cluster} was ${topic.target ? 'recreated' : 'deleted'}`);
  }
  if (routeFrom(entry, source)) return undefined;
  // A worker that goes on running must not take a retired route up again as if it were new.
  if (!topic.isFirstLook && entry?.routes.some((each) => isSamePlace(source, each.source)))
    return leftOut('its route was retired.');
  if (routes.some((each) => each.source.clusterId === source.clusterId && each.source.topic === source.topic)) {
    return replaced(`The topic ${source.topic} on ${source.cluster} was recreated`);
  }
  if (flow.mirror.returns) return undefined;
  if (held.some((each) => isCopyOfTarget(each, target))) return leftOut(describeMultiplying(target.cluster));
  const error = facts.tracer.trace(flow.source, source.topic, { compacted }).find((step) => step.error)?.error;
  return error && blocked(error);
}

function route(facts: FlowFacts, topic: TopicFacts, { held, target }: Ends, state: RegistryState): Verdict {
  const { flow, journal } = facts;
  const { source, opening } = topic;
  const before = entryFor(topic, state.topic(target.topic));
  if (!before) return { kind: 'ask', about: 'settings' };
  const existing = routeFrom(before, source);
  if (!existing && !opening) return { kind: 'ask', about: 'opening' };

  const standing = standingOf(flow, source.topic);
  let draft: Route = existing ?? {
    ...standing,
    source,
    journals: [journal],
    carries: [],
    drops: [],
    ...beginningOf(topic, held, target),
  };
  const owner = ownerOf(draft);
  if (owner !== journal) {
    if (topic.owner?.journal !== owner) return { kind: 'ask', about: 'owner', journal: owner };
    if (topic.owner.lives) return blocked(ownedByAnother(draft, target));
    // A hold outlasts a change of the mirror's name.
    const { paused = draft.paused, failedOver = draft.failedOver } = state.flow(owner) ?? {};
    draft = {
      ...draft,
      ...standing,
      alters: draft.alters ?? standing.alters,
      source,
      journals: [...draft.journals, journal],
      paused,
      failedOver,
    };
  } else if (topic.isFirstLook) {
    draft = { ...draft, ...standing, alters: draft.alters ?? standing.alters };
  }

  const targetIsEmpty = !existing && (opening?.targetIsEmpty ?? false);
  const isForeign = before.routes.length === 0 && !targetIsEmpty;
  if (isForeign && mayOverwriteKeys(flow, topic, held, draft)) return blocked(wouldOverwriteKeys(source, target));

  const others = before.routes.map((each) =>
    !existing && supersedes(draft, each) ? { ...each, retired: true as const } : each,
  );
  const withRoute = (made: Route) => ({
    ...before,
    routes: existing ? others.map((each) => (each === existing ? made : each)) : [...others, made],
  });
  const crossing = { flow, held, target, targetState: state, entry: withRoute(draft), route: draft };
  const sorted = sortOrigins({ ...crossing, isNew: !existing, targetIsEmpty });
  if ('error' in sorted) return blocked(sorted.error);
  const made = { ...draft, ...sorted };
  const entry = withRoute(made);
  state.setTopic(target.topic, entry);
  return { kind: 'routed', target: target.topic, route: made, entry };
}

function standingOf(
  { mirror }: Flow,
  topic: string,
): Pick<Route, 'mirror' | 'shape' | 'members' | 'returns' | 'alters'> {
  const { keys, values } = mirror.rewriteSchemaIds;
  const alters = mirror.headerMode || filtersFor(mirror, topic).length > 0 || matchesAny([...keys, ...values], topic);
  return {
    mirror: mirror.name,
    shape: mirror.shape.kind,
    members: membersOf(mirror.shape),
    returns: mirror.returns && true,
    alters: alters || undefined,
  };
}

/** The target topic's entry as it should now be. Undefined if we are to create the topic and lack its settings. */
function entryFor({ target, settings }: TopicFacts, stored: TopicEntry | undefined): TopicEntry | undefined {
  if (target && stored?.id === target.id) return stored;
  // An entry for an earlier topic of this name has only retired routes, whose records went with it.
  const routes = liveRoutes(stored);
  const meant = stored?.id === undefined ? stored?.settings : undefined;
  if (target) return { id: target.id, settings: meant && target.hasSettings(meant) ? meant : undefined, routes };
  const planned = meant ?? settings;
  return planned && { settings: planned, routes };
}

/** What another tool copied before a takeover looks as if it was born in its target, and must never be sent back. */
function beginningOf({ opening }: TopicFacts, held: readonly Held[], target: TargetPlace): Beginning {
  const boundary = held.find(({ by }) => by?.boundary && isSamePlace(target, by.source))?.by?.boundary ?? [];
  const starts = opening?.startOffsets ?? [];
  const length = Math.max(boundary.length, starts.length);
  const startOffsets = Array.from({ length }, (_, partition) =>
    Math.max(boundary[partition] ?? 0, starts[partition] ?? 0),
  );
  return { startOffsets, boundary: opening?.boundary };
}

/** Appending to somebody else's topic destroys nothing, unless it is compacted and we bring old values for its keys. */
function mayOverwriteKeys(
  { mirror }: Flow,
  topic: TopicFacts,
  held: readonly Held[],
  { startOffsets }: Route,
): boolean {
  const isWayBack =
    mirror.returns !== undefined || held.some(({ path }) => path.some(({ topicId }) => topicId === topic.target?.id));
  return (topic.target?.compacted ?? false) && !mirror.oneWriterPerKey && startOffsets.length === 0 && !isWayBack;
}

/** In a mesh or a ring, a cluster that comes back under its name with a new id was rebuilt, and its old route is over. */
function supersedes(made: Route, old: Route): boolean {
  const sameSeat = old.mirror === made.mirror && old.source.cluster === made.source.cluster;
  return made.shape !== 'one-way' && sameSeat && old.source.clusterId !== made.source.clusterId;
}
