import type { Broker } from '../model/broker.ts';
import type { ModelCluster } from '../model/cluster.ts';
import type { Replica } from '../model/replica.ts';
import type { Scene } from '../run/scene.ts';
import { SECOND } from '../world/timeline.ts';
import { ambush, ambushAnywhere, anyCluster, anyDurationMs, type Fault, writeFromElsewhere } from './fault.ts';

/** Each returns the way to mend it. */
const MISHAPS: Record<string, (broker: Broker, scene: Scene) => () => void> = {
  stop(broker) {
    broker.cluster.stop(broker);
    return () => broker.cluster.start(broker);
  },
  kill(broker) {
    broker.cluster.kill(broker);
    return () => broker.cluster.start(broker);
  },
  freeze({ process }) {
    process.freeze();
    return () => process.wake();
  },
  isolate(broker) {
    broker.isolated = true;
    return () => (broker.isolated = false);
  },
  stall(broker, scene) {
    broker.stalled = true;
    scene.timeline.after(
      scene.dice.spread(SECOND, 30 * SECOND),
      () => broker.stalled && broker.cluster.dropFromIsrs(broker),
    );
    return () => (broker.stalled = false);
  },
  throttle(broker, { dice }) {
    broker.throttleMs = Math.round(dice.spread(5, 4 * SECOND));
    return () => (broker.throttleMs = 0);
  },
};

export function befall(scene: Scene, mishap: string, broker: Broker, durationMs = anyDurationMs(scene)): void {
  const { cluster } = broker;
  const mend = MISHAPS[mishap]!(broker, scene);
  cluster.fenceIfSilent(broker);
  scene.lasting(durationMs, () => {
    mend();
    cluster.reconcile();
  });
}

/** Half of the time it strikes the broker that is serving a call. */
function onAnyBroker(mishap: string): Fault {
  return (scene, struck) => {
    const strike = (broker: Broker, moment = '') => {
      if (scene.healed || broker.process.state !== 'running') return;
      struck(`${broker.name} ${moment}`);
      befall(scene, mishap, broker);
    };
    if (scene.dice.chance(0.5)) return strike(scene.dice.pick(anyCluster(scene).brokers));
    ambushAnywhere(scene, 'sent', ({ broker }, moment) => {
      scene.timeline.after(scene.dice.spread(0.1, 20), () => strike(broker, `after ${moment}`));
    });
  };
}

/** A data partition, or a partition of one of kferry's own topics. */
function anyLeader(scene: Scene, cluster: ModelCluster): Replica | undefined {
  const topic = scene.dice.pick([...cluster.controller.image.topics.values()]);
  return topic && cluster.leaderOf(topic.name, scene.dice.int(0, topic.partitions.length - 1));
}

/** Elects any in-sync replica that runs. */
function elect({ dice }: Scene, cluster: ModelCluster, name: string, partition: number, avoid = -1): boolean {
  const { image, stopped } = cluster.controller;
  const isr = image.topics.get(name)?.partitions[partition]?.isr ?? [];
  const leader = dice.pick(isr.filter((id) => id !== avoid && image.live.includes(id)));
  if (stopped || leader === undefined) return false;
  cluster.controller.elect(name, partition, leader);
  return true;
}

/** Inside a train, just after the leader has appended a batch that only it holds. */
function midTrain(derail: (scene: Scene, leader: Broker, partitions: [string, number][]) => void): Fault {
  return (scene, struck) =>
    ambush(
      scene,
      'answered',
      ({ request }) => request.acks === 'leader' || request.acks === 'none',
      ({ broker }, { request }) => {
        struck(broker.name);
        const partitions = request.batches.map(({ topic, partition }: any) => [topic.name, partition]);
        scene.timeline.after(0, () => broker.process.state === 'running' && derail(scene, broker, partitions));
      },
    );
}

