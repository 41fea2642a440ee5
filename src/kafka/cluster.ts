import { abortable } from '../model/abort.ts';
import { backoffMs, sleep } from '../model/clock.ts';
import { KferryError } from '../model/errors.ts';
import { type Address, formatAddress } from './address.ts';
import type { Api } from './api.ts';
import type { Channel, Runtime } from './channel.ts';
import { coalesce } from './coalesce.ts';
import { isPassing, NetworkError } from './errors.ts';
import { type Broker, type Metadata, metadataApi, newerOf, type TopicMetadata, toMetadata } from './metadata.ts';

export const REQUEST_TIMEOUT_MS = 15_000;
const RETRY_FOR_MS = 10_000;
/** A broker that takes this long over a small Metadata request is passed over for another. */
const METADATA_TIMEOUT_MS = 4000;

export interface CallOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
  /** A broker serves a connection one request at a time, so work that waits there gets a lane of its own. */
  lane?: string;
}

interface Line {
  channel?: Channel;
  opening?: Promise<Channel>;
}

/** The connections to one Kafka cluster, and what is known of its brokers and leaders. */
export class Cluster {
  /** For messages: the config's name, or the address. */
  readonly name: string;
  readonly runtime: Runtime;
  #id = '';
  readonly #bootstrap: readonly Address[];
  /** Brokers stay here after they leave the metadata, since a fenced one may still answer. */
  readonly #brokers = new Map<number, Broker>();
  #live: Broker[] = [];
  readonly #topics = new Map<string, TopicMetadata>();
  readonly #lines = new Map<string, Line>();
  readonly #closing = new AbortController();
  #anyBroker: Address | undefined;

  private constructor(name: string, bootstrap: readonly Address[], runtime: Runtime) {
    this.name = name;
    this.#bootstrap = bootstrap;
    this.runtime = runtime;
  }

