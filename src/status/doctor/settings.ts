import { targetTopicName } from '../../config/flows.ts';
import { grantCommand } from '../../kafka/grants.ts';
import { isStateTopic } from '../../model/topics.ts';
import { judgeLink, judgeProducerExpiry } from './broker-risks.ts';
import { type Finding, findingsOf } from './finding.ts';
import { PROBE_TOPIC } from './probe.ts';
import type { Duties } from './scope.ts';
import { readBrokerFacts, readTopicFacts, type Site } from './site.ts';
import { judgeCopies, judgeTopics, type TopicFacts } from './topic-risks.ts';

/** Reads the settings of the topics and brokers that a cluster's duties touch, and judges them. */
export async function checkSettings(
  site: Site,
  { reads, writes, moves }: Duties,
  signal?: AbortSignal,
): Promise<Finding[]> {
  const copies = writes.flatMap(({ flow, facts }) =>
    [...facts.values()].map((source) => ({ source, name: targetTopicName(flow, source.name) })),
  );
  const isOurs = (name: string) => isStateTopic(name) && !name.startsWith(PROBE_TOPIC);
  const [targets, state, brokers] = await Promise.all([
    readTopicFacts(
      site,
      copies.map(({ name }) => name),
      signal,
    ),
    readTopicFacts(site, site.topics.keys().filter(isOurs), signal),
    moves ? [] : readBrokerFacts(site, signal),
  ]);
  const pairs = copies.flatMap(({ source, name }) => {
    const target = targets.get(name);
    return target ? [{ source, target }] : [];
  });
  const findings = [
    ...judgeTopics('source', [...new Map(reads.flatMap(({ facts }) => [...facts])).values()]),
    ...judgeTopics('target', [...targets.values()]),
    ...judgeTopics('state', [...state.values()]),
    ...judgeCopies(pairs),
    ...(reads.length > 0 ? judgeLink('source', brokers) : []),
    ...(writes.length > 0 ? judgeLink('target', brokers) : []),
    ...(writes.length > 0 ? judgeProducerExpiry(brokers, oldestRecordMs(copies.map(({ source }) => source))) : []),
  ];
  const { ok, skipped } = findingsOf('settings');
  if (brokers.some(({ settings }) => settings.size === 0)) {
    const grant = grantCommand({ resource: 'cluster', names: [], operations: ['DescribeConfigs'] }, site.user);
    findings.push(skipped("The brokers' own settings may not be read. Only doctor needs them.", grant));
  }
  return findings.length > 0 ? findings : [ok('No setting that was checked weakens the guarantee.')];
}

/** A compacted topic, and one without retention, can hold records of any age. */
function oldestRecordMs(topics: readonly TopicFacts[]): number {
  const keptMs = ({ settings }: TopicFacts) =>
    settings['cleanup.policy']?.includes('delete') && Number(settings['retention.ms']) >= 0
      ? Number(settings['retention.ms'])
      : Infinity;
  return topics.reduce((oldest, topic) => Math.max(oldest, keptMs(topic)), 0);
}
