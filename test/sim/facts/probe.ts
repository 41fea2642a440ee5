import type { Cluster } from '../../../src/kafka/cluster.ts';
import { type FetchPartition, type FetchRequest, fetchApi } from '../../../src/kafka/fetch.ts';
import { type Leader, leaderOf } from '../../../src/kafka/leaders.ts';
import { offsetAt, producerStates } from '../../../src/kafka/offsets.ts';
import { produceApi } from '../../../src/kafka/produce.ts';
import { awaitTopics, createTopics } from '../../../src/kafka/topics.ts';
import { batchesIn } from '../../../src/records/batch.ts';
import { decodeBatch } from '../../../src/records/decode.ts';
import { batchBy } from '../model/batches.ts';

/** A cluster of three brokers, modelled or real, and what cannot be done to it with kferry's own requests. */
export interface Rig {
  cluster: Cluster;
  /** Repeats a check until it passes. Meanwhile the brokers expire producers and compact. */
  eventually: (check: () => Promise<unknown>) => Promise<unknown>;
  transaction(topic: string, value: string, end: 'commit' | 'abort' | 'hang'): Promise<unknown>;
  deleteRecords(topic: string, before: number): Promise<unknown>;
  stop(broker: number): Promise<unknown>;
  start(broker: number): Promise<unknown>;
  electUncleanly(topic: string): Promise<unknown>;
  /** Broker 3 stays in the ISR meanwhile, but copies nothing. */
  whileThirdFrozen(work: () => Promise<void>): Promise<void>;
}

export interface BatchSpec {
  sequence: number;
  values?: string[];
  /** By default a key is the start of its value. */
  keys?: (string | null)[];
  epoch?: number;
  id?: number;
  ageMs?: number;
}

/** Raw requests to the one partition of a topic. */
export class Probe {
  readonly #rig: Rig;
  readonly name: string;
  leader!: Leader;

  constructor(rig: Rig, name: string) {
    this.#rig = rig;
    this.name = name;
  }

  async create(settings: Record<string, string | number> = {}, replicas = [1]): Promise<void> {
    const entries = Object.entries({ 'retention.ms': -1, ...settings }).map(([key, value]) => [key, String(value)]);
    const shape = { partitions: -1, replicationFactor: -1, assignment: [replicas] };
    const topic = { name: this.name, ...shape, settings: new Map(entries as [string, string][]) };
    for (const refusal of (await createTopics(this.#rig.cluster, [topic])).values()) throw refusal;
    await awaitTopics(this.#rig.cluster, [topic]);
    await this.ledBy(replicas[0]!);
  }

  /** Waits until that broker serves the partition. */
  async ledBy(broker: number): Promise<void> {
    const { cluster, eventually } = this.#rig;
    await eventually(async () => {
      cluster.forgetTopic(this.name);
      const leader = await leaderOf(cluster, this.name, 0);
      if (leader.broker !== broker) throw new Error(`Broker ${leader.broker} leads.`);
      await offsetAt(cluster, leader, 'end');
      await this.#fetchFrom(leader, 0, {}).then(({ partitions: [answer] }) => {
        if (answer!.errorCode > 1) throw new Error(`Error ${answer!.errorCode}.`);
      });
      this.leader = leader;
    });
  }

  batch({
    sequence,
    values = ['x'],
    keys = values.map((value) => value.slice(0, 9)),
    epoch = 0,
    id = 1,
    ageMs = 0,
  }: BatchSpec): Buffer {
    const timestampMs = this.#rig.cluster.runtime.clock.wallMs() - ageMs;
    const records = values.map((value, at) => {
      return {
        timestampMs,
        key: keys[at] === null ? null : Buffer.from(keys[at]!),
        value: Buffer.from(value),
        headers: [],
      };
    });
    return batchBy({ idHigh: 0x6b60_0001, idLow: id, epoch }, sequence, records);
  }

  /** `at 3`, or `error 45`. Calls made together are pipelined on one connection. */
  async send(what: BatchSpec | Buffer, acks: 'all' | 'leader' = 'all'): Promise<string> {
    const { broker, topic } = this.leader;
    const batches = [{ topic, partition: 0, batch: Buffer.isBuffer(what) ? what : this.batch(what) }];
    const { partitions } = await this.#rig.cluster.send(broker, produceApi, { acks, batches }, { lane: this.name });
    return partitions[0]!.errorCode === 0 ? `at ${partitions[0]!.baseOffset}` : `error ${partitions[0]!.errorCode}`;
  }

  /** As `send`, on the same connection, but with no answer to any batch but the last. An error is the connection's. */
  async silently(...specs: BatchSpec[]): Promise<string> {
    const { broker, topic } = this.leader;
    const channel = await this.#rig.cluster.channel(broker, this.name);
    for (const spec of specs.slice(0, -1)) {
      channel.post(produceApi, { acks: 'none', batches: [{ topic, partition: 0, batch: this.batch(spec) }] });
    }
    return this.send(specs.at(-1)!).catch(({ name }) => name);
  }

  pipeline(...batches: (BatchSpec | Buffer)[]): Promise<string[]> {
    return Promise.all(batches.map((batch) => this.send(batch)));
  }

  fetch(offset: number, partition: Partial<FetchPartition> = {}, request: Partial<FetchRequest> = {}) {
    return this.#fetchFrom(this.leader, offset, partition, request);
  }

  async read(offset: number, partition: Partial<FetchPartition> = {}, request: Partial<FetchRequest> = {}) {
    const answer = (await this.fetch(offset, partition, request)).partitions[0]!;
    const batches = [...batchesIn(answer.records)];
    const records = batches.filter((batch) => !batch.isControl).flatMap(decodeBatch);
    return { ...answer, batches, values: records.map(({ value }) => String(value)) };
  }

  /** The ids of our producers whose state the leader holds. */
  async producers(): Promise<number[]> {
    return (await producerStates(this.#rig.cluster, this.leader)).map(({ idLow }) => idLow).sort((a, b) => a - b);
  }

  #fetchFrom(leader: Leader, offset: number, partition: Partial<FetchPartition>, request: Partial<FetchRequest> = {}) {
    const partitions = [{ ...leader, offset, lastFetchedEpoch: -1, maxBytes: 2 ** 20, ...partition }];
    const whole = { maxWaitMs: 0, maxBytes: 2 ** 20, readCommitted: false, partitions, ...request };
    return this.#rig.cluster.send(leader.broker, fetchApi, whole, { lane: this.name });
  }
}
