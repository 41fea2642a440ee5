import { partitionKey } from '../../../src/mirror/stored.ts';
import { HEADER_BYTES } from '../../../src/records/batch.ts';
import { encodeBatch } from '../../../src/records/encode.ts';
import type { ModelCluster } from '../model/cluster.ts';
import type { Replica } from '../model/replica.ts';
import type { Place, Scene } from '../run/scene.ts';
import { NARROW_BYTES } from '../run/workload.ts';
import { SECOND } from '../world/timeline.ts';
import { befall } from './brokers.ts';
import { anyCluster, anyDurationMs, type Fault, writeFromElsewhere } from './fault.ts';

const HANGING_PRODUCER = 3;

/** On the running leader of one mirrored partition. `act` returns false if the fault does not apply there. */
function onAnyLog(side: 'source' | 'target', act: (scene: Scene, leader: Replica, place: Place) => unknown): Fault {
  return (scene, struck) => {
    const place = scene.dice.pick(scene.places);
    const leader = scene.leaderAt(scene[side], place);
    if (leader?.broker.inTouch && act(scene, leader, place) !== false) struck(place.name);
  };
}

function compact({ dice }: Scene, leader: Replica): boolean {
  if (!leader.setting('cleanup.policy').includes('compact')) return false;
  leader.broker.cluster.compact(leader, dice.chance(0.5) ? Infinity : dice.int(0, leader.log.end));
  return true;
}

function deleteRecords({ dice }: Scene, leader: Replica): void {
  const { log } = leader;
  const stable = log.lastStableOffset;
  leader.broker.cluster.deleteRecords(leader, dice.chance(0.4) ? stable : dice.int(log.start, stable));
}

function beginAtLogStart({ beginnings }: Scene, { topic, partition, log }: Replica): void {
  const key = `${topic.id}/${partition}`;
  beginnings.set(key, Math.max(beginnings.get(key) ?? 0, log.start));
}

function hasCursor(scene: Scene, leader: Replica): boolean {
  const copy = scene.target.controller.image.topics.get(leader.topic.name);
  const key = copy && `${partitionKey({ source: leader.topic, target: copy }, leader.partition)}/`;
  const entries = scene.shardsOf(leader).flatMap(({ log }) => log.entries);
  return key !== undefined && entries.some(({ batch, exposed }) => exposed && batch.bytes.includes(key));
}

/** A follower falls behind and out of the ISR, and then leads. */
function electUncleanly(scene: Scene, leader: Replica, struck: (cluster: ModelCluster) => void): boolean {
  const { topic, partition, broker, state } = leader;
  const { cluster } = broker;
  const follower = cluster.broker(scene.dice.pick(state.replicas.filter((id) => id !== broker.id)));
  if (!follower?.inTouch) return false;
  const behindMs = scene.dice.spread(200, 4 * SECOND);
  scene.lasting(behindMs, () => {
    const { image } = cluster.controller;
    const now = image.topics.get(topic.name);
    if (now?.id !== topic.id || !image.live.includes(follower.id)) return;
    if (!now.partitions[partition]!.replicas.includes(follower.id)) return;
    struck(cluster);
    cluster.controller.elect(topic.name, partition, follower.id);
  });
  befall(scene, 'stall', follower, behindMs + 1);
  cluster.dropFromIsrs(follower);
  return true;
}

export const LOG_FAULTS: Record<string, Fault> = {
  'compact the source': onAnyLog('source', compact),
  'compact the target': onAnyLog('target', compact),

  'compact the journal': onAnyLog('source', (scene, leader) => {
    return scene.shardsOf(leader).filter((shard) => compact(scene, shard)).length > 0;
  }),

  'expire producer state'({ target }, struck) {
    struck();
    target.sweep();
  },

  'leave a transaction hanging': onAnyLog('source', (scene, leader, place) => {
    scene.workload.transact(leader, HANGING_PRODUCER, [scene.workload.record(place.plan)]);
    scene.lasting(anyDurationMs(scene), () => {
      const now = scene.leaderAt(scene.source, place);
      if (now) scene.workload.endTransactions(now);
    });
  }),

  'write to the target from elsewhere': onAnyLog('target', writeFromElsewhere),

  'grow a topic': onAnyLog('source', ({ source }, _, { plan }) => {
    if (plan.partitions >= 4) return false;
    source.controller.growTopic(plan.name, ++plan.partitions);
  }),

  'let retention trim the target': onAnyLog('target', deleteRecords),
};

