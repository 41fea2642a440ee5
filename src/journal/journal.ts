import type { Cluster } from '../kafka/cluster.ts';
import { readLog } from '../kafka/fetch.ts';
import { type Leader, leaderIfExists } from '../kafka/leaders.ts';
import { offsetAt } from '../kafka/offsets.ts';
import { abortable } from '../model/abort.ts';
import type { KafkaRecord, Producer } from '../model/records.ts';
import { type Batch, batchesIn, offsetAfter } from '../records/batch.ts';
import { decodeBatch } from '../records/decode.ts';
import { Entries } from './entries.ts';
import { checkLeader } from './epochs.ts';
import { OWNER_KEY, type Owner, parseEntry, sizeOf, toOwner } from './format.ts';

const READ_BYTES = 2 ** 20;
/** Further behind than this many records, it is quicker to replay from where the last batch says. */
const JUMP_RECORDS = 1000;

/** The last batch of a journal. */
export interface LastWrite {
  owner: Owner;
  producer: Producer;
  /** The broker's wall clock. */
  writtenAtMs: number;
  /** Our monotonic clock, when we first saw it. */
  seenAtMs: number;
}

/** A view of one journal. Anyone may read; writing takes a `Claim`. A topic that does not exist reads as empty. */
export class Journal {
  readonly cluster: Cluster;
  readonly topic: string;
  readonly partition: number;
  /** For `Claim`; others use `entries`. */
  state = new Entries();
  last: LastWrite | undefined;
  /** The offset after all that has been read. It changes whenever the journal does. */
  position = 0;
  /** Undefined while the topic does not exist. */
  topicId: string | undefined;
  #reading: Promise<unknown> = Promise.resolve();

  constructor(cluster: Cluster, topic: string, partition = 0) {
    this.cluster = cluster;
    this.topic = topic;
    this.partition = partition;
  }

  get entries(): ReadonlyMap<string, unknown> {
    return this.state.values;
  }

  get where(): string {
    return `${this.topic}-${this.partition} on cluster ${this.cluster.name}`;
  }

  /** Reads all that was acknowledged before this call. When nothing is new it costs one small, shared request. */
  catchUp(signal?: AbortSignal): Promise<void> {
    const read = this.#reading.then(() => this.cluster.retry(() => this.#readToEnd(), signal));
    this.#reading = read.catch(() => {});
    return abortable(read, signal);
  }

  /** Takes in one record. `Claim` calls it for its own writes, which spares reading them back. */
  apply(key: string, value: unknown, record: KafkaRecord & { offset: number }, producer: Producer): void {
    this.position = record.offset + 1;
    if (key !== OWNER_KEY) return this.state.set(key, value, record.offset, sizeOf(record));
    const seenAtMs = this.cluster.runtime.clock.nowMs();
    this.last = { owner: toOwner(value, this.where), producer, writtenAtMs: record.timestampMs, seenAtMs };
    this.state.pass(sizeOf(record));
  }

  async #readToEnd(): Promise<void> {
    const leader = await leaderIfExists(this.cluster, this.topic, this.partition);
    if (leader) checkLeader(this.cluster, leader);
    if (leader?.topic.id !== this.topicId) this.#restartAt(0);
    this.topicId = leader?.topic.id;
    if (!leader) return;

    const end = await offsetAt(this.cluster, leader, 'end');
    if (end < this.position) this.#restartAt(0);
    if (end - this.position > JUMP_RECORDS) {
      const since = await this.#replayStart(leader, end);
      if (since > this.position) this.#restartAt(since);
    }
    while (this.position < end) {
      for (const batch of await this.#read(leader, this.position)) this.#applyBatch(batch);
    }
  }

  async #replayStart(leader: Leader, end: number): Promise<number> {
    const record = (await this.#read(leader, end - 1, 1)).flatMap(decodeBatch).at(-1);
    if (!record) return this.#replayStart(leader, end);
    return toOwner(parseEntry(record, this.where)[1], this.where).since;
  }

  async #read(leader: Leader, offset: number, maxBytes = READ_BYTES): Promise<Batch[]> {
    return [...batchesIn((await readLog(this.cluster, { ...leader, offset, maxBytes })).records)];
  }

  #applyBatch(batch: Batch): void {
    const producer = { idHigh: batch.idHigh, idLow: batch.idLow, epoch: batch.producerEpoch };
    for (const record of decodeBatch(batch)) {
      if (record.offset >= this.position) this.apply(...parseEntry(record, this.where), record, producer);
    }
    this.position = Math.max(this.position, offsetAfter(batch));
  }

  #restartAt(offset: number): void {
    this.state = new Entries();
    this.last = undefined;
    this.position = offset;
  }
}
