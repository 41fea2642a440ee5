import type { Broker } from './broker.ts';
import type { ModelCluster } from './cluster.ts';
import type { Replica } from './replica.ts';

export interface PartitionState {
  readonly replicas: readonly number[];
  readonly isr: readonly number[];
  readonly leader: number;
  readonly leaderEpoch: number;
  /** Rises with every change. */
  readonly version: number;
}

export interface Topic {
  readonly name: string;
  readonly id: string;
  readonly settings: ReadonlyMap<string, string>;
  readonly partitions: readonly PartitionState[];
}

/** The cluster's metadata at one moment. Each broker gets each image, but late. */
export interface Image {
  readonly version: number;
  readonly live: readonly number[];
  readonly topics: ReadonlyMap<string, Topic>;
}

/** Decides who leads. It never loses a record unless told to elect uncleanly. */
export class Controller {
  image: Image;
  /** While it is stopped, nobody is fenced or elected and no ISR changes. */
  stopped = false;
  readonly #cluster: ModelCluster;

  constructor(cluster: ModelCluster, brokerIds: number[]) {
    this.#cluster = cluster;
    this.image = { version: 0, live: brokerIds, topics: new Map() };
  }

  createTopic(name: string, assignment: number[][], settings: Iterable<[string, string]> = []): Topic {
    const { dice } = this.#cluster;
    const id = Buffer.from(Array.from({ length: 16 }, () => dice.int(0, 255))).toString('base64url');
    return this.#put({ name, id, settings: new Map(settings), partitions: assignment.map(this.#newPartition) });
  }

  growTopic(name: string, total: number): void {
    const topic = this.image.topics.get(name)!;
    const added = this.place(total - topic.partitions.length, topic.partitions[0]!.replicas.length);
    this.#put({ ...topic, partitions: [...topic.partitions, ...added.map(this.#newPartition)] });
  }

  configureTopic(name: string, changes: Iterable<[string, string | undefined]>): void {
    const topic = this.image.topics.get(name)!;
    const settings = [...new Map([...topic.settings, ...changes])].filter(([, value]) => value !== undefined);
    this.#put({ ...topic, settings: new Map(settings as [string, string][]) });
  }

  deleteTopic(name: string): void {
    this.#publish({ topics: new Map([...this.image.topics].filter(([other]) => other !== name)) });
  }

  /** A leader outside the ISR is an unclean election. */
  elect(name: string, partition: number, leader: number): void {
    const topic = this.image.topics.get(name)!;
    const state = topic.partitions[partition]!;
    this.#change(topic, partition, { ...led(state, leader), isr: state.isr.includes(leader) ? state.isr : [leader] });
  }

  /** Another tool's reassignment: first with the new replica added, and once that is in sync, with the old one gone. */
  assign(name: string, partition: number, replicas: number[]): void {
    const topic = this.image.topics.get(name)!;
    const state = topic.partitions[partition]!;
    const isr = state.isr.filter((id) => replicas.includes(id));
    this.#change(topic, partition, {
      ...led(state, isr.includes(state.leader) ? state.leader : isr[0]!),
      replicas,
      isr,
    });
  }

  /** Only the present leader may, and only with live brokers. */
  alterIsr({ topic: { name, id }, partition, state: known }: Replica, isr: number[]): PartitionState | undefined {
    const topic = this.image.topics.get(name);
    const state = topic?.partitions[partition];
    if (this.stopped || topic?.id !== id || state?.version !== known.version) return undefined;
    if (!isr.every((broker) => this.image.live.includes(broker))) return undefined;
    return this.#change(topic, partition, { ...state, isr, version: state.version + 1 });
  }

  /** Takes a broker out of, or back into, the cluster. The last member of an ISR stays in it. */
  setLive({ id }: Broker, isLive: boolean): void {
    if (this.image.live.includes(id) === isLive) return;
    const live = isLive
      ? [...this.image.live, id].sort((a, b) => a - b)
      : this.image.live.filter((other) => other !== id);
    const update = (state: PartitionState): PartitionState => {
      const isr = isLive || state.isr.length === 1 ? state.isr : state.isr.filter((other) => other !== id);
      const leader = live.includes(state.leader) ? state.leader : (isr.find((other) => live.includes(other)) ?? -1);
      return { ...(leader === state.leader ? state : led(state, leader)), isr, version: state.version + 1 };
    };
    const topics = [...this.image.topics.values()].map((topic) => ({
      ...topic,
      partitions: topic.partitions.map(update),
    }));
    this.#publish({ live, topics: new Map(topics.map((topic) => [topic.name, topic])) });
  }

  /** Replicas for so many new partitions, live brokers first. */
  place(count: number, copies: number): number[][] {
    const { dice, brokers } = this.#cluster;
    const { live } = this.image;
    const fenced = brokers.map(({ id }) => id).filter((id) => !live.includes(id));
    return Array.from({ length: count }, () => [...dice.shuffled(live), ...fenced].slice(0, copies));
  }

  readonly #newPartition = (replicas: number[]): PartitionState => {
    const live = replicas.filter((id) => this.image.live.includes(id));
    return { replicas, isr: live.length > 0 ? live : replicas, leader: live[0] ?? -1, leaderEpoch: 0, version: 0 };
  };

  #change(topic: Topic, partition: number, state: PartitionState): PartitionState {
    this.#put({ ...topic, partitions: topic.partitions.with(partition, state) });
    return state;
  }

  #put(topic: Topic): Topic {
    this.#publish({ topics: new Map(this.image.topics).set(topic.name, topic) });
    return topic;
  }

  #publish(change: Partial<Image>): void {
    this.image = { ...this.image, ...change, version: this.image.version + 1 };
    this.#cluster.spread(this.image);
  }
}

function led(state: PartitionState, leader: number): PartitionState {
  return { ...state, leader, leaderEpoch: state.leaderEpoch + 1, version: state.version + 1 };
}
