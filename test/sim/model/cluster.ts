import { formatAddress } from '../../../src/kafka/address.ts';
import type { Dice } from '../world/dice.ts';
import type { Network } from '../world/network.ts';
import { Process } from '../world/process.ts';
import { DAY, HOUR, type Timeline } from '../world/timeline.ts';
import { Broker } from './broker.ts';
import { compact } from './cleaner.ts';
import { Controller, type Image } from './controller.ts';
import { Groups } from './groups.ts';
import type { Replica } from './replica.ts';

export interface Traits {
  brokers: number;
  /** 3.9 takes Produce by name only. */
  release: '3.9' | '4.3';
  /** One way, from a client. */
  latencyMs: number;
  replicationMs: number;
  /** How long a change takes to reach a broker, at most. */
  metadataMs: number;
  /** How long the controller waits for a silent broker. */
  sessionMs: number;
  /** `group.initial.rebalance.delay.ms`. */
  firstRebalanceMs: number;
  /** A Fetch stops at the end of a segment. This is the most batches that one holds. */
  segmentBatches: number;
  /** The chance that the sweep of expired producers comes just before any one append. */
  sweepChance: number;
}

const PLAIN: Traits = {
  brokers: 3,
  release: '4.3',
  latencyMs: 1,
  replicationMs: 2,
  metadataMs: 5,
  sessionMs: 3000,
  firstRebalanceMs: 0,
  segmentBatches: 1000,
  sweepChance: 0,
};

/** A Kafka cluster in memory, and the levers that faults pull. */
export class ModelCluster {
  readonly name: string;
  readonly id: string;
  readonly network: Network;
  readonly timeline: Timeline;
  readonly dice: Dice;
  readonly traits: Traits;
  readonly defaults: Map<string, string>;
  readonly controller: Controller;
  readonly brokers: Broker[];
  readonly groups: Groups;
  /** Topics that clients may not read or write. */
  readonly denied = new Set<string>();

  constructor(name: string, network: Network, traits: Partial<Traits> = {}) {
    this.name = name;
    this.id = `${name}-cluster-id`.padEnd(22, '0');
    this.network = network;
    this.timeline = network.timeline;
    this.dice = network.dice.fork();
    this.traits = { ...PLAIN, ...traits };
    this.defaults = defaultsOf(this.traits);
    const ids = Array.from({ length: this.traits.brokers }, (_, at) => at + 1);
    this.controller = new Controller(this, ids);
    this.brokers = ids.map((id) => new Broker(this, id));
    this.groups = new Groups(this);
    for (const broker of this.brokers) network.brokers.set(formatAddress(broker.address), broker);
  }

  get bootstrap(): string {
    return this.brokers.map((broker) => formatAddress(broker.address)).join(',');
  }

  /** Every partition has a leader, and consumers see all that the mirrored ones hold. */
  get isHealthy(): boolean {
    return this.controller.image.topics.values().every(({ name, partitions }) =>
      partitions.every((_, partition) => {
        const log = this.leaderOf(name, partition)?.log;
        return log && (name.startsWith('_kferry-') || log.highWatermark === log.end);
      }),
    );
  }

  broker(id: number): Broker | undefined {
    return this.brokers[id - 1];
  }

  /** The replica that the controller has made leader, once it knows so itself. */
  leaderOf(name: string, partition: number): Replica | undefined {
    const topic = this.controller.image.topics.get(name);
    const state = topic?.partitions[partition];
    const replica = state && this.broker(state.leader)?.replicas.get(topic.id)?.[partition];
    return replica?.state.leaderEpoch === state?.leaderEpoch ? replica : undefined;
  }

  spread(image: Image): void {
    for (const broker of this.brokers) {
      this.timeline.after(this.dice.spread(0.1, this.traits.metadataMs), () => broker.learn(image));
    }
    this.groups.follow(image);
  }

  /** Every broker learns the metadata now. */
  settle(): void {
    for (const broker of this.brokers) broker.learn(this.controller.image);
  }

  kill(broker: Broker): void {
    broker.process.kill();
    for (const connection of this.network.connections) if (connection.broker === broker) connection.sever();
    for (const replica of broker.allReplicas()) {
      replica.waiters.clear();
      replica.resign();
    }
    this.fenceIfSilent(broker);
  }

  /** A controlled shutdown: the leaders move first. */
  stop(broker: Broker): void {
    if (!this.controller.stopped) this.controller.setLive(broker, false);
    broker.learn(this.controller.image);
    this.kill(broker);
  }

  start(broker: Broker): void {
    if (broker.process.state !== 'dead') return;
    // A broker cannot register again until its last session is over.
    this.controller.setLive(broker, false);
    broker.process = new Process(broker.name, this.timeline, this.dice);
    broker.sessions.clear();
    for (const { log } of broker.allReplicas()) log.reload();
    this.sweep([broker]);
    broker.learn(this.controller.image);
    this.reconcile();
  }

  fenceIfSilent(broker: Broker): void {
    this.timeline.after(this.traits.sessionMs, () => {
      if (this.controller.stopped) this.fenceIfSilent(broker);
      else if (!broker.inTouch) this.controller.setLive(broker, false);
    });
  }

  /** What `replica.lag.time.max.ms` does to a follower that has stalled. */
  dropFromIsrs(follower: Broker): void {
    for (const replica of this.brokers.filter((broker) => broker.inTouch).flatMap((broker) => broker.allReplicas())) {
      const { isr } = replica.state;
      if (!replica.leads || replica.broker === follower || !isr.includes(follower.id)) continue;
      replica.alterIsr(isr.filter((id) => id !== follower.id));
      replica.changed();
    }
  }

  /** After a fault is mended: brokers that are in touch rejoin, catch up on metadata and fetch again. */
  reconcile(): void {
    for (const broker of this.brokers.filter((each) => each.inTouch)) {
      if (!this.controller.stopped) this.controller.setLive(broker, true);
      for (const replica of broker.allReplicas()) if (replica.leads) broker.replicateSoon(replica);
    }
    this.spread(this.controller.image);
  }

  /** Drops the state of producers whose last records are older than a day. */
  sweep(brokers = this.brokers): void {
    for (const { log } of brokers.flatMap((broker) => broker.allReplicas())) {
      log.expireProducers(this.timeline.wallMs);
    }
  }

  compact(replica: Replica, belowOffset = Infinity): void {
    compact(replica.log, belowOffset, this.timeline.wallMs, Number(replica.setting('delete.retention.ms')));
  }

  /** Retention, or DeleteRecords. */
  deleteRecords(replica: Replica, belowOffset: number): void {
    const { log } = replica;
    log.start = Math.max(log.start, Math.min(belowOffset, log.highWatermark));
    replica.changed();
  }
}

function defaultsOf({ release }: Traits): Map<string, string> {
  const never = '9223372036854775807';
  return new Map([
    ['cleanup.policy', 'delete'],
    ['compression.type', 'producer'],
    ['delete.retention.ms', String(DAY)],
    ['max.message.bytes', '1048588'],
    ['message.timestamp.after.max.ms', release === '3.9' ? never : String(HOUR)],
    ['message.timestamp.before.max.ms', never],
    ['message.timestamp.type', 'CreateTime'],
    ['min.insync.replicas', '1'],
    ['retention.bytes', '-1'],
    ['retention.ms', String(7 * DAY)],
    ['segment.bytes', String(2 ** 30)],
    ['unclean.leader.election.enable', 'false'],
  ]);
}
