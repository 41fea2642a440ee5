import type { ClusterConfig } from '../../config/config.ts';
import { connect, securityOf } from '../../config/connect.ts';
import { parseBootstrap } from '../../kafka/address.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { brokerSettings, topicSettings } from '../../kafka/configs.ts';
import { BrokerError } from '../../kafka/errors.ts';
import type { TopicMetadata } from '../../kafka/metadata.ts';
import { systemClock } from '../../model/clock.ts';
import { BROKER_KEYS, type BrokerFacts } from './broker-risks.ts';
import { checkBrokers, type Reached } from './brokers.ts';
import { checkClientCertificate, connected, judgeClient } from './connection.ts';
import { type Finding, guarded } from './finding.ts';
import { outlineOf, TOPIC_KEYS, type TopicFacts } from './topic-risks.ts';

/** A cluster that answered. */
export interface Site {
  cluster: Cluster;
  /** The name that brokers know us by, where the settings tell it. */
  user: string | undefined;
  /** Those that we may describe. */
  topics: ReadonlyMap<string, TopicMetadata>;
  reached: Reached[];
}

/** Connects and visits every broker. The connections go on `stack`. */
export async function openSite(
  config: ClusterConfig,
  stack: DisposableStack,
  signal?: AbortSignal,
): Promise<{ findings: Finding[]; site?: Site }> {
  const findings: Finding[] = [];
  let site: Site | undefined;
  const failures = await guarded('connection', async () => {
    const client = await securityOf(config);
    const { tls, login } = client.security;
    findings.push(...judgeClient(client, config.properties));
    findings.push(...(await checkClientCertificate(tls, systemClock.wallMs())));
    const cluster = stack.use(await connect(config, { signal }));
    findings.unshift(connected(cluster.id, client));
    const brokers = await checkBrokers(cluster, parseBootstrap(config.bootstrap), signal);
    findings.push(...brokers.findings);
    // Each later check would only wait for the missing broker, and then say the same.
    if (brokers.reached.length < cluster.brokers.length) return [];
    const user = login && 'username' in login && !login.delegationToken ? login.username : undefined;
    site = { cluster, user, topics: (await cluster.metadata('all', signal)).topics, reached: brokers.reached };
    return [];
  });
  return { findings: [...findings, ...failures], site };
}

/** Of those topics that exist. Settings that we may not read are left out, since the check of rights reports that. */
export async function readTopicFacts(
  { cluster, topics }: Site,
  names: Iterable<string>,
  signal?: AbortSignal,
): Promise<Map<string, TopicFacts>> {
  const existing = [...new Set(names)].flatMap((name) => topics.get(name) ?? []);
  const all = await topicSettings(
    cluster,
    existing.map(({ name }) => name),
    { keys: TOPIC_KEYS, signal },
  );
  return new Map(
    existing.map((topic) => {
      const found = all.get(topic.name);
      const values = !found || found instanceof BrokerError ? [] : [...found].map(([key, { value }]) => [key, value]);
      return [topic.name, { ...outlineOf(topic), settings: Object.fromEntries(values) as TopicFacts['settings'] }];
    }),
  );
}

export function readBrokerFacts({ cluster, reached }: Site, signal?: AbortSignal): Promise<BrokerFacts[]> {
  const read = async ({ id, roundTripMs }: Reached) => {
    const settings = await brokerSettings(cluster, id, { keys: BROKER_KEYS, signal }).catch((error: unknown) => {
      if (error instanceof BrokerError && error.denied) return new Map();
      throw error;
    });
    return { id, roundTripMs, settings };
  };
  return Promise.all(reached.map(read));
}
