import type { Properties } from '../../src/sandbox/options.ts';
import { eventually } from './eventually.ts';
import type { JudgeProcess } from './judge-process.ts';
import type * as T from './judge-types.ts';

/** Null deletes a setting. */
type Changes = Record<string, string | number | boolean | null>;

const toWire = (bytes?: T.Bytes) =>
  bytes instanceof Uint8Array ? { base64: Buffer.from(bytes).toString('base64') } : bytes;
const fromWire = (bytes: any) => (bytes?.base64 === undefined ? bytes : Buffer.from(bytes.base64, 'base64'));

function convertBytes(record: T.NewRecord, convert: (bytes: any) => any): any {
  const headers = (record.headers ?? []).map(([name, value]) => [name, convert(value)]);
  return { ...record, key: convert(record.key), value: convert(record.value), headers };
}

function withCodec<Options extends T.ProducerOptions>({ codec = 'none', ...options }: Options) {
  return { ...options, properties: { 'compression.type': codec, ...options.properties } };
}

const brokerResource = (id: number | 'default') => ({ type: 'BROKER', name: id === 'default' ? '' : String(id) });

/**
 * Kafka's own Java client, aimed at one cluster. A failure's message starts with the name of Java's exception.
 * Changes to topics and configs resolve when a broker shows them.
 */
export class Judge {
  readonly #process: JudgeProcess;
  readonly #client: Properties;

  constructor(process: JudgeProcess, client: Properties) {
    this.#process = process;
    this.#client = client;
  }

  /** The same with further client properties, such as credentials or another `bootstrap.servers`. */
  with(properties: Properties): Judge {
    return new Judge(this.#process, { ...this.#client, ...properties });
  }

  /**
   * Runs `public static Object METHOD(Call call)` of a Java file of your own, in package `kferry.judge`, kept beside
   * your test: `judge.run(new URL('Mine.java', import.meta.url), 'count', { topic })`. See judge/Call.java.
   */
  async run(source: URL, method: string, args: object = {}, jars: string[] = []): Promise<any> {
    const { name, jar } = await this.#process.extension(source, jars);
    return this.#process.request(`${name}.${method}`, args, this.#client, [jar, ...jars]);
  }

  #call<Result = void>(op: string, args: object = {}): Promise<Result> {
    return this.#process.request(op, args, this.#client);
  }

  // Topics

  createTopic(name: string, spec: T.TopicSpec = {}): Promise<void> {
    return this.createTopics([{ name, ...spec }]);
  }

  async createTopics(topics: (T.TopicSpec & { name: string })[]): Promise<void> {
    await this.#call('Topics.create', { topics });
    for (const { name } of topics) await eventually(() => this.endOffsets(name), { everyMs: 20 });
  }

  async deleteTopics(...topics: string[]): Promise<void> {
    await this.#call('Topics.delete', { topics });
    await eventually(async () => (await this.topics()).every((name) => !topics.includes(name)), { everyMs: 20 });
  }

  /** `assignment` lists the replicas of the new partitions only. */
  async growTopic(topic: string, partitions: number, assignment?: number[][]): Promise<void> {
    await this.#call('Topics.grow', { topic, partitions, assignment });
    await eventually(async () => (await this.endOffsets(topic)).length === partitions, { everyMs: 20 });
  }

  /** Sorted, with the internal ones. */
  topics(): Promise<string[]> {
    return this.#call('Topics.names');
  }

  describeTopics(topics: string[]): Promise<T.TopicDescription[]> {
    return this.#call('Topics.describe', { topics });
  }

  async describeTopic(topic: string): Promise<T.TopicDescription> {
    return (await this.describeTopics([topic]))[0]!;
  }

  /** The replicas of each partition. */
  async assignment(topic: string): Promise<number[][]> {
    return (await this.describeTopic(topic)).partitions.map(({ replicas }) => replicas);
  }

  /** The live ones. */
  brokers(): Promise<{ id: number; rack: string | null }[]> {
    return this.#call('Topics.brokers');
  }

  reassignments(): Promise<(T.PartitionRef & { replicas: number[]; adding: number[]; removing: number[] })[]> {
    return this.#call('Topics.reassignments');
  }

