import type { Channel } from '../kafka/channel.ts';
import { type Cluster, REQUEST_TIMEOUT_MS } from '../kafka/cluster.ts';
import type { Leader } from '../kafka/leaders.ts';
import { type ProduceBatch, type ProducedPartition, type ProduceResponse, produceApi } from '../kafka/produce.ts';
import { Silence } from './silence.ts';

/** A broker serves a connection one request at a time. With a second, it works while we read its answers. */
const LANES_PER_BROKER = 2;
const TRAIN_BYTES = 4 * 2 ** 20;
const LEAST_SHARE_BYTES = 64 * 1024;

/** One partition with something to send. */
export interface Passenger {
  /** Stamped batches that may be written now, with no `await` in between; perhaps none. */
  board(channel: Channel, maxBytes: number): Buffer[];
  /**
   * One answer for each batch, or for the last alone, or why there are none.
   * Returns whether each batch landed right behind the one before.
   */
  arrived(answers: ProducedPartition[] | { error: unknown }): boolean;
  /** The leader could not be reached; nothing was sent. */
  stranded(error: unknown): void;
}

interface Lane {
  broker: number;
  name: string;
  waiting: Map<Passenger, Leader>;
  running: boolean;
  silence: Silence;
}

interface Rider {
  passenger: Passenger;
  leader: Leader;
  batches: Buffer[];
  answers: ProducedPartition[];
}

interface Train {
  riders: Rider[];
  sizeBytes: number;
}

/** Writes a flow's batches to the target's leaders, one train at a time on each connection. */
export class Sender {
  sentBytes = 0;
  readonly #target: Cluster;
  readonly #lanes = new Map<number, Lane>();

  constructor(target: Cluster) {
    this.#target = target;
  }

  queue(passenger: Passenger, leader: Leader): void {
    const number = leader.partition % LANES_PER_BROKER;
    const key = leader.broker * LANES_PER_BROKER + number;
    const lane = this.#lanes.getOrInsertComputed(key, () => ({
      broker: leader.broker,
      name: `send-${number}`,
      waiting: new Map(),
      running: false,
      silence: new Silence(),
    }));
    lane.waiting.set(passenger, leader);
    if (!lane.running) void this.#run(lane);
  }

  async #run(lane: Lane): Promise<void> {
    lane.running = true;
    while (lane.waiting.size > 0) {
      const channel = await this.#target.channel(lane.broker, lane.name).catch((error: unknown) => {
        const stranded = [...lane.waiting.keys()];
        lane.waiting.clear();
        for (const passenger of stranded) passenger.stranded(error);
      });
      if (channel) await this.#travel(lane, channel, this.#board(lane, channel));
    }
    lane.running = false;
  }

  #board({ waiting }: Lane, channel: Channel): Train {
    const riders = new Map<string, Rider>();
    const shareBytes = Math.max(LEAST_SHARE_BYTES, TRAIN_BYTES / waiting.size);
    let sizeBytes = 0;
    for (const [passenger, leader] of waiting) {
      const key = `${leader.topic.name}/${leader.partition}`;
      if (sizeBytes >= TRAIN_BYTES) break;
      // Two source topics can share a target, and a request may name a partition only once.
      if (riders.has(key)) continue;
      waiting.delete(passenger);
      const batches = passenger.board(channel, shareBytes);
      if (batches.length > 0) riders.set(key, { passenger, leader, batches, answers: [] });
      for (const batch of batches) sizeBytes += batch.length;
    }
    this.sentBytes += sizeBytes;
    return { riders: [...riders.values()], sizeBytes };
  }

  async #travel({ silence }: Lane, channel: Channel, { riders, sizeBytes }: Train): Promise<void> {
    const { clock } = this.#target.runtime;
    const length = riders.reduce((most, rider) => Math.max(most, rider.batches.length), 0);
    const isSilent = silence.departs(length, sizeBytes, clock.nowMs());
    const calls: Promise<ProduceResponse>[] = [];
    // Every partition's last batch is in the last request. Only that one waits for the replicas: it cannot land
    // unless all before it have, so its answer vouches for them too.
    for (let fromEnd = length; fromEnd > 0; fromEnd--) {
      const batches: ProduceBatch[] = [];
      for (const { leader, batches: own } of riders) {
        const batch = own.at(-fromEnd);
        if (batch) batches.push({ topic: leader.topic, partition: leader.partition, batch });
      }
      if (isSilent && fromEnd > 1) channel.post(produceApi, { acks: 'none', batches });
      else
        calls.push(channel.call(produceApi, { acks: fromEnd === 1 ? 'all' : 'leader', batches }, REQUEST_TIMEOUT_MS));
    }
    let failure: { error: unknown } | undefined;
    try {
      collectAnswers(riders, await Promise.all(calls));
    } catch (error) {
      failure = { error };
    }
    const surprised = riders.filter(({ passenger, answers }) => !passenger.arrived(failure ?? answers));
    if (surprised.length > 0 || channel.throttleMs() > 0) silence.disturbed(clock.nowMs());
  }
}

function collectAnswers(riders: readonly Rider[], responses: readonly ProduceResponse[]): void {
  const byTopic = new Map<string, Rider[]>();
  for (const rider of riders) {
    const { topic, partition } = rider.leader;
    const partitions = byTopic.get(topic.id) ?? [];
    partitions[partition] = rider;
    byTopic.set(topic.id, partitions).set(topic.name, partitions);
  }
  for (const { partitions } of responses) {
    for (const answer of partitions) byTopic.get(answer.topic)?.[answer.partition]?.answers.push(answer);
  }
  if (riders.some(({ answers, batches }) => answers.length !== Math.min(batches.length, responses.length))) {
    throw new Error('The broker did not answer for every batch that it was sent.');
  }
}