/** These stop a partition or a topic, or may, and must then be announced. */
export const STOPPING_FAULTS: Record<string, Fault> = {
  'let retention overtake the mirror': onAnyLog('source', (scene, leader, place) => {
    scene.causes.add(`retention ${place.name}`);
    deleteRecords(scene, leader);
    if (!hasCursor(scene, leader)) beginAtLogStart(scene, leader);
  }),

  'truncate the source by unclean election': onAnyLog('source', (scene, leader, place) =>
    electUncleanly(scene, leader, () => scene.causes.add(`source-truncated ${place.name}`)),
  ),

  'truncate the target by unclean election': onAnyLog('target', (scene, leader, place) =>
    electUncleanly(scene, leader, ({ brokers }) => {
      scene.causes.add(`target-truncated ${place.name}`);
      const logs = brokers.flatMap((broker) => broker.replicas.get(leader.topic.id)?.[leader.partition]?.log ?? []);
      for (const entry of logs.flatMap((log) => log.entries)) scene.imperilled.add(entry);
    }),
  ),

  'recreate the source topic': onAnyLog('source', (scene, _, { plan }) => {
    if (plan.upstreamOrigin !== undefined) return false;
    scene.causes.add(`TOPIC_REPLACED ${plan.name}`);
    scene.source.controller.deleteTopic(plan.name);
    scene.lasting(scene.dice.spread(1, 5 * SECOND), () => scene.workload.create(plan));
  }),

  'recreate the target topic': onAnyLog('target', (scene, { topic }, { plan }) => {
    const { controller } = scene.target;
    scene.causes.add(`TOPIC_REPLACED ${plan.name}`);
    // Offsets are asked for by name, so the empty log may be seen before the new id.
    scene.causes.add(`target-truncated ${plan.name}`);
    if (scene.target.traits.release === '3.9') scene.causes.add(`cursor-lost ${plan.name}`);
    for (const replica of scene.source.brokers.flatMap((broker) => broker.allReplicas())) {
      if (replica.topic.name === plan.name) beginAtLogStart(scene, replica);
    }
    controller.deleteTopic(topic.name);
    const assignment = topic.partitions.map(({ replicas }) => [...replicas]);
    controller.createTopic(topic.name, assignment, topic.settings);
  }),

  'take away a right'(scene, struck) {
    const { denied, name } = anyCluster(scene);
    const topic = scene.dice.pick(scene.workload.topics).name;
    struck(`${name} ${topic}`);
    scene.causes.add(`denied ${topic}`);
    denied.add(topic);
    scene.lasting(anyDurationMs(scene), () => denied.delete(topic));
  },

  'write an oversized record': onAnyLog('source', (scene, leader, { plan, name }) => {
    if (plan.size !== 'narrow') return false;
    scene.causes.add(`oversized-record ${name}`);
    const { workload } = scene;
    const { value } = workload.record({ ...plan, size: 'bulky' });
    const large = workload.record(plan, { value: value?.subarray(0, 2 * NARROW_BYTES) ?? null });
    workload.write(leader, encodeBatch([workload.record(plan), large, workload.record(plan)]));
  }),

  'write a null key for a compacted target': onAnyLog('source', (scene, leader, { plan, name }) => {
    if (!plan.compacted) return false;
    scene.causes.add(`null-key ${name}`);
    const { workload } = scene;
    const records = [workload.record(plan), workload.record(plan, { key: null }), workload.record(plan)];
    workload.write(leader, encodeBatch(records, scene.dice.pick(plan.codecs)));
  }),

  'corrupt a batch': onAnyLog('source', (scene, { log }, { name }) => {
    const entry = scene.dice.pick(log.entries.slice(-5));
    const sound = entry?.served;
    if (!sound || sound.length === HEADER_BYTES) return false;
    scene.causes.add(`corrupt-batch ${name}`);
    const damaged = Buffer.from(sound);
    damaged[scene.dice.int(HEADER_BYTES, damaged.length - 1)]! ^= 0x10;
    entry.served = damaged;
    scene.lasting(anyDurationMs(scene), () => entry.served === damaged && (entry.served = sound));
  }),
};
