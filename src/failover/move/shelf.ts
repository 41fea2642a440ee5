// The topic `TOPIC.stranded`, which takes the records that a failback sets aside.

import type { Cluster } from '../../kafka/cluster.ts';
import { leaderOf } from '../../kafka/leaders.ts';
import { type Log, readFrom } from '../../kafka/log-reader.ts';
import { findOffset } from '../../kafka/offsets.ts';
import { appendBatch } from '../../kafka/produce.ts';
import { awaitTopics, createTopics, growTopics } from '../../kafka/topics.ts';
import type { TopicRef } from '../../model/topics.ts';
import { batchesIn } from '../../records/batch.ts';
import { type DecodedRecord, decodeBatch } from '../../records/decode.ts';
import { encodeBatch } from '../../records/encode.ts';
import type { StoredRule } from '../../routes/route.ts';
import type { Inflow } from '../map/inflow.ts';
import type { Site } from '../map/site.ts';

/** `TOPIC_ID:OFFSET` in the source. It also tells a second run where the first one stopped. */
const SOURCE_HEADER = Buffer.from('kferry.source');
const BATCH_BYTES = 512 * 1024;

const SETTINGS = new Map([
  ['cleanup.policy', 'delete'],
  ['retention.ms', '-1'],
  ['retention.bytes', '-1'],
  ['message.timestamp.type', 'CreateTime'],
  // Records are written uncompressed, and may have been compressed to fit their topic.
  ['max.message.bytes', String(64 * 2 ** 20)],
]);

export const strandedTopicOf = (topic: string) => `${topic}.stranded`;

/** Appends to one partition of `TOPIC.stranded` what it does not hold yet. */
export class Shelf {
  readonly #cluster: Cluster;
  readonly #topic: () => Promise<TopicRef>;
  readonly #source: Log;
  readonly #signal: AbortSignal;
  #records: DecodedRecord[] = [];
  #sizeBytes = 0;
  #holdsUpTo: number | undefined;

  constructor(cluster: Cluster, topic: () => Promise<TopicRef>, source: Log, signal: AbortSignal) {
    [this.#cluster, this.#topic, this.#source, this.#signal] = [cluster, topic, source, signal];
  }

  async add(record: DecodedRecord): Promise<void> {
    this.#holdsUpTo ??= await this.#lastHeld();
    if (record.offset <= this.#holdsUpTo) return;
    const headers = [
      ...record.headers,
      { key: SOURCE_HEADER, value: Buffer.from(`${this.#source.topic.id}:${record.offset}`) },
    ];
    this.#records.push({ ...record, headers });
    for (const { key, value } of [record, ...headers]) this.#sizeBytes += (key?.length ?? 0) + (value?.length ?? 0);
    if (this.#sizeBytes >= BATCH_BYTES) await this.flush();
  }

  /** One attempt: after a failure, only the log can say what landed. */
  async flush(): Promise<void> {
    if (this.#records.length === 0) return;
    const leader = await leaderOf(this.#cluster, await this.#topic(), this.#source.partition);
    await appendBatch(this.#cluster, { ...leader, batch: encodeBatch(this.#records) });
    [this.#records, this.#sizeBytes] = [[], 0];
  }

  async #lastHeld(): Promise<number> {
    const log = { cluster: this.#cluster, topic: await this.#topic(), partition: this.#source.partition };
    const [start, end] = await Promise.all([
      findOffset(log.cluster, log, 'start', this.#signal),
      findOffset(log.cluster, log, 'committed-end', this.#signal),
    ]);
    if (start >= end) return -1;
    const last = [...batchesIn((await readFrom(log, end - 1, this.#signal)).records)].flatMap(decodeBatch).at(-1);
    const [topicId, offset] = String(last?.headers.findLast(({ key }) => key.equals(SOURCE_HEADER))?.value).split(':');
    return topicId === this.#source.topic.id ? Number(offset) : -1;
  }
}

/** No route leads into it, so it gets residency rules of its own: those that bind the records. */
export async function ensureStrandedTopic(
  { cluster, registry }: Site,
  { target }: Inflow,
  { partitions, rules }: { partitions: number; rules: readonly StoredRule[] },
  signal: AbortSignal,
): Promise<TopicRef> {
  const name = strandedTopicOf(target.name);
  await registry.update((state) => {
    for (const { stayIn } of rules) state.addRule({ pattern: name.replaceAll('.', '\\.'), stayIn });
  }, signal);
  const { topics } = await cluster.metadata([name, target.name], signal);
  const replicationFactor = topics.get(target.name)?.partitions[0]?.replicas.length ?? -1;
  const existing = topics.get(name);
  const refusals = existing
    ? await growTopics(cluster, existing.partitions.length < partitions ? [{ name, partitions }] : [], signal)
    : await createTopics(cluster, [{ name, partitions, replicationFactor, settings: SETTINGS }], signal);
  const refused = refusals.get(name);
  if (refused && refused.code !== 'TOPIC_ALREADY_EXISTS') throw refused;
  await awaitTopics(cluster, [{ name, partitions }], signal);
  return cluster.retry(() => cluster.refreshTopic(name), signal);
}
