import type { ClusterConfig, Config } from '../../config/config.ts';
import type { Flow } from '../../config/flows.ts';
import { type Rights, readRights } from '../../kafka/rights.ts';
import { REGISTRY_TOPIC, Registry } from '../../routes/registry.ts';
import { type Finding, findingsOf, guarded } from './finding.ts';
import { judgeRights, moveNeeds, type Need, sourceNeeds, targetNeeds } from './needs.ts';
import { PROBE_TOPIC, probeProducerIds } from './probe.ts';
import { judgeResidency } from './residency.ts';
import { checkSchemaRegistry } from './schemas.ts';
import { type Duties, readRegistry, type Surveyed, scopeOf } from './scope.ts';
import { checkSettings } from './settings.ts';
import { openSite, readTopicFacts, type Site } from './site.ts';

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
}

export interface Diagnosis {
  clusters: { name: string; bootstrap: string; findings: Finding[] }[];
  problems: number;
  warnings: number;
}

/** Checks connections, rights and settings. Whatever is wrong with a cluster is a finding, and never thrown. */
export async function diagnose(subject: DoctorSubject, options: DoctorOptions = {}): Promise<Diagnosis> {
  const { clusters, flows = [], residency = [] } = subject;
  const { signal } = options;
  using stack = new DisposableStack();
  const open = async (config: ClusterConfig) => ({ config, ...(await openSite(config, stack, signal)) });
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
    findings.push(...(await checkSchemaRegistry(config, flows, signal)));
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
