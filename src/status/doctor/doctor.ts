import type { ClusterConfig, Config } from '../../config/config.ts';
import { type Flow, targetTopicName } from '../../config/flows.ts';
import type { Runtime } from '../../kafka/channel.ts';
import { grantCommand } from '../../kafka/grants.ts';
import { type Rights, readRights } from '../../kafka/rights.ts';
import { isStateTopic } from '../../model/topics.ts';
import { REGISTRY_TOPIC, Registry } from '../../routes/registry.ts';
import { judgeLink, judgeProducerExpiry } from './broker-risks.ts';
import { type Finding, findingsOf, guarded } from './finding.ts';
import { judgeRights, moveNeeds, type Need, type Scope, sourceNeeds, targetNeeds } from './needs.ts';
import { PROBE_TOPIC, probeProducerIds } from './probe.ts';
import { judgeResidency } from './residency.ts';
import { readRegistry, scopeOf } from './scope.ts';
import { openSite, readBrokerFacts, readTopicFacts, type Site } from './site.ts';
import { judgeCopies, judgeTopics, type TopicFacts } from './topic-risks.ts';

export interface DoctorSubject {
  /** One that is in none of the flows is checked for moving partitions. */
  clusters: readonly ClusterConfig[];
  flows?: readonly Flow[];
  residency?: Config['residency'];
}

export interface DoctorOptions {
  signal?: AbortSignal;
  /** Leaves out the probe of producer ids and clocks, which writes to a topic of its own. */
  readOnly?: boolean;
  runtimeFor?: (cluster: ClusterConfig) => Runtime;
}

export interface Diagnosis {
  clusters: { name: string; bootstrap: string; findings: Finding[] }[];
  problems: number;
  warnings: number;
}

/** A flow's scope with the source's topics as they are set. */
type Surveyed = Scope & { facts: ReadonlyMap<string, TopicFacts> };

/** What is asked of one cluster. */
interface Duties {
  reads: Surveyed[];
  writes: Surveyed[];
  moves: boolean;
}

/** Checks connections, rights and settings. Whatever is wrong with a cluster is a finding, and never thrown. */
export async function diagnose(subject: DoctorSubject, options: DoctorOptions = {}): Promise<Diagnosis> {
  const { clusters, flows = [], residency = [] } = subject;
  const { signal } = options;
  using stack = new DisposableStack();
  const open = async (config: ClusterConfig) => ({
    config,
    ...(await openSite(config, stack, { signal, runtime: options.runtimeFor?.(config) })),
  });
  const visited = await Promise.all(clusters.map(open));
  const at = ({ name }: ClusterConfig) => visited.find(({ config }) => config.name === name);

  const surveyed: Surveyed[] = [];
  const survey = async (flow: Flow, source: Site) => {
    const { scope, findings } = await scopeOf(flow, { residency }, { source, target: at(flow.target)?.site }, signal);
    surveyed.push({
      ...scope,
      facts: await readTopicFacts(
        source,
        scope.topics.map(({ name }) => name),
        signal,
      ),
    });
    return findings;
  };
  await Promise.all(
    visited.map(async ({ config, site, findings }) => {
      for (const flow of flows.filter(({ source }) => source.name === config.name)) {
        if (site) findings.push(...(await guarded('topics', () => survey(flow, site))));
      }
    }),
  );

  const examined = visited.map(async ({ config, site, findings }) => {
    const { name, bootstrap } = config;
    const own = flows.filter(({ source, target }) => source.name === name || target.name === name);
    const duties = {
      reads: surveyed.filter(({ flow }) => flow.source.name === name),
      writes: surveyed.filter(({ flow }) => flow.target.name === name),
      moves: own.length === 0,
    };
    if (site)
      findings.push(...(await guarded('rights', () => examine(site, config, duties, { ...options, residency }))));
    if (!site || duties.reads.length + duties.writes.length < own.length) findings.push(UNFINISHED);
    return { name, bootstrap, findings: [...new Map(findings.map((each) => [each.message, each])).values()] };
  });
  const reports = await Promise.all(examined);
  const count = (level: string) => reports.flatMap(({ findings }) => findings).filter((f) => f.level === level).length;
  return { clusters: reports, problems: count('problem'), warnings: count('warning') };
}

const UNFINISHED = findingsOf('rights').skipped(
  'Some rights and settings could not be checked.',
  'Mend the problems with this cluster and its sources, then run doctor again.',
);

async function examine(
  site: Site,
  config: ClusterConfig,
  duties: Duties,
  { signal, readOnly, residency }: DoctorOptions & Pick<Config, 'residency'>,
): Promise<Finding[]> {
  const { cluster } = site;
  const purposes = needsOf(site, duties);
  const named = (resource: string) =>
    [...purposes.values()].flat().flatMap((n) => (n.resource === resource ? n.name : []));
  const topics = [...new Set([...named('topic'), REGISTRY_TOPIC, PROBE_TOPIC])];
  const rights = await readRights(cluster, { topics, groups: [...new Set(named('group'))] }, signal);
  const writesState = duties.moves || duties.writes.length > 0;
  const checks = await Promise.all([
    guarded('settings', () => checkSettings(site, duties, signal)),
    guarded('residency', async () => {
      const stored = await readRegistry(new Registry(cluster), signal);
      return stored ? judgeResidency(config, { residency }, stored, mayStoreRules(site, rights)) : [];
    }),
    guarded('producer-ids', () => (writesState && !readOnly ? probeProducerIds(cluster, rights, signal) : [])),
  ]);
  return [
    ...[...purposes].flatMap(([purpose, needs]) => judgeRights(needs, rights, purpose, site.user)),
    ...checks.flat(),
  ];
}

function needsOf({ topics }: Site, { reads, writes, moves }: Duties): Map<string, Need[]> {
  const partitionsOf = (name: string) => topics.get(name)?.partitions.length;
  const all: [string, Need[]][] = [
    ['to mirror from this cluster', reads.flatMap(sourceNeeds)],
    ['to mirror to this cluster', writes.flatMap((scope) => targetNeeds(scope, partitionsOf))],
    ['to move partitions', moves ? moveNeeds([...topics.keys()], partitionsOf) : []],
  ];
  return new Map(all.filter(([, needs]) => needs.length > 0));
}

function mayStoreRules({ topics }: Site, rights: Rights): boolean {
  const may = (operation: 'Write' | 'Create') => rights('topic', REGISTRY_TOPIC, operation);
  return may('Write') && (topics.has(REGISTRY_TOPIC) || may('Create'));
}

async function checkSettings(site: Site, { reads, writes, moves }: Duties, signal?: AbortSignal): Promise<Finding[]> {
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
