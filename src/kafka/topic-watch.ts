import { isDeepStrictEqual } from 'node:util';
import { inSlices } from '../model/lists.ts';
import { topicIdFromUuid } from './api.ts';
import { type Cluster, REQUEST_TIMEOUT_MS } from './cluster.ts';
import { TOPIC } from './configs.ts';
import { BrokerError } from './errors.ts';
import { changedSettingsApi, type Described, type Listing, listingApi } from './watch-apis.ts';

const SET_ON_TOPIC = 1;
const TOPICS_PER_REQUEST = 1000;

export interface TopicOutline {
  name: string;
  id: string;
  partitions: number;
  replicationFactor: number;
}

/** The settings in force on a topic, and which of them are set on the topic itself. */
export interface TopicSettings {
  values: ReadonlyMap<string, string>;
  own: ReadonlySet<string>;
}

/** Polls one cluster's topics and their settings. */
export class TopicWatch {
  /** Goes up whenever a poll finds a change. */
  version = 0;
  /** A topic that we may not describe is here only when it was asked for by name, as an error. */
  topics = new Map<string, TopicOutline | BrokerError>();
  readonly settings = new Map<string, TopicSettings | BrokerError>();
  readonly #cluster: Cluster;
  /** The bytes that each entry of `settings` was read from. */
  readonly #seen = new Map<string, Buffer>();
  readonly #settingsApi = changedSettingsApi(this.#seen);

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** The topic, if it exists and we may see it. */
  topic(name: string): TopicOutline | undefined {
    const found = this.topics.get(name);
    return found instanceof BrokerError ? undefined : found;
  }

  async list(names: readonly string[] | 'all', signal?: AbortSignal): Promise<void> {
    const cluster = this.#cluster;
    const options = { signal, timeoutMs: 2 * REQUEST_TIMEOUT_MS };
    const listing = await cluster.ask(listingApi, [names === 'all' ? null : [...names], false, false], options);
    if (listing.clusterId !== cluster.id) {
      // The cluster's own check throws if the address now leads elsewhere.
      await cluster.metadata([], signal);
      return this.list(names, signal);
    }
    const topics: TopicWatch['topics'] = new Map();
    for (const topic of listing.topics) {
      const found = this.#outlineOf(topic);
      if (found) topics.set(topic.name, found);
    }
    const changed = [...topics].filter(([name, topic]) => this.topics.get(name) !== topic);
    if (changed.length > 0 || topics.size !== this.topics.size) this.version++;
    for (const [name, before] of this.topics) {
      if (before instanceof BrokerError || before.id !== (topics.get(name) as TopicOutline | undefined)?.id)
        this.forget(name);
    }
    this.topics = topics;
  }

  async describe(names: readonly string[], signal?: AbortSignal): Promise<void> {
    for (const slice of inSlices(names, TOPICS_PER_REQUEST)) {
      const resources = slice.map((resourceName) => ({ resourceType: TOPIC, resourceName }));
      const { results } = await this.#cluster
        .ask(this.#settingsApi, [resources], { signal })
        .catch((error: unknown) => {
          // The response may have been decoded, and so marked as seen, but not taken in.
          this.#seen.clear();
          throw error;
        });
      for (const result of results) this.#take(result);
    }
  }

  forget(name: string): void {
    this.settings.delete(name);
    this.#seen.delete(name);
  }

  /** The same object while nothing in it changes. */
  #outlineOf({
    name,
    errorCode,
    topicId,
    partitions,
  }: Listing['topics'][number]): TopicOutline | BrokerError | undefined {
    const before = this.topics.get(name);
    if (errorCode !== 0) {
      if (before instanceof BrokerError && before.errorCode === errorCode) return before;
      const error = new BrokerError(errorCode, `find topic ${name} on cluster ${this.#cluster.name}`);
      return error.code === 'UNKNOWN_TOPIC_OR_PARTITION' ? undefined : error;
    }
    const id = topicIdFromUuid(topicId);
    if (before && 'id' in before && before.id === id && before.partitions === partitions.length) return before;
    // A partition that is being moved lists its old replicas and its new.
    const replicationFactor = partitions.reduce((least, p) => Math.min(least, p.replicaNodes.length), Infinity);
    return { name, id, partitions: partitions.length, replicationFactor };
  }

  #take({ errorCode, resourceName: name, configs }: Described): void {
    const before = this.settings.get(name);
    if (before instanceof BrokerError && before.errorCode === errorCode) return;
    if (errorCode !== 0) {
      this.version++;
      this.settings.set(
        name,
        new BrokerError(errorCode, `read the settings of topic ${name} on cluster ${this.#cluster.name}`),
      );
      return;
    }
    const settings = {
      values: new Map(configs.map((config) => [config.name, config.value ?? ''])),
      own: new Set(configs.filter((config) => config.configSource === SET_ON_TOPIC).map((config) => config.name)),
    };
    // Another broker may say the same in other bytes.
    if (isDeepStrictEqual(before, settings)) return;
    this.version++;
    this.settings.set(name, settings);
  }
}
