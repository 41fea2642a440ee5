// Tells a script's throttles from an operator's, and which of them a move still needs. Nothing here does I/O.

import type { Assignment } from '../../balance/plan.ts';
import type { Reassignment } from '../../kafka/reassignments.ts';
import { leftoversIn } from '../leftovers.ts';
import { isBroker } from '../settings.ts';
import {
  DIR_RATE,
  entriesOf,
  FOLLOWER_LIST,
  FOLLOWER_RATE,
  LEADER_LIST,
  LEADER_RATE,
  LISTS,
  type Resource,
  type Values,
  type Wanted,
} from '../throttles.ts';
import { dirTargetsOf } from './replica-dirs.ts';

export type Found = ReadonlyMap<Resource, Values>;

/** Stands for the rate of a broker that could not be asked. */
const UNREAD = '?';

/** The brokers of each partition in a throttle list. */
function brokersIn(list: string | null | undefined): Map<number, number[]> {
  const pairs = entriesOf(list).flatMap((entry) => (entry === '*' ? [] : [entry.split(':').map(Number)]));
  const groups = Map.groupBy(pairs, ([partition = -1]) => partition);
  return new Map([...groups].map(([partition, group]) => [partition, group.map(([, broker = -1]) => broker)]));
}

/**
 * The settings that Kafka's script, which keeps no record, made for these targets. Its mark is a topic with both
 * lists, where a partition has its old replicas in one and just its new replicas in the other.
 */
export function setForPlan(targets: readonly Assignment[], found: Found): Wanted {
  const keys = new Map<Resource, string[]>();
  for (const [topic, ofTopic] of Map.groupBy(targets, (target) => target.topic)) {
    const values = found.get(topic) ?? {};
    if (LISTS.some((key) => typeof values[key] !== 'string' || values[key] === '*')) continue;
    const [leading, following] = [brokersIn(values[LEADER_LIST]), brokersIn(values[FOLLOWER_LIST])];
    const isMarked = ({ partition, replicas }: Assignment) => {
      const [old, added = []] = [leading.get(partition), following.get(partition)];
      const expected = replicas.filter((id) => !old?.includes(id));
      return old !== undefined && expected.length === added.length && expected.every((id) => added.includes(id));
    };
    if (!ofTopic.some(isMarked)) continue;
    keys.set(topic, LISTS);
    for (const broker of [...leading.values(), ...following.values()].flat()) {
      keys.set(broker, [LEADER_RATE, FOLLOWER_RATE]);
    }
  }
  for (const broker of new Set(keys.size > 0 ? dirTargetsOf(targets).map((target) => target.broker) : [])) {
    keys.getOrInsert(broker, []).push(DIR_RATE);
  }
  const valuesOf = (resource: Resource, some: string[]) =>
    Object.fromEntries(some.map((key) => [key, found.has(resource) ? (found.get(resource)?.[key] ?? null) : UNREAD]));
  return new Map([...keys].map(([resource, some]) => [resource, valuesOf(resource, some)]));
}

export interface Running {
  /** The moves that a list throttles. */
  moves: Reassignment[];
  /** The brokers that are copying between their own disks. */
  shifting: ReadonlySet<Resource>;
}

export function throttledAmong(moves: Iterable<Reassignment>, found: Found): Reassignment[] {
  return [...Map.groupBy(moves, (move) => move.topic)].flatMap(([topic, ofTopic]) => {
    const lists = LISTS.map((key) => found.get(topic)?.[key]);
    const listed = lists.map(brokersIn);
    return ofTopic.filter(({ partition }) => lists.includes('*') || listed.some((list) => list.has(partition)));
  });
}

/** The changes that cut the settings down to what is running. */
export function cutsTo(settings: Wanted, { moves, shifting }: Running): Wanted {
  const cuts: Wanted = new Map();
  const cut = (resource: Resource, key: string, rest: string | null) =>
    cuts.set(resource, { ...cuts.get(resource), [key]: rest });
  for (const { resource, key, needed = null } of leftoversIn(settings, moves)) {
    if (key !== DIR_RATE) cut(resource, key, needed);
  }
  for (const [resource, values] of settings) {
    if (values[DIR_RATE] && !shifting.has(resource)) cut(resource, DIR_RATE, null);
    for (const key of LISTS) if (values[key] === '') cut(resource, key, null);
  }
  return cuts;
}

/**
 * The resources whose saved values are out of date: our throttle was cleared behind our back, by Kafka's script
 * perhaps, and an operator has set new values since. While our lists stand, a changed rate is still the move's.
 */
export function setAnew(ours: Found, found: Found): Resource[] {
  const holdsOurs = (resource: Resource) =>
    Object.entries(ours.get(resource) ?? {}).some(([key, value]) => {
      const now = new Set(entriesOf(found.get(resource)?.[key]));
      return entriesOf(value).some((entry) => now.has(entry));
    });
  const listsStand = ours.keys().some((resource) => !isBroker(resource) && holdsOurs(resource));
  const isSet = (resource: Resource) => Object.keys(ours.get(resource) ?? {}).some((key) => found.get(resource)?.[key]);
  return [...ours.keys()].filter(
    (resource) => !(isBroker(resource) && listsStand) && isSet(resource) && !holdsOurs(resource),
  );
}

/** For each saved key, what `valueOf` gives. Nulls, and resources left with nothing, are dropped. */
export function pick(saved: Found, valueOf: (resource: Resource, key: string) => string | null | undefined): Wanted {
  const wanted: Wanted = new Map();
  for (const [resource, values] of saved) {
    const kept = Object.keys(values).flatMap((key) => {
      const value = valueOf(resource, key);
      return typeof value === 'string' ? [[key, value] as const] : [];
    });
    if (kept.length > 0) wanted.set(resource, Object.fromEntries(kept));
  }
  return wanted;
}

export const withoutNulls = (settings: Found) => pick(settings, (resource, key) => settings.get(resource)?.[key]);

/** `top` wins, key by key. */
export function merged(base: Found, top: Found): Wanted {
  const resources = new Set([...base.keys(), ...top.keys()]);
  return new Map([...resources].map((resource) => [resource, { ...base.get(resource), ...top.get(resource) }]));
}
