import type { Broker } from './broker.ts';
import type { PartitionState, Topic } from './controller.ts';
import { Log } from './log.ts';

/** One broker's copy of a partition, in the role that this broker last heard of. After Kafka's Partition. */
export class Replica {
  readonly broker: Broker;
  readonly partition: number;
  readonly log = new Log();
  /** As this broker knows them. A leader that has not heard of its successor goes on leading. */
  topic: Topic;
  state: PartitionState;
  /** Requests that wait for the high watermark or a change of role. */
  readonly waiters = new Set<() => void>();
  /** The log's end when this leader's epoch began. */
  epochStart = 0;
  readonly #followerEnds = new Map<number, number>();

  constructor(broker: Broker, topic: Topic, partition: number) {
    this.broker = broker;
    this.topic = topic;
    this.partition = partition;
    this.state = { ...topic.partitions[partition]!, leader: -1, leaderEpoch: -1 };
  }

  get leads(): boolean {
    return this.state.leader === this.broker.id;
  }

  get underMinIsr(): boolean {
    return this.state.isr.length < Math.min(Number(this.setting('min.insync.replicas')), this.state.replicas.length);
  }

  setting(name: string): string {
    return this.topic.settings.get(name) ?? this.broker.cluster.defaults.get(name)!;
  }

  learn(topic: Topic): void {
    const state = topic.partitions[this.partition]!;
    this.topic = topic;
    if (state.version < this.state.version) return;
    if (state.leaderEpoch !== this.state.leaderEpoch) {
      this.epochStart = this.log.end;
      this.#followerEnds.clear();
    }
    this.state = state;
    this.changed();
  }

  /** The topic is deleted, or the broker has died. */
  resign(): void {
    this.state = { ...this.state, leader: -1, leaderEpoch: -1 };
    this.#notify();
  }

  /** After an append, or anything else that followers or waiting requests should see. */
  changed(): void {
    if (this.leads) {
      this.broker.replicateSoon(this);
      this.#advanceHighWatermark();
    }
    this.#notify();
  }

  /** One round of a follower's fetching. Returns whether it has all that there is. */
  feed(follower: Replica, mostBatches: number): boolean {
    follower.log.follow(this.log, mostBatches);
    const { id } = follower.broker;
    const caughtUp = follower.log.end === this.log.end;
    this.#followerEnds.set(id, follower.log.end);
    if (caughtUp && !this.state.isr.includes(id)) this.alterIsr([...this.state.isr, id]);
    if (this.#advanceHighWatermark()) this.#notify();
    return caughtUp;
  }

  alterIsr(isr: number[]): void {
    this.state = this.broker.cluster.controller.alterIsr(this, isr) ?? this.state;
  }

  /** Where an epoch ended, and the last epoch that is not later. After LeaderEpochFileCache.endOffsetFor. */
  endOfEpoch(epoch: number): { epoch: number; offset: number } {
    const { log, state } = this;
    if (epoch === state.leaderEpoch) return { epoch, offset: log.end };
    if (epoch < 0 || epoch > state.leaderEpoch) return { epoch: -1, offset: -1 };
    const retained = log.entries.slice(log.indexOf(log.start));
    const offset = Math.max(log.start, retained.find((entry) => entry.leaderEpoch > epoch)?.offset ?? this.epochStart);
    return { epoch: retained.findLast((entry) => entry.leaderEpoch <= epoch)?.leaderEpoch ?? epoch, offset };
  }

  #advanceHighWatermark(): boolean {
    const { log, broker } = this;
    let end = this.underMinIsr ? 0 : log.end;
    for (const id of this.state.isr) if (id !== broker.id) end = Math.min(end, this.#followerEnds.get(id) ?? 0);
    if (end <= log.highWatermark) return false;
    for (let at = log.indexOf(log.highWatermark); log.entries[at] && log.entries[at]!.end <= end; at++) {
      log.entries[at]!.exposed = true;
    }
    log.highWatermark = end;
    return true;
  }

  #notify(): void {
    for (const waiter of this.waiters) waiter();
  }
}
