// On a compacted topic, a stranded record that is appended now would replace whatever its key has been given since.

import { LEASE_MS } from '../../journal/format.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { topicSettings } from '../../kafka/configs.ts';
import { BrokerError } from '../../kafka/errors.ts';
import { leaderOf } from '../../kafka/leaders.ts';
import { type Log, readFrom } from '../../kafka/log-reader.ts';
import { findOffset } from '../../kafka/offsets.ts';
import { appendBatch } from '../../kafka/produce.ts';
import { awaitTopics, createTopics, growTopics } from '../../kafka/topics.ts';
import { type Cursor, firstUnconfirmed, newCursor, startEpoch } from '../../mirror/cursor.ts';
import { explainStop, isRetried } from '../../mirror/stop.ts';
import { KferryError, present } from '../../model/errors.ts';
import { sourceOffset } from '../../model/offsets.ts';
import { inParallel } from '../../model/parallel.ts';
import type { TopicRef } from '../../model/topics.ts';
import { batchesIn } from '../../records/batch.ts';
import { committedBatches } from '../../records/committed.ts';
import { type DecodedRecord, decodeBatch } from '../../records/decode.ts';
import { encodeBatch } from '../../records/encode.ts';
import type { Transform } from '../../routes/link.ts';
import { newProducerIdHigh, originOf } from '../../routes/origin.ts';
import type { Store } from '../groups/store.ts';
import type { Inflow } from '../map/inflow.ts';
import type { Leg } from './copier.ts';
import type { Offsets } from './ends.ts';
import { Fence } from './fence.ts';
import { recordKey, recordOf } from './record.ts';

/** `TOPIC_ID:OFFSET` in the source. It also tells a second run where the first one stopped. */
const SOURCE_HEADER = Buffer.from('kferry.source');
const BATCH_BYTES = 512 * 1024;
const PARTITIONS_AT_ONCE = 8;

const SETTINGS = new Map([
  ['cleanup.policy', 'delete'],
  ['retention.ms', '-1'],
  ['retention.bytes', '-1'],
  ['message.timestamp.type', 'CreateTime'],
  // Records are written uncompressed, and may have been compressed to fit their topic.
  ['max.message.bytes', String(64 * 2 ** 20)],
]);

export const strandedTopicOf = (topic: string) => `${topic}.stranded`;

/** Which of these topics are compacted. */
export async function compactedAmong(
  cluster: Cluster,
  topics: readonly string[],
  signal: AbortSignal,
): Promise<Set<string>> {
  const compacted = new Set<string>();
  for (const [topic, settings] of await topicSettings(cluster, topics, { keys: ['cleanup.policy'], signal })) {
    if (settings instanceof BrokerError) throw settings;
    if (settings.get('cleanup.policy')?.value?.includes('compact')) compacted.add(topic);
  }
  return compacted;
}

export interface Diversion {
  inflow: Inflow;
  transform: Transform | undefined;
}

/** Copies what the held routes of one flow have yet to copy, up to `ends`, to `TOPIC.stranded`, and moves their cursors past it. */
export async function setAside(
  leg: Leg,
  store: Store,
  routes: readonly Diversion[],
  ends: Offsets,
  signal: AbortSignal,
): Promise<void> {
  const { cluster } = leg.target;
  await using fence = await Fence.raise(
    cluster,
    routes.map(({ inflow }) => inflow),
    signal,
  );
  for (const route of routes) {
    const { inflow } = route;
    const ofTopic = ends.get(inflow.source.id) ?? [];
    let made: Promise<TopicRef> | undefined;
    const topic = () => (made ??= ensureTopic(cluster, inflow, ofTopic.length, signal));
    const ranges = await inParallel([...ofTopic.entries()], PARTITIONS_AT_ONCE, async ([partition, end]) => {
      const source = { cluster: leg.source.cluster, topic: inflow.source, partition };
      const cursor = await soundCursor(leg, fence, inflow, source, signal);
      const from = firstUnconfirmed(cursor);
      const found = await copy(source, route, new Shelf(cluster, topic, source, signal), { from, end }, signal).catch(
        (error: unknown) => {
          fence.claimOf(inflow, partition).settledAtMs = cluster.runtime.clock.nowMs() + 2 * LEASE_MS;
          throw error;
        },
      );
      if (!found) return [];
      startEpoch(cursor, sourceOffset(end));
      fence.set(inflow, partition, cursor);
      return [[partition, from, end] as [number, number, number]];
    });
    if (!made) continue;
    const record = present(recordOf(store, inflow));
    await store.write(
      new Map([[recordKey(inflow), { ...record, setAside: [...record.setAside, ...ranges.flat()] }]]),
      signal,
    );
    await fence.store();
  }
}

/** A stop that needs the operator's choice ends the failback, since the mirror would go on from it into the topic itself. */
async function soundCursor(
  { clusters: [first, standby] }: Leg,
  fence: Fence,
  inflow: Inflow,
  source: Log,
  signal: AbortSignal,
): Promise<Cursor> {
  const { cluster, partition } = source;
  const start = sourceOffset(await findOffset(cluster, source, 'start', signal));
  const begins = sourceOffset(inflow.route.startOffsets[partition] ?? start);
  const cursor = fence.cursor(inflow, partition) ?? newCursor(begins, newProducerIdHigh(cluster.runtime.random));
  const offset = firstUnconfirmed(cursor);
  if (cursor.stop?.reason === 'retention' && cursor.stop.resumeAt !== undefined) startEpoch(cursor, start);
  else if (offset < start && (!cursor.stop || isRetried(cursor.stop)))
    cursor.stop = { reason: 'retention', offset, end: start, detail: '' };
  if (!cursor.stop || isRetried(cursor.stop)) return cursor;
  fence.set(inflow, partition, cursor);
  await fence.store();
  throw new KferryError(
    explainStop(
      cursor.stop,
      inflow.source.name,
      partition,
      `--from ${first.name} --to ${standby.name} --name ${inflow.route.mirror}`,
    ),
  );
}

/** Whether the range holds any record to copy. */
async function copy(
  source: Log,
  { inflow, transform }: Diversion,
  shelf: Shelf,
  range: { from: number; end: number },
  signal: AbortSignal,
): Promise<boolean> {
  let found = false;
  for (let offset = range.from; offset < range.end; ) {
    const { records, aborted, next } = await readFrom(source, offset, signal);
    for (const batch of committedBatches(records, aborted)) {
      const origin = originOf(batch.idHigh, batch.idLow);
      if (origin !== undefined && inflow.route.drops.includes(origin)) continue;
      for (const record of decodeBatch(batch).filter((each) => each.offset >= offset && each.offset < range.end)) {
        const kept = transform ? transform(record) : record;
        if (kept) await shelf.add({ ...record, ...kept });
        found ||= kept !== undefined;
      }
    }
    offset = next;
  }
  await shelf.flush();
  return found;
}

/** Appends to one partition of `TOPIC.stranded` what it does not hold yet. */
class Shelf {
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

async function ensureTopic(
  cluster: Cluster,
  { target }: Inflow,
  partitions: number,
  signal: AbortSignal,
): Promise<TopicRef> {
  const name = strandedTopicOf(target.name);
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