  /** Submits moves without waiting for them. Null replicas cancel one. */
  reassign(moves: (T.PartitionRef & { replicas: number[] | null })[]): Promise<void> {
    return this.#call('Topics.reassign', { moves });
  }

  elect(topic: string, partition: number, { unclean = false } = {}): Promise<void> {
    return this.#call('Topics.elect', { topic, partition, unclean });
  }

  replicaSizes(): Promise<(T.PartitionRef & { broker: number; dir: string; bytes: number })[]> {
    return this.#call('Topics.replicaSizes');
  }

  deleteRecords(topic: string, partition: number, before: number): Promise<void> {
    return this.#call('Topics.deleteRecords', { topic, partition, before });
  }

  /** By partition. */
  startOffsets(topic: string): Promise<number[]> {
    return this.#call('Topics.offsets', { topic, start: true });
  }

  endOffsets(topic: string, isolation?: T.Isolation): Promise<number[]> {
    return this.#call('Topics.offsets', { topic, isolation });
  }

  // Settings

  /** Those set on the topic itself, or with `all` every effective one. */
  topicConfigs(name: string, { all = false } = {}): Promise<Record<string, string>> {
    return this.#call('Settings.configs', { type: 'TOPIC', name, all });
  }

  brokerConfigs(id: number | 'default', { all = false } = {}): Promise<Record<string, string>> {
    return this.#call('Settings.configs', { ...brokerResource(id), all });
  }

  alterTopicConfigs(name: string, configs: Changes): Promise<void> {
    return this.#alter({ type: 'TOPIC', name }, configs);
  }

  alterBrokerConfigs(id: number | 'default', configs: Changes): Promise<void> {
    return this.#alter(brokerResource(id), configs);
  }