  /** Tries every bootstrap address once, at the same time. */
  static async open(
    name: string,
    bootstrap: readonly Address[],
    runtime: Runtime,
    signal?: AbortSignal,
  ): Promise<Cluster> {
    const cluster = new Cluster(name, bootstrap, runtime);
    try {
      await abortable(cluster.#readMetadata([]), signal);
      return cluster;
    } catch (error) {
      cluster.close();
      throw error;
    }
  }

  get id(): string {
    return this.#id;
  }

  /** The live brokers, as of the last metadata. */
  get brokers(): readonly Broker[] {
    return this.#live;
  }

  /** A channel that may be written to at once: connected, and past any throttling. */
  channel(broker: number | Address, lane = 'admin'): Promise<Channel> {
    const address = typeof broker === 'number' ? this.#brokers.get(broker) : broker;
    return address ? this.#channelTo(address, lane) : this.#channelToNewBroker(Number(broker), lane);
  }

  /** One attempt, at one broker or at any. */
  async send<Request, Response>(
    broker: number | Address | 'any',
    api: Api<Request, Response>,
    request: Request,
    { signal, lane, timeoutMs = REQUEST_TIMEOUT_MS }: CallOptions = {},
  ): Promise<Response> {
    const channel = await abortable(broker === 'any' ? this.#anyChannel(lane) : this.channel(broker, lane), signal);
    try {
      return await abortable(channel.call(api, request, timeoutMs), signal);
    } catch (error) {
      if (broker === 'any' && error instanceof NetworkError) this.#anyBroker = undefined;
      throw error;
    }
  }

  /** Asks any broker, and again on network errors. Only for requests that are safe to repeat. */
  ask<Request, Response>(api: Api<Request, Response>, request: Request, options: CallOptions = {}): Promise<Response> {
    return this.retry(() => this.send('any', api, request, options), options.signal);
  }

  /** Repeats work that fails for a passing reason, until the deadline; then throws its last error. */
  async retry<T>(work: () => Promise<T>, signal?: AbortSignal, forMs = RETRY_FOR_MS): Promise<T> {
    const { clock, random } = this.runtime;
    const deadlineMs = clock.nowMs() + forMs;
    for (let attempt = 0; ; attempt++) {
      try {
        return await abortable(work(), signal);
      } catch (error) {
        if (!isPassing(error) || clock.nowMs() >= deadlineMs || this.#closing.signal.aborted) throw error;
        await sleep(clock, backoffMs(attempt, random, 500), signal);
      }
    }
  }

  /** Fresh metadata for the named topics, or for all. It never creates a topic. */
  metadata(topics: readonly string[] | 'all', signal?: AbortSignal): Promise<Metadata> {
    return this.retry(() => this.#readMetadata(topics), signal);
  }

  /** What was last heard of a topic, without asking. */
  knownTopic(name: string): TopicMetadata | undefined {
    return this.#topics.get(name);
  }

  /** Asks once, together with whoever else is asking. */
  readonly refreshTopic = coalesce<string, TopicMetadata>(async (names) => {
    const { topics, errors } = await this.#readMetadata([...new Set(names)]);
    return names.map((name) => errors.get(name) ?? topics.get(name) ?? new Error(`Metadata left out ${name}.`));
  });

  /** After an error that shows the topic's leaders to be out of date. */
  forgetTopic(name: string): void {
    this.#topics.delete(name);
  }

  /** Asks this broker, from now on, what any broker can answer. One that is cut off from its cluster answers too. */
  relyOn(id: number): void {
    this.#anyBroker = this.#brokers.get(id) ?? this.#anyBroker;
  }

  close(): void {
    this.#closing.abort(this.#unsent('CLUSTER_CLOSED', `The connections to cluster ${this.name} are closed.`));
    for (const line of this.#lines.values()) line.channel?.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  async #readMetadata(topics: readonly string[] | 'all'): Promise<Metadata> {
    const small = topics !== 'all' && topics.length < 100;
    const options = small
      ? { lane: 'metadata', timeoutMs: METADATA_TIMEOUT_MS }
      : { timeoutMs: 2 * REQUEST_TIMEOUT_MS };
    const response = await this.send(
      'any',
      metadataApi,
      [topics === 'all' ? null : [...topics], false, false],
      options,
    );
    const metadata = toMetadata(response, this.name);
    this.#id ||= metadata.clusterId;
    if (metadata.clusterId !== this.#id) {
      this.#anyBroker = undefined;
      throw new KferryError({
        code: 'CLUSTER_REPLACED',
        message: `Cluster ${this.name} had the id ${this.#id}, and its address now leads to cluster ${metadata.clusterId}.`,
        remedy: 'If the cluster was rebuilt on purpose, start kferry again. Otherwise mend the address.',
      });
    }
    this.#live = metadata.brokers;
    for (const broker of metadata.brokers) this.#brokers.set(broker.id, broker);
    for (const name of topics === 'all' ? this.#topics.keys() : topics) {
      if (!metadata.topics.has(name)) this.#topics.delete(name);
    }
    for (const [name, topic] of metadata.topics) this.#topics.set(name, newerOf(this.#topics.get(name), topic));
    return metadata;
  }

  /** Stays with one broker while it works. Then the first of a few to answer takes over, so a frozen one costs nothing. */
  async #anyChannel(lane = 'admin'): Promise<Channel> {
    if (this.#anyBroker) {
      try {
        return await this.#channelTo(this.#anyBroker, lane);
      } catch {
        this.#anyBroker = undefined;
      }
    }
    const start = Math.floor(this.runtime.random() * this.#live.length);
    const candidates = [...this.#bootstrap, ...[...this.#live.slice(start), ...this.#live.slice(0, start)].slice(0, 3)];
    const answer = async (address: Address) => {
      const channel = await this.#channelTo(address, lane);
      // An open connection proves nothing of a broker that has frozen since.
      if (this.#id) await channel.call(metadataApi, [[], false, false], METADATA_TIMEOUT_MS);
      this.#anyBroker ??= address;
      return channel;
    };
    return Promise.any(candidates.map(answer)).catch(({ errors }: AggregateError) => {
      const refusal: unknown = errors.find((error) => !(error instanceof NetworkError));
      if (refusal) throw refusal;
      const reasons = [...new Set((errors as NetworkError[]).map((error) => error.message))].join(' ');
      const { remedy } = errors[0] as NetworkError;
      const message = `Cannot connect to cluster ${this.name}: ${reasons}`;
      throw new NetworkError({ code: 'CLUSTER_UNREACHABLE', message, remedy, sent: false, cause: errors[0] });
    });
  }

  async #channelToNewBroker(id: number, lane: string): Promise<Channel> {
    await this.#readMetadata([]);
    const broker = this.#brokers.get(id);
    if (!broker) throw this.#unsent('BROKER_DOWN', `Broker ${id} of cluster ${this.name} is not running.`);
    return this.#channelTo(broker, lane);
  }

  async #channelTo(address: Address, lane: string): Promise<Channel> {
    const key = `${formatAddress(address)} ${lane}`;
    const line = this.#lines.getOrInsert(key, {});
    const channel = line.channel?.usable ? line.channel : await (line.opening ??= this.#open(line, address));
    const throttleMs = channel.throttleMs();
    if (throttleMs > 0) await sleep(this.runtime.clock, throttleMs, this.#closing.signal);
    return channel;
  }

  async #open(line: Line, { host, port }: Address): Promise<Channel> {
    line.channel?.retire();
    const dialled = this.runtime.dial({ host, port }, this.#closing.signal);
    line.channel = await dialled.finally(() => (line.opening = undefined));
    if (this.#closing.signal.aborted) line.channel.close();
    return line.channel;
  }

  #unsent(code: string, message: string): NetworkError {
    return new NetworkError({ code, message, remedy: "Check the cluster's health, then try again.", sent: false });
  }
}
