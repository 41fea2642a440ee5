import type { Call } from '../world/connection.ts';
import { Process } from '../world/process.ts';
import { ADMIN_HANDLERS } from './admin.ts';
import type { ModelCluster } from './cluster.ts';
import { CODE } from './codes.ts';
import type { Image, Topic } from './controller.ts';
import { type FetchSession, handleFetch } from './fetch.ts';
import { OFFSET_HANDLERS } from './offsets.ts';
import { handleProduce } from './produce.ts';
import { Replica } from './replica.ts';

export type Reply = (response: any) => void;

const ANSWERED_AT_ONCE: Record<string, (broker: Broker, request: any) => object> = {
  ...ADMIN_HANDLERS,
  ...OFFSET_HANDLERS,
};

export class Broker {
  readonly cluster: ModelCluster;
  readonly id: number;
  readonly name: string;
  readonly address: { host: string; port: number };
  /** Replaced at each start. */
  process: Process;
  image: Image;
  /** By topic id, then partition. */
  readonly replicas = new Map<string, Replica[]>();
  readonly sessions = new Map<number, FetchSession>();
  /** Cut off from the controller and the other brokers, though clients reach it. */
  isolated = false;
  /** It does not fetch from leaders. */
  stalled = false;
  /** The quota's penalty on each Produce and Fetch. */
  throttleMs = 0;
  /** Led partitions that each follower has yet to fetch. */
  readonly #unfetched = new Map<number, Set<Replica>>();

  constructor(cluster: ModelCluster, id: number) {
    this.cluster = cluster;
    this.id = id;
    this.name = `${cluster.name}-${id}`;
    this.address = { host: this.name, port: 9092 };
    this.process = new Process(this.name, cluster.timeline, cluster.dice);
    this.image = cluster.controller.image;
  }

  /** Whether the controller and the other brokers hear from it. */
  get inTouch(): boolean {
    return this.process.state === 'running' && !this.isolated;
  }

  handle(call: Call, reply: Reply): void {
    if (call.api === 'Produce') return handleProduce(this, call, reply);
    if (call.api === 'Fetch') return handleFetch(this, call.request, reply);
    const handler = ANSWERED_AT_ONCE[call.api];
    if (handler) reply({ throttleTimeMs: 0, ...handler(this, call.request) });
    else this.cluster.groups.handle(this, call, reply);
  }

  topicNamed(name: string | undefined, id?: string): Topic | undefined {
    if (name !== undefined) return this.image.topics.get(name);
    for (const topic of this.image.topics.values()) if (topic.id === id) return topic;
    return undefined;
  }

  /** The replica that it leads, or the error code for a client that thinks so. -1 is any leader epoch. */
  leading(topic: Topic | undefined, partition: number, leaderEpoch = -1): Replica | number {
    if (topic && this.cluster.denied.has(topic.name)) return CODE.topicDenied;
    if (!topic?.partitions[partition]) return CODE.unknownTopicOrPartition;
    const replica = this.replicas.get(topic.id)?.[partition];
    if (!replica) return CODE.notLeader;
    if (leaderEpoch !== -1 && leaderEpoch !== replica.state.leaderEpoch) {
      return leaderEpoch < replica.state.leaderEpoch ? CODE.fencedLeaderEpoch : CODE.unknownLeaderEpoch;
    }
    return replica.leads ? replica : CODE.notLeader;
  }

  allReplicas(): Replica[] {
    return [...this.replicas.values()].flat();
  }

  learn(image: Image): void {
    if (image.version < this.image.version || !this.inTouch) return;
    this.image = image;
    for (const replica of this.allReplicas()) {
      const { topic, partition } = replica;
      const now = image.topics.get(topic.name);
      if (now?.id === topic.id && now.partitions[partition]!.replicas.includes(this.id)) continue;
      // oxlint-disable-next-line typescript/no-array-delete -- the array is sparse: one slot for each partition
      delete this.replicas.get(topic.id)![partition];
      replica.resign();
    }
    for (const topic of image.topics.values()) {
      const replicas = this.replicas.get(topic.id) ?? [];
      this.replicas.set(topic.id, replicas);
      topic.partitions.forEach((state, partition) => {
        if (!state.replicas.includes(this.id)) return;
        const replica = (replicas[partition] ??= new Replica(this, topic, partition));
        if (replica.topic === topic && replica.state === state) return;
        replica.learn(topic);
        const leader = this.cluster.broker(state.leader)?.replicas.get(topic.id)?.[partition];
        if (leader?.leads) leader.broker.replicateSoon(leader);
      });
    }
  }

  replicateSoon(replica: Replica): void {
    for (const id of replica.state.replicas) {
      if (id === this.id) continue;
      const unfetched = this.#unfetched.get(id);
      if (unfetched) {
        unfetched.add(replica);
        continue;
      }
      const { timeline, dice, traits } = this.cluster;
      this.#unfetched.set(id, new Set([replica]));
      timeline.after(traits.replicationMs * (0.2 + 1.6 * dice.next()), () => this.#feed(this.cluster.broker(id)!));
    }
  }

  /** A follower that cannot fetch now is offered everything again when it is mended. */
  #feed(follower: Broker): void {
    const unfetched = this.#unfetched.get(follower.id)!;
    this.#unfetched.delete(follower.id);
    if (!this.inTouch || !follower.inTouch || follower.stalled) return;
    for (const replica of unfetched) {
      const copy = follower.replicas.get(replica.topic.id)?.[replica.partition];
      if (!replica.leads || copy?.state.leaderEpoch !== replica.state.leaderEpoch) continue;
      if (!replica.feed(copy, this.cluster.dice.chance(0.3) ? 2 : Infinity)) this.replicateSoon(replica);
    }
  }
}