export const BROKER_FAULTS: Record<string, Fault> = {
  'stop a broker': onAnyBroker('stop'),
  'kill a broker': onAnyBroker('kill'),
  'freeze a broker': onAnyBroker('freeze'),
  'isolate a broker from its cluster': onAnyBroker('isolate'),
  'stall a follower': onAnyBroker('stall'),
  'throttle a broker': onAnyBroker('throttle'),

  'stop the controller'(scene, struck) {
    const cluster = anyCluster(scene);
    struck(cluster.name);
    cluster.controller.stopped = true;
    scene.lasting(anyDurationMs(scene), () => {
      cluster.controller.stopped = false;
      cluster.reconcile();
    });
  },

  'elect another leader'(scene, struck) {
    const cluster = anyCluster(scene);
    const leader = anyLeader(scene, cluster);
    if (leader && elect(scene, cluster, leader.topic.name, leader.partition))
      struck(`${cluster.name} ${leader.topic.name}`);
  },

  'let another tool move a partition'(scene, struck) {
    const cluster = anyCluster(scene);
    const { controller } = cluster;
    const leader = anyLeader(scene, cluster);
    const stateNow = () => controller.image.topics.get(leader!.topic.name)?.partitions[leader!.partition];
    const before = leader && stateNow()!.replicas;
    const added = cluster.brokers.find(({ id }) => before?.includes(id) === false)?.id;
    if (!leader || !before || added === undefined || controller.stopped) return;
    struck(`${cluster.name} ${leader.topic.name}-${leader.partition}`);
    controller.assign(leader.topic.name, leader.partition, [...before, added]);
    scene.lasting(scene.dice.spread(200, 5 * SECOND), () => {
      const { replicas = [], isr = [] } = stateNow() ?? {};
      const inSync = replicas.every((id) => isr.includes(id) && controller.image.live.includes(id));
      if (inSync && replicas.includes(added)) controller.assign(leader.topic.name, leader.partition, replicas.slice(1));
    });
  },

  /** The worker wakes to cursors from a later epoch, while the leader that it knows still answers for the earlier one. */
  'depose a leader while a worker sleeps'(scene, struck) {
    const { dice, workers, timeline } = scene;
    const [cluster, place, worker] = [anyCluster(scene), dice.pick(scene.places), dice.pick(workers.serving)];
    const broker = scene.leaderAt(cluster, place)?.broker;
    if (!worker || !broker?.inTouch || scene.healAtMs > timeline.nowMs) return;
    if (!elect(scene, cluster, place.plan.name, place.partition, broker.id)) return;
    struck(`${broker.name} ${place.name}, ${worker.process.name}`);
    scene.healAtMs = timeline.nowMs + 16 * SECOND;
    befall(scene, 'isolate', broker, 16 * SECOND);
    scene.lasting(dice.int(10 * SECOND, 13 * SECOND), workers.freeze(worker));
    const standIn = workers.start();
    scene.lasting(dice.int(10 * SECOND, 13 * SECOND), () => standIn.process.after(0, () => standIn.stopping.abort()));
  },

  'evict fetch sessions'({ source }, struck) {
    struck();
    for (const broker of source.brokers) broker.sessions.clear();
  },

  'kill the leader inside a train': midTrain((scene, leader) => befall(scene, 'kill', leader)),

  'write from elsewhere inside a train': midTrain((scene, { cluster }, partitions) => {
    const leader = cluster.leaderOf(...scene.dice.pick(partitions));
    if (leader) writeFromElsewhere(scene, leader);
  }),

  'leave a train with a deposed leader': midTrain((scene, leader, partitions) => {
    befall(scene, 'isolate', leader);
    for (const [name, partition] of partitions) elect(scene, leader.cluster, name, partition, leader.id);
  }),

  /** The leader loses what it acknowledged, and leads again before the next batch on the same connection. */
  'move the leader away and back inside a train': midTrain((scene, leader, partitions) => {
    const { cluster } = leader;
    for (const [name, partition] of partitions) {
      const old = cluster.leaderOf(name, partition);
      if (old?.broker !== leader || !elect(scene, cluster, name, partition, leader.id)) continue;
      cluster.settle();
      const interim = cluster.leaderOf(name, partition);
      if (!interim || !leader.inTouch) continue;
      interim.feed(old, Infinity);
      cluster.controller.elect(name, partition, leader.id);
      cluster.settle();
    }
  }),
};