  async #alter(resource: object, configs: Changes): Promise<void> {
    await this.#call('Settings.alterConfigs', { ...resource, configs });
    const shown = async () => {
      const now = await this.#call<Record<string, string | null>>('Settings.configs', resource);
      // Kafka hides some values and rewrites others, such as 0 to 0.0.
      const same = (name: string, value: unknown) =>
        now[name] === null || now[name] === String(value) || Number(now[name]) === Number(value);
      return Object.entries(configs).every(([name, value]) => (value === null ? !(name in now) : same(name, value)));
    };
    await eventually(shown, { everyMs: 20 });
  }

  createAcls(acls: T.Acl[]): Promise<void> {
    return this.#call('Settings.createAcls', { acls });
  }

  /** Gives how many were deleted. */
  deleteAcls(acls: T.Acl[]): Promise<number> {
    return this.#call('Settings.deleteAcls', { acls });
  }

  /** `alterQuotas({ 'client-id': 'x' }, { producer_byte_rate: 1000 })`. A null name is the default entity. */
  alterQuotas(entity: { user?: string | null; 'client-id'?: string | null }, quotas: Changes): Promise<void> {
    return this.#call('Settings.alterQuotas', { entity, quotas });
  }

  setScramUser(user: string, password: string, mechanism = 'SCRAM-SHA-512'): Promise<void> {
    return this.#call('Settings.setScramUser', { user, password, mechanism });
  }

  // Writing

  /** Gives each record's offset. */
  async produce(topic: string, records: T.NewRecord[], options: T.ProduceOptions = {}): Promise<number[]> {
    const { transaction, batchEach } = options;
    await using producer = await this.openProducer({ ...options, transactional: transaction !== undefined });
    if (transaction) await producer.begin();
    const offsets = await producer.send(topic, records, { batchEach });
    if (transaction === 'commit' || transaction === 'abort') await producer[transaction]();
    if (transaction === 'hang') producer.abandon();
    return offsets;
  }

  /** A producer that lasts over several sends and transactions. Closing it aborts an open transaction. */
  async openProducer(options: T.ProducerOptions & { transactional?: boolean } = {}) {
    const handle = await this.#call<string>('Producers.open', withCodec(options));
    const step = (name: string) => () => this.#call('Producers.step', { handle, step: name });
    let abandoned = false;
    return {
      send: (topic: string, records: T.NewRecord[], { batchEach = false } = {}) => {
        const wire = records.map((record) => convertBytes(record, toWire));
        return this.#call<number[]>('Producers.send', { handle, topic, records: wire, batchEach });
      },
      begin: step('begin'),
      commit: step('commit'),
      abort: step('abort'),
      /** It is then never closed, as if its process had died. */
      abandon: () => void (abandoned = true),
      [Symbol.asyncDispose]: async () => (abandoned ? undefined : step('close')()),
    };
  }

  /** Writes `count` numbered records, and fails unless each was acknowledged. */
  async produceNumbered(topic: string, count: number, options: T.NumberedOptions = {}): Promise<T.NumberedReport> {
    const report = await (await this.startProducer(topic, { ...options, count })).finished();
    if (report.failed.length > 0) throw new Error(`${report.failed.length} records failed: ${report.firstError}`);
    return report;
  }

  /** Writes numbered records in the background, until `count` or `stop`. Give it `perSecond`, or it takes a core. */
  async startProducer(topic: string, options: T.NumberedOptions = {}) {
    const handle = await this.#call<string>('Numbered.start', { topic, ...withCodec(options) });
    const finish = async (now: boolean): Promise<T.NumberedReport> => {
      const { first, ...report } = await this.#call<any>('Numbered.finish', { handle, now });
      return {
        ...report,
        get acked() {
          const others = new Set([...report.failed, ...report.aborted]);
          return Array.from({ length: report.sent }, (_, index) => first + index).filter((n) => !others.has(n));
        },
      };
    };
    return {
      /** How many have been acknowledged so far. */
      acked: () => this.#call<number>('Numbered.acked', { handle }),
      finished: () => finish(false),
      stop: () => finish(true),
      [Symbol.asyncDispose]: () => finish(true).then(() => {}),
    };
  }

  // Reading

  /** By partition, then by offset. */
  async consume(topic: string, options: T.ReadOptions = {}): Promise<T.ReadRecord[]> {
    const records = await this.#call<T.ReadRecord[]>('Logs.records', { topic, ...options });
    return records.map((record) => convertBytes(record, fromWire));
  }

  /** For each partition, the numbers of its numbered records in log order, and their offsets. */
  consumeNumbers(topic: string, options: T.ReadOptions = {}): Promise<{ numbers: number[]; offsets: number[] }[]> {
    return this.#call('Logs.numbers', { topic, ...options });
  }

  /** For each partition, a checksum of order, keys, values, headers and timestamps. Equal for a faithful copy. */
  digest(topic: string, options: T.ReadOptions = {}): Promise<{ count: number; checksum: number }[]> {
    return this.#call('Logs.digests', { topic, ...options });
  }

  // Groups

  groups(): Promise<string[]> {
    return this.#call('Groups.names');
  }

  /** By topic, then by partition. */
  async groupOffsets(group: string): Promise<Required<T.GroupOffset>[]> {
    const offsets = await this.#call<Required<T.GroupOffset>[]>('Groups.offsets', { group });
    return offsets.sort((a, b) => a.topic.localeCompare(b.topic) || a.partition - b.partition);
  }

  commitOffsets(group: string, offsets: T.GroupOffset[]): Promise<void> {
    return this.#call('Groups.commit', { group, offsets });
  }

  deleteGroup(group: string): Promise<void> {
    return this.#call('Groups.delete', { group });
  }

  /** A live member that reads in the background, from the start where the group has no commit. */
  async joinGroup(group: string, topics: string[], options: T.MemberOptions = {}) {
    const handle = await this.#call<string>('Groups.join', { group, topics, ...options });
    const leave = () => this.#call<T.SeenRecord[]>('Groups.leave', { handle });
    return {
      progress: () => this.#call<{ count: number; assigned: T.PartitionRef[] }>('Groups.progress', { handle }),
      /** Gives all that it read, in order. */
      leave,
      [Symbol.asyncDispose]: () => leave().then(() => {}),
    };
  }

  /** Joins, reads exactly `count` records, commits and leaves. */
  async consumeAsGroup(group: string, topics: string[], count: number, options: T.MemberOptions = {}) {
    await using member = await this.joinGroup(group, topics, { ...options, limit: count });
    await eventually(async () => (await member.progress()).count === count);
    return await member.leave();
  }
}
