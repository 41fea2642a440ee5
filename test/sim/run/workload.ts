import type { Codec, KafkaRecord } from '../../../src/model/records.ts';
import { ATTRIBUTE } from '../../../src/records/batch.ts';
import { encodeBatch } from '../../../src/records/encode.ts';
import { newProducerIdHigh } from '../../../src/routes/origin.ts';
import { batchBy, markerBy, seal } from '../model/batches.ts';
import type { ModelCluster } from '../model/cluster.ts';
import type { Entry } from '../model/log.ts';
import { store } from '../model/produce.ts';
import type { Replica } from '../model/replica.ts';
import { Dice } from '../world/dice.ts';
import { DAY } from '../world/timeline.ts';

/** Every source record carries its id in this header. The target's own producers write records without one. */
export const ID_HEADER = Buffer.from('id');
/** What the workers' filter drops, in runs that have one. */
export const NOISE_HEADER = Buffer.from('noise');

const noiseDice = new Dice(0);
const RANDOM_BYTES = Buffer.from(Array.from({ length: 2 ** 16 }, () => noiseDice.int(0, 255)));

export interface TopicPlan {
  name: string;
  partitions: number;
  replicas: number;
  compacted: boolean;
  transactional: boolean;
  /** `mixed` has every kind from batch to batch, and records with no timestamp. */
  times: 'fresh' | 'old' | 'mixed' | 'append-time';
  /** `bulky` batches are large enough to pass through unopened. A `narrow` topic takes only small ones. */
  size: 'small' | 'bulky' | 'narrow';
  codecs: Codec[];
  /** Some of its batches were mirrored there from this origin. */
  upstreamOrigin?: number;
}

export const NARROW_BYTES = 600;

export function planTopic(name: string, dice: Dice, brokers: number): TopicPlan {
  const size = dice.pick(['small', 'bulky', 'narrow', 'narrow'] as const);
  const codecs: Codec[] = ['none', 'none', 'lz4', 'lz4', 'snappy', dice.pick(['gzip', 'zstd'])];
  return {
    name,
    partitions: dice.int(1, 3),
    replicas: Math.min(brokers, dice.pick([1, 2, 3, 3, 3])),
    compacted: dice.chance(0.35),
    transactional: dice.chance(0.35),
    times: dice.pick(['fresh', 'fresh', 'fresh', 'old', 'old', 'old', 'mixed', 'mixed', 'append-time'] as const),
    size,
    codecs: size === 'bulky' ? ['lz4', 'snappy'] : dice.chance(0.7) ? [dice.pick(codecs)] : codecs,
  };
}

/** The source's applications. They append straight to the leaders' logs. */
export class Workload {
  readonly topics: TopicPlan[];
  /** Every batch ever appended, whatever became of it, by `TOPIC-ID/PARTITION`. */
  readonly written = new Map<string, Entry[]>();
  readonly topicIds: string[] = [];
  readonly #source: ModelCluster;
  readonly #dice: Dice;
  #nextId = 0;

  constructor(source: ModelCluster, dice: Dice, topics: TopicPlan[]) {
    this.#source = source;
    this.#dice = dice;
    this.topics = topics;
  }

  create({ name, partitions, replicas, compacted, times, size }: TopicPlan): void {
    const { controller } = this.#source;
    const settings: [string, string][] = [['retention.ms', '-1']];
    if (compacted) settings.push(['cleanup.policy', 'compact'], ['delete.retention.ms', '2000']);
    if (times === 'append-time') settings.push(['message.timestamp.type', 'LogAppendTime']);
    if (size === 'narrow') settings.push(['max.message.bytes', String(NARROW_BYTES)]);
    this.topicIds.push(controller.createTopic(name, controller.place(partitions, replicas), settings).id);
  }

  /** Some batches to one partition, if its leader is up. */
  burst(plan: TopicPlan, partition: number, batches: number): void {
    const leader = this.#source.leaderOf(plan.name, partition);
    if (leader?.broker.process.state !== 'running') return;
    const dice = this.#dice;
    for (let count = 0; count < batches; count++) {
      const records = this.#records(plan);
      if (plan.upstreamOrigin !== undefined && dice.chance(0.4)) {
        const producer = { idHigh: newProducerIdHigh(() => 0), idLow: plan.upstreamOrigin, epoch: 0 };
        this.write(leader, batchBy(producer, 0, records, dice.pick(plan.codecs)));
      } else if (!plan.transactional || dice.chance(0.2))
        this.write(leader, encodeBatch(records, dice.pick(plan.codecs)));
      else this.transact(leader, dice.int(0, 2), records, dice.pick(plan.codecs));
      if (plan.transactional && dice.chance(0.6)) this.endTransactions(leader, (id) => id <= 2 && dice.chance(0.6));
    }
  }

  record(plan: TopicPlan, change: Partial<KafkaRecord> = {}): KafkaRecord {
    const dice = this.#dice;
    const id = this.#nextId++;
    const sizeBytes = plan.size === 'bulky' ? dice.int(1100, 1500) : dice.int(0, 90);
    const at = dice.int(0, RANDOM_BYTES.length - sizeBytes);
    const headers = [{ key: ID_HEADER, value: Buffer.from(String(id)) }];
    if (dice.chance(0.15)) headers.push({ key: NOISE_HEADER, value: Buffer.alloc(0) });
    return {
      timestampMs: this.#source.timeline.wallMs - (plan.times === 'fresh' ? 0 : 7 * DAY) - dice.int(0, 500),
      key: plan.compacted || dice.chance(0.5) ? Buffer.from(`k${dice.chance(0.3) ? id : dice.int(-8, -1)}`) : null,
      value: dice.chance(0.05) ? null : RANDOM_BYTES.subarray(at, at + sizeBytes),
      headers,
      ...change,
    };
  }

  write(leader: Replica, batch: Buffer, aborts = false): void {
    const key = `${leader.topic.id}/${leader.partition}`;
    const entries = this.written.get(key) ?? [];
    this.written.set(key, entries);
    entries.push(store(leader, batch, { aborts }));
  }

  /** A transaction's outcome is settled when it begins, so it is the same whichever replica ends it. */
  transact(leader: Replica, producerId: number, records: KafkaRecord[], codec: Codec = 'none'): void {
    const aborts = leader.log.open.get(`0/${producerId}`)?.aborts ?? this.#dice.chance(0.35);
    const batch = batchBy({ idHigh: 0, idLow: producerId, epoch: 0 }, 0, records, codec);
    this.write(leader, seal(batch, ATTRIBUTE.transactional), aborts);
  }

  endTransactions(leader: Replica, chosen: (producerId: number) => boolean = () => true): void {
    for (const { batch, aborts } of [...leader.log.open.values()].filter((first) => chosen(first.batch.idLow))) {
      const producer = { idHigh: 0, idLow: batch.idLow, epoch: 0 };
      store(leader, markerBy(producer, !aborts, this.#source.timeline.wallMs), { aborts });
    }
  }

  #records(plan: TopicPlan): KafkaRecord[] {
    const dice = this.#dice;
    const nowMs = this.#source.timeline.wallMs;
    const times = dice.pick([[nowMs], [nowMs], [nowMs], [nowMs - 7 * DAY], [-1], [nowMs, nowMs - 7 * DAY, -1]]);
    const length = plan.size === 'bulky' && dice.chance(0.8) ? 3 : dice.int(1, 4);
    return Array.from({ length }, () =>
      this.record(plan, plan.times === 'mixed' ? { timestampMs: dice.pick(times) } : {}),
    );
  }
}
