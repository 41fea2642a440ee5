import { inSlices } from '../model/lists.ts';
import { libraryApi } from './api.ts';
import type { Cluster } from './cluster.ts';
import { BrokerError, throwOnError } from './errors.ts';
import { describeConfigsV4, incrementalAlterConfigsV1 } from './library.ts';
import type { Refusals } from './topics.ts';

/** @internal */
export const describeConfigsApi = libraryApi('DescribeConfigs', describeConfigsV4);
/** @internal */
export const alterConfigsApi = libraryApi('IncrementalAlterConfigs', incrementalAlterConfigsV1);

export const TOPIC = 2;
const BROKER = 4;
const SET = 0;
const DELETE = 1;
/** Keeps a response to a few megabytes, and a change below the controller's 10,000 records. */
export const TOPICS_PER_REQUEST = 500;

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
    const { responses } = await cluster.ask(alterConfigsApi, [group.map(topicResource), false], { signal });
    for (const [topic, refusal] of topicRefusals(cluster, responses)) refusals.set(topic, refusal);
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

/** One attempt. A broker forwards one request at a time to the controller, so some topics' changes may go along. */
export async function alterBrokerSettings(
  cluster: Cluster,
  broker: number,
  changes: SettingChanges,
  signal?: AbortSignal,
  topics: ReadonlyMap<string, SettingChanges> = new Map(),
): Promise<Refusals> {
  const own = { resourceType: BROKER, resourceName: String(broker), configs: toOperations(changes) } as const;
  const resources = [own, ...[...topics].map(topicResource)];
  const { responses } = await cluster.send(broker, alterConfigsApi, [resources, false], { signal });
  const result = responses.find(({ resourceType }) => resourceType === BROKER);
  throwOnError(
    result?.errorCode ?? -1,
    `change the settings of broker ${broker} of cluster ${cluster.name}`,
    result?.errorMessage,
  );
  return topicRefusals(cluster, responses);
}

/** A controller can remove a broker's settings, though it cannot read them. */
export async function removeBrokerSettings(
  controller: Cluster,
  keysOf: ReadonlyMap<number, readonly string[]>,
  signal?: AbortSignal,
): Promise<void> {
  const resources = [...keysOf].map(([broker, keys]) => {
    const configs = keys.map((name) => ({ name, configOperation: DELETE }) as const);
    return { resourceType: BROKER, resourceName: String(broker), configs } as const;
  });
  const { responses } = await controller.ask(alterConfigsApi, [resources, false], { signal });
  for (const { resourceName, errorCode, errorMessage } of responses) {
    throwOnError(errorCode, `change the settings of broker ${resourceName}`, errorMessage);
  }
}

function topicResource([resourceName, changes]: [string, SettingChanges]) {
  return { resourceType: TOPIC, resourceName, configs: toOperations(changes) } as const;
}

function topicRefusals(cluster: Cluster, responses: ReturnType<typeof alterConfigsApi.decode>['responses']): Refusals {
  const refused = responses.filter(({ resourceType, errorCode }) => resourceType === TOPIC && errorCode !== 0);
  return new Map(
    refused.map(({ resourceName, errorCode, errorMessage }) => {
      const doing = `change the settings of topic ${resourceName} on cluster ${cluster.name}`;
      return [resourceName, new BrokerError(errorCode, doing, errorMessage)];
    }),
  );
}
