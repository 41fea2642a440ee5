import type { TopicRef } from '../model/topics.ts';
import type { Api } from './api.ts';
import { REQUEST_TIMEOUT_MS } from './cluster.ts';
import { type Leader, leaderCall } from './leaders.ts';
import { byTopic, WireReader, WireWriter } from './wire.ts';

/** A request takes one batch for a partition, and a partition once. */
export interface ProduceBatch {
  topic: TopicRef;
  partition: number;
  batch: Buffer;
}

/** With `none` a broker sends no answer, and closes the connection if it refuses a batch. See Kafka's KafkaApis. */
const ACKS = { all: -1, leader: 1, none: 0 };

export interface ProduceRequest {
  acks: keyof typeof ACKS;
  batches: readonly ProduceBatch[];
}

export interface ProducedPartition {
  /** The topic's id where the request named it so, and its name otherwise. */
  topic: string;
  partition: number;
  errorCode: number;
  errorMessage: string;
  baseOffset: number;
}

export interface ProduceResponse {
  throttleTimeMs: number;
  partitions: ProducedPartition[];
}

/** How long the broker waits for replicas. It is below our own deadline, so that a slow follower costs no connection. */
export const REPLICATION_TIMEOUT_MS = REQUEST_TIMEOUT_MS - 5000;
const FIRST_VERSION_BY_ID = 13;

/** From Kafka 4.1 topics are named by id (KIP-516), so nothing can land in a recreated topic. */
export const produceApi: Api<ProduceRequest, ProduceResponse> = {
  name: 'Produce',
  key: 0,
  versions: [FIRST_VERSION_BY_ID, 9],
  unhurried: true,

  encode({ acks, batches }, version) {
    const topics = byTopic(batches);
    const noTransaction = -1;
    const out = new WireWriter().length(noTransaction).int16(ACKS[acks]).int32(REPLICATION_TIMEOUT_MS);
    out.length(topics.length);
    for (const group of topics) {
      if (version >= FIRST_VERSION_BY_ID) out.topicId(group[0].topic.id);
      else out.topicName(group[0].topic.name);
      out.length(group.length);
      for (const { partition, batch } of group) out.int32(partition).bytes(batch).noTags();
      out.noTags();
    }
    return out.noTags().finish();
  },

  decode(body, version) {
    const reader = new WireReader(body);
    const partitions: ProducedPartition[] = [];
    for (let topics = reader.length(); topics > 0; topics--) {
      const topic = version >= FIRST_VERSION_BY_ID ? reader.topicId() : reader.string();
      for (let count = reader.length(); count > 0; count--) partitions.push(readPartition(reader, topic));
      reader.tags();
    }
    return { partitions, throttleTimeMs: reader.int32() };
  },
};

function readPartition(reader: WireReader, topic: string): ProducedPartition {
  const partition = reader.int32();
  const errorCode = reader.int16();
  const baseOffset = reader.int64();
  const appendTimeAndLogStartBytes = 16;
  reader.skip(appendTimeAndLogStartBytes);
  let firstRecordError = '';
  for (let count = reader.length(); count > 0; count--) {
    reader.int32();
    const message = reader.string();
    firstRecordError ||= message;
    reader.tags();
  }
  const errorMessage = reader.string();
  reader.tags();
  return { topic, partition, errorCode, errorMessage: firstRecordError || errorMessage, baseOffset };
}

/** One attempt to append a batch with `acks=all`; it gives the base offset. For state, not for the copy loop. */
export const appendBatch = leaderCall<Leader & { batch: Buffer }, number>(
  'write to',
  async (cluster, broker, batches) => {
    const response = await cluster.send(broker, produceApi, { acks: 'all', batches }, { lane: 'state' });
    const names = new Map(batches.map(({ topic }) => [topic.id, topic.name]));
    return response.partitions.map((p) => ({ ...p, topic: names.get(p.topic) ?? p.topic, result: p.baseOffset }));
  },
);
