import { inSlices } from '../model/lists.ts';
import { libraryApi } from './api.ts';
import type { Cluster } from './cluster.ts';
import { BrokerError, throwOnError } from './errors.ts';
import { describeConfigsV4, incrementalAlterConfigsV1 } from './library.ts';
import type { Refusals } from './topics.ts';

export const describeConfigsApi = libraryApi('DescribeConfigs', describeConfigsV4);
export const alterConfigsApi = libraryApi('IncrementalAlterConfigs', incrementalAlterConfigsV1);

const TOPIC = 2;
const BROKER = 4;
const SET = 0;
const DELETE = 1;
/** Keeps a response to a few megabytes, and a change below the controller's 10,000 records. */
const TOPICS_PER_REQUEST = 500;

/** In the order of Kafka's `ConfigSource`. */
const SOURCES = ['unknown', 'topic', 'broker', 'cluster-default', 'properties-file', 'default'] as const;

export interface Setting {
  /** Null when it is unset or secret. */
  value: string | null;
  /** Where the value in force comes from. */
  source: (typeof SOURCES)[number];
}

export type Settings = Map<string, Setting>;

/** Null removes a setting. */
export type SettingChanges = ReadonlyMap<string, string | null>;

function toSettings(configs: { name: string; value: string | null | undefined; configSource: number }[]): Settings {
  return new Map(
    configs.map((c) => [c.name, { value: c.value ?? null, source: SOURCES[c.configSource] ?? 'unknown' }]),
  );
}

function toOperations(changes: SettingChanges) {
  return [...changes].map(([name, value]) =>
    value === null ? ({ name, configOperation: DELETE } as const) : ({ name, configOperation: SET, value } as const),
  );
}

/** All settings, or only `keys`, which is much cheaper. A read just after a change can be some milliseconds stale. */
export async function topicSettings(
  cluster: Cluster,
  topics: readonly string[],
  { keys, signal }: { keys?: readonly string[]; signal?: AbortSignal } = {},
): Promise<Map<string, Settings | BrokerError>> {
  const found = new Map<string, Settings | BrokerError>();
  for (const names of inSlices(topics, TOPICS_PER_REQUEST)) {
    const resources = names.map(
      (resourceName) => ({ resourceType: TOPIC, resourceName, configurationKeys: keys && [...keys] }) as const,
    );
    const { results } = await cluster.ask(describeConfigsApi, [resources, false, false], { signal });
    for (const { resourceName, errorCode, errorMessage, configs } of results) {
      const doing = `read the settings of topic ${resourceName} on cluster ${cluster.name}`;
      found.set(resourceName, errorCode === 0 ? toSettings(configs) : new BrokerError(errorCode, doing, errorMessage));
    }
  }
  return found;
}

export async function alterTopicSettings(
  cluster: Cluster,
  changes: ReadonlyMap<string, SettingChanges>,
  signal?: AbortSignal,
): Promise<Refusals> {
  const refusals: Refusals = new Map();
  for (const group of inSlices([...changes], TOPICS_PER_REQUEST)) {
    const resources = group.map(
      ([resourceName, change]) => ({ resourceType: TOPIC, resourceName, configs: toOperations(change) }) as const,
    );
    // A broker's own settings, changed meanwhile, should not wait for this answer from the controller.
    const { responses } = await cluster.ask(alterConfigsApi, [resources, false], { signal, lane: 'topics' });
    for (const { resourceName, errorCode, errorMessage } of responses) {
      const doing = `change the settings of topic ${resourceName} on cluster ${cluster.name}`;
      if (errorCode !== 0) refusals.set(resourceName, new BrokerError(errorCode, doing, errorMessage));
    }
  }
  return refusals;
}

/** One attempt. A broker's settings can be read and changed only on that broker. */
export async function brokerSettings(
  cluster: Cluster,
  broker: number,
  { keys, signal }: { keys?: readonly string[]; signal?: AbortSignal } = {},
): Promise<Settings> {
  const resource = {
    resourceType: BROKER,
    resourceName: String(broker),
    configurationKeys: keys && [...keys],
  } as const;
  const [result] = (await cluster.send(broker, describeConfigsApi, [[resource], false, false], { signal })).results;
  throwOnError(
    result?.errorCode ?? -1,
    `read the settings of broker ${broker} of cluster ${cluster.name}`,
    result?.errorMessage,
  );
  return toSettings(result?.configs ?? []);
}

/** One attempt. */
export async function alterBrokerSettings(
  cluster: Cluster,
  broker: number,
  changes: SettingChanges,
  signal?: AbortSignal,
): Promise<void> {
  const resource = { resourceType: BROKER, resourceName: String(broker), configs: toOperations(changes) } as const;
  const [result] = (await cluster.send(broker, alterConfigsApi, [[resource], false], { signal })).responses;
  throwOnError(
    result?.errorCode ?? -1,
    `change the settings of broker ${broker} of cluster ${cluster.name}`,
    result?.errorMessage,
  );
}
