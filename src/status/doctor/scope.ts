import { type Flow, flowName, sameCluster, targetTopicName } from '../../config/flows.ts';
import { listGroups } from '../../kafka/groups.ts';
import { journalName } from '../../mirror/stored.ts';
import { matchesAny, type Pattern } from '../../model/patterns.ts';
import { isLegalTopicName, isStateTopic } from '../../model/topics.ts';
import { plural } from '../../model/units.ts';
import { Registry } from '../../routes/registry.ts';
import { namesOf, RuleMatcher, regionsOf, ruleAgainst, rulesOf } from '../../routes/residency.ts';
import { select } from '../../routes/select.ts';
import type { Config } from '../../config/config.ts';
import { BrokerError } from '../../kafka/errors.ts';
import { KferryError } from '../../model/errors.ts';
import { type Finding, findingsOf, some } from './finding.ts';
import type { Scope } from './needs.ts';
import type { Site } from './site.ts';
import type { TopicFacts } from './topic-risks.ts';

const { ok, skipped, warning, problem } = findingsOf('topics');

/** A flow's scope with the source's topics as they are set. */
export type Surveyed = Scope & { facts: ReadonlyMap<string, TopicFacts> };

/** What is asked of one cluster. */
export interface Duties {
  reads: Surveyed[];
  writes: Surveyed[];
  moves: boolean;
}

/** What a flow would copy now. The findings are about its source. */
export async function scopeOf(
  flow: Flow,
  config: Pick<Config, 'residency'>,
  { source, target }: { source: Site; target: Site | undefined },
  signal?: AbortSignal,
): Promise<{ scope: Scope; findings: Finding[] }> {
  if (source.cluster.id === target?.cluster.id) throw sameCluster(flow.source, flow.target);
  const { mirror } = flow;
  const visible = [...source.topics.keys()];
  const selected = visible.filter((name) => select(mirror, name).kind === 'selected');
  const barred = await barredAmong(selected, flow, config, source, signal);
  const unnameable = selected.filter((name) => !isLegalTopicName(targetTopicName(flow, name)));
  const leftOut = new Set([...barred, ...unnameable]);
  const topics = selected
    .filter((name) => !leftOut.has(name))
    .map((name) => ({ name, partitions: source.topics.get(name)?.partitions.length ?? 0 }));
  const known = mirror.groups.length > 0 ? [...(await listGroups(source.cluster, signal)).keys()] : [];
  const groups = known.filter(
    (id) => matchesAny(mirror.groups, id) && !matchesAny(mirror.excludeGroups, id) && !isStateTopic(id),
  );

  const counts = `${plural(topics.length, 'topic')} and ${plural(groups.length, 'group')}`;
  const kept = barred.length > 0 ? ` Residency keeps ${some('topic', barred)} out.` : '';
  const findings = [
    mirror.topics.length > 0
      ? ok(`${flowName(flow)} takes ${counts}.${kept}`)
      : skipped('No topics are given, so their rights and settings were not checked.', 'Add --topics REGEX.'),
    ...unmatched('topic', mirror.topics, visible),
    ...unmatched('group', mirror.groups, known),
  ];
  if (unnameable.length > 0) {
    findings.push(problem(`The new name of ${some('topic', unnameable)} is too long for Kafka.`, 'Shorten "rename".'));
  }
  return { scope: { flow, journal: journalName(mirror.name, source.cluster.id), topics, groups }, findings };
}

/** Topics that may not go to the target need no rights there, and nobody should be told to grant any. */
async function barredAmong(
  names: readonly string[],
  flow: Flow,
  config: Pick<Config, 'residency'>,
  { cluster }: Site,
  signal?: AbortSignal,
): Promise<string[]> {
  const stored = await readRegistry(new Registry(cluster), signal);
  const rules = [...rulesOf(config), ...(stored?.rules() ?? [])];
  const matcher = new RuleMatcher();
  const bindingOn = (name: string) => matcher.binding(rules, namesOf(name, stored?.topic(name)));
  return names.filter((name) => ruleAgainst(bindingOn(name), regionsOf(flow.target.region)));
}

/** Undefined if we may not, which the check of rights reports. */
export function readRegistry(registry: Registry, signal?: AbortSignal) {
  return registry.read(signal).catch((error: unknown) => {
    if (error instanceof KferryError && error.cause instanceof BrokerError && error.cause.denied) return undefined;
    throw error;
  });
}

function unmatched(noun: string, patterns: readonly Pattern[], names: readonly string[]): Finding[] {
  const fix = `Check the pattern, and that this user has Describe on the ${noun}s: Kafka hides the others.`;
  return patterns
    .filter((pattern) => !names.some(pattern.matches))
    .map(({ source }) => warning(`The pattern '${source}' matches no ${noun} that this user can see.`, fix));
}
