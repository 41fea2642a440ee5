// A mirror looks at every topic every few seconds. The library's decoders would spend most of an idle mirror's CPU
// on that, so these read only what is needed, and nothing of a topic whose settings are byte for byte as before.

import { isDeepStrictEqual } from 'node:util';
import { inSlices } from '../model/lists.ts';
import { type Api, topicIdFromUuid } from './api.ts';
import { type Cluster, REQUEST_TIMEOUT_MS } from './cluster.ts';
import { describeConfigsApi } from './configs.ts';
import { BrokerError } from './errors.ts';
import { metadataApi } from './metadata.ts';
import { WireReader, WireWriter } from './wire.ts';

export interface TopicOutline {
  name: string;
  id: string;
  partitions: number;
  replicationFactor: number;
}

interface Listing {
  clusterId: string;
  topics: { errorCode: number; name: string; topicId: string; partitions: { replicaNodes: { length: number } }[] }[];
}

function listOf<T>(reader: WireReader, read: () => T): T[] {
  const items: T[] = [];
  for (let count = reader.length(); count > 0; count--) {
    items.push(read());
    reader.tags();
  }
  return items;
}

const listingApi: Api<[names: string[] | null, create: false, rights: false], Listing> = {
  ...metadataApi,
  encode([names]) {
    const out = new WireWriter().length(names?.length ?? -1);
    for (const name of names ?? []) out.int64(0).int64(0).topicName(name).noTags();
    return out.int8(0).int8(0).noTags().finish();
  },
  decode(body) {
    const reader = new WireReader(body);
    const skipBrokerList = () => {
      const length = reader.length();
      reader.skip(4 * length);
      return length;
    };
    reader.int32();
    listOf(reader, () => [reader.int32(), reader.string(), reader.int32(), reader.string()]);
    const clusterId = reader.string();
    reader.int32();
    const topics = listOf(reader, () => {
      const topic = { errorCode: reader.int16(), name: reader.string(), topicId: reader.bytes(16).toString('hex') };
      reader.boolean();
      const partitions = listOf(reader, () => {
        // The error, number, leader and epoch; then the replicas, those in sync and those offline.
        reader.skip(14);
        const length = skipBrokerList();
        skipBrokerList();
        skipBrokerList();
        return { replicaNodes: { length } };
      });
      reader.int32();
      return { ...topic, partitions };
    });
    return { clusterId, topics };
  },
};

interface Described {
  errorCode: number;
  resourceName: string;
  configs: { name: string; value: string | null; configSource: number }[];
}

const TOPIC = 2;
const SET_ON_TOPIC = 1;
const TOPICS_PER_REQUEST = 1000;

function readDescribed(reader: WireReader, keep: boolean): Described {
  const text = () => (keep ? reader.string() : (reader.skip(reader.length()), ''));
  const errorCode = reader.int16();
  text();
  reader.skip(1);
  const described: Described = { errorCode, resourceName: reader.string(), configs: [] };
  for (let count = reader.length(); count > 0; count--) {
    const name = text();
    const value = text();
    reader.boolean();
    const configSource = reader.int16() >> 8;
    // No synonyms were asked for, and no documentation, which follows the type.
    reader.skip(2);
    text();
    reader.tags();
    if (keep) described.configs.push({ name, value, configSource });
  }
  reader.tags();
  return described;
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
  readonly #settingsApi: Api<readonly [readonly { resourceName: string }[]], { results: Described[] }>;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.#settingsApi = {
      ...describeConfigsApi,
      encode([resources]) {
        const out = new WireWriter().length(resources.length);
        for (const { resourceName } of resources) out.int8(TOPIC).topicName(resourceName).length(-1).noTags();
        return out.int8(0).int8(0).noTags().finish();
      },
      decode: (body) => ({ results: this.#changedIn(body) }),
    };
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

  #changedIn(body: Buffer): Described[] {
    const reader = new WireReader(body);
    const changed: Described[] = [];
    reader.int32();
    for (let count = reader.length(); count > 0; count--) {
      const start = reader.skip(0);
      const { resourceName } = readDescribed(reader, false);
      const bytes = body.subarray(start, reader.skip(0));
      if (this.#seen.get(resourceName)?.equals(bytes)) continue;
      this.#seen.set(resourceName, Buffer.from(bytes));
      changed.push(readDescribed(new WireReader(bytes), true));
    }
    return changed;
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
