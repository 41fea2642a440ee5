import { type Flow, targetTopicName } from '../../config/flows.ts';
import { GROUPS_TOPIC } from '../../failover/groups/store.ts';
import { grantCommand, type Operation, type Resource } from '../../kafka/grants.ts';
import type { Rights } from '../../kafka/rights.ts';
import { OFFSETS_TOPIC } from '../../mirror/offsets-topic.ts';
import { isStateTopic, STATE_TOPIC_PREFIX } from '../../model/topics.ts';
import { MOVES_TOPIC } from '../../moves/state-topic.ts';
import { REGISTRY_TOPIC } from '../../routes/registry.ts';
import { type Finding, findingsOf, MOST_NAMED, some } from './finding.ts';

const { ok, warning, problem } = findingsOf('rights');

/** docs/security.md lists the same rights, and a live test holds the two together. */
export interface Need {
  resource: Resource;
  /** The cluster's name is empty. */
  name: string;
  operation: Operation;
  /** When it is needed, if not from the start. */
  later?: string;
}

/** What a flow will touch, as far as its source shows. */
export interface Scope {
  flow: Flow;
  journal: string;
  /** By their names in the source. */
  topics: { name: string; partitions: number }[];
  groups: string[];
}

const needs = (resource: Resource, names: readonly string[], operations: readonly Operation[], later?: string) =>
  names.flatMap((name) => operations.map((operation): Need => ({ resource, name, operation, later })));

export function sourceNeeds({ flow, topics, groups }: Scope): Need[] {
  const names = topics.map(({ name }) => name);
  return [
    ...needs('topic', names, ['Read', 'DescribeConfigs']),
    ...needs('topic', [REGISTRY_TOPIC], ['Read']),
    ...needs('group', groups, ['Describe']),
    ...needs('cluster', flow.mirror.acls ? [''] : [], ['Describe']),
  ];
}

/** `partitionsOf` is undefined for a topic that the target lacks. */
export function targetNeeds(scope: Scope, partitionsOf: (topic: string) => number | undefined): Need[] {
  const { flow, journal, topics, groups } = scope;
  const ours = [REGISTRY_TOPIC, OFFSETS_TOPIC, journal, ...(flow.mirror.groups.length > 0 ? [GROUPS_TOPIC] : [])];
  const alias = flow.mirror.takeover?.mm2SourceAlias;
  const copies = topics.flatMap((source) => {
    const name = targetTopicName(flow, source.name);
    const partitions = partitionsOf(name);
    const grows = partitions !== undefined && partitions < source.partitions;
    return [
      ...needs('topic', [name], ['Read', 'Write', 'DescribeConfigs']),
      ...needs('topic', [name], ['Create'], partitions === undefined ? undefined : 'when a copy must be created'),
      ...needs('topic', [name], ['Alter'], grows ? undefined : 'when the source gains partitions'),
      ...needs('topic', flow.mirror.syncSettings ? [name] : [], ['AlterConfigs'], "when the source's settings change"),
    ];
  });
  return [
    ...copies,
    ...stateNeeds(ours, partitionsOf),
    ...needs('topic', [REGISTRY_TOPIC], ['DescribeConfigs']),
    ...needs('group', [journal, ...groups], ['Read']),
    ...needs('topic', alias ? [`mm2-offsets.${alias}.internal`] : [], ['Read'], 'when a topic is taken over'),
    ...needs('group', alias ? [`${alias}-mm2`] : [], ['Describe'], 'to see whether MirrorMaker 2 still runs'),
    ...needs('cluster', flow.mirror.acls ? [''] : [], ['Alter']),
  ];
}

export function moveNeeds(topics: readonly string[], partitionsOf: (topic: string) => number | undefined): Need[] {
  return [
    ...needs('cluster', [''], ['Alter', 'AlterConfigs']),
    ...needs('topic', topics, ['Describe', 'AlterConfigs']),
    ...needs(
      'topic',
      topics.filter((name) => !name.startsWith('_')),
      ['Alter'],
      'to add partitions',
    ),
    ...stateNeeds([MOVES_TOPIC], partitionsOf),
  ];
}

function stateNeeds(topics: readonly string[], partitionsOf: (topic: string) => number | undefined): Need[] {
  const absent = topics.filter((name) => partitionsOf(name) === undefined);
  return [...needs('topic', topics, ['Read', 'Write']), ...needs('topic', absent, ['Create'])];
}

/** One finding for all the resources that lack the same rights, with the command that grants them. */
export function judgeRights(all: readonly Need[], rights: Rights, purpose: string, user?: string): Finding[] {
  const missing = all.filter(({ resource, name, operation }) => !rights(resource, name, operation));
  if (missing.length === 0) return [ok(`Every right is there ${purpose}.`)];
  const nameOf = ({ name }: Need) => (isStateTopic(name) ? STATE_TOPIC_PREFIX : name);
  const byResource = Map.groupBy(missing, (need) => JSON.stringify([need.resource, nameOf(need), !need.later]));
  const gaps = byResource.values().flatMap(([first, ...rest]) => {
    if (!first) return [];
    const operations = [...new Set([first, ...rest].map(({ operation }) => operation))];
    const later = [...new Set([first, ...rest].flatMap((need) => need.later ?? []))].join(' and ');
    return [{ resource: first.resource, name: nameOf(first), operations, later }];
  });
  const alike = Map.groupBy(gaps, (gap) => [gap.resource, gap.operations, gap.later, isStateTopic(gap.name)].join());
  return [...alike.values()].flatMap(([first, ...rest]) => {
    if (!first) return [];
    const { resource, operations, later } = first;
    const names = [first, ...rest].map(({ name }) => name);
    const prefix = `${resource}s that start with ${STATE_TOPIC_PREFIX}`;
    const on = resource === 'cluster' ? 'the cluster' : isStateTopic(first.name) ? prefix : some(resource, names);
    const command = grantCommand({ resource, operations, names: names.slice(0, MOST_NAMED) }, user);
    const fix = names.length > MOST_NAMED ? `${command} (and the same for the others, or for their prefix)` : command;
    const message = `Missing ${operations.join(', ')} on ${on}, needed ${later || purpose}.`;
    return [later ? warning(message, fix) : problem(message, fix)];
  });
}
