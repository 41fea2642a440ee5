// Reads and writes the settings of topics and brokers alike.

import type { Cluster } from '../kafka/cluster.ts';
import {
  alterBrokerSettings,
  alterTopicSettings,
  brokerSettings,
  type Settings,
  TOPICS_PER_REQUEST,
  topicSettings,
} from '../kafka/configs.ts';
import { BrokerError, isPassing } from '../kafka/errors.ts';
import { onAbort } from '../model/abort.ts';
import type { Resource, Values, Wanted } from './throttles.ts';

/** A frozen broker holds up the rest for no longer than this. */
const BROKER_TIMEOUT_MS = 5000;
const NO_TOPIC = 'UNKNOWN_TOPIC_OR_PARTITION';

const isTopic = (resource: Resource) => typeof resource === 'string';
export const isBroker = (resource: Resource) => typeof resource === 'number';

export function resourceName(resource: Resource): string {
  return `${isTopic(resource) ? 'topic' : 'broker'} ${resource}`;
}

/** A value from the cluster's defaults or a properties file is not the resource's own, and is not ours to remove. */
function ownValues(settings: Settings, keys: readonly string[]): Values {
  const own = [...settings].filter(([, { source }]) => source === 'topic' || source === 'broker');
  return Object.fromEntries(keys.map((key) => [key, own.find(([name]) => name === key)?.[1].value ?? null]));
}

/** Runs work on each live broker at once, and tells apart those that are down or did not answer. */
async function onBrokers<T>(
  cluster: Cluster,
  brokers: readonly number[],
  work: (broker: number, signal: AbortSignal) => Promise<T>,
  signal?: AbortSignal,
): Promise<{ answers: Map<number, T>; missed: number[] }> {
  const live = new Set(cluster.brokers.map(({ id }) => id));
  const deadline = new AbortController();
  const stops = [
    cluster.runtime.clock.after(BROKER_TIMEOUT_MS, () => deadline.abort()),
    onAbort(signal, () => deadline.abort()),
  ];
  const answers = new Map<number, T>();
  const attempt = async (broker: number) => {
    try {
      if (live.has(broker)) answers.set(broker, await work(broker, deadline.signal));
    } catch (error) {
      signal?.throwIfAborted();
      if (!isPassing(error) && !deadline.signal.aborted) throw error;
    }
  };
  await Promise.all(brokers.map(attempt)).finally(() => stops.forEach((stop) => stop()));
  return { answers, missed: brokers.filter((broker) => !answers.has(broker)) };
}

/** Each resource's own values of the keys. A deleted topic gives `gone`, and a broker that does not answer is left out. */
export async function readSettings(
  cluster: Cluster,
  keysOf: ReadonlyMap<Resource, readonly string[]>,
  { signal, skipDenied = false }: { signal?: AbortSignal; skipDenied?: boolean } = {},
): Promise<Map<Resource, Values | 'gone'>> {
  const found = new Map<Resource, Values | 'gone'>();
  const resources = [...keysOf.keys()];
  const topics = resources.filter(isTopic);
  const readBroker = async (broker: number, within: AbortSignal) => {
    const keys = keysOf.get(broker) ?? [];
    try {
      found.set(broker, ownValues(await brokerSettings(cluster, broker, { keys, signal: within }), keys));
    } catch (error) {
      if (!(skipDenied && error instanceof BrokerError && error.denied)) throw error;
    }
  };
  const [ofTopics] = await Promise.all([
    topicSettings(cluster, topics, { keys: [...new Set(topics.flatMap((topic) => keysOf.get(topic) ?? []))], signal }),
    onBrokers(cluster, resources.filter(isBroker), readBroker, signal),
  ]);
  for (const [topic, settings] of ofTopics) {
    if (!(settings instanceof BrokerError)) found.set(topic, ownValues(settings, keysOf.get(topic) ?? []));
    else if (settings.code === NO_TOPIC) found.set(topic, 'gone');
    else if (!(skipDenied && settings.denied)) throw settings;
  }
  return found;
}

/** Returns the brokers that are down or did not answer. A deleted topic is passed over. */
export async function writeSettings(cluster: Cluster, changes: Wanted, signal?: AbortSignal): Promise<number[]> {
  const resources = [...changes.keys()];
  const changesOf = (resource: Resource) => new Map(Object.entries(changes.get(resource) ?? {}));
  const topics = new Map(resources.filter(isTopic).map((topic) => [topic, changesOf(topic)]));
  const brokers = resources.filter(isBroker);
  // A broker forwards one request at a time to the controller, so a request of the topics' own would wait a turn.
  const carrier = topics.size <= TOPICS_PER_REQUEST ? brokers[0] : undefined;
  const { answers, missed } = await onBrokers(
    cluster,
    brokers,
    (id, within) => alterBrokerSettings(cluster, id, changesOf(id), within, id === carrier ? topics : undefined),
    signal,
  );
  const carried = carrier === undefined ? undefined : answers.get(carrier);
  const refusals = carried ?? (await alterTopicSettings(cluster, topics, signal));
  for (const refusal of refusals.values()) if (refusal.code !== NO_TOPIC) throw refusal;
  return missed;
}
