import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Properties } from '../../src/sandbox/options.ts';
import { propertiesText } from '../../src/sandbox/settings.ts';
import { type Clusters, type ClusterSpec, startClusters } from '../../test/support/clusters.ts';
import { type Running, startKferry } from '../../test/support/command.ts';
import type { Codec } from '../../test/support/judge-types.ts';
import { mirrorMakerJars, startMirrorMaker } from '../../test/support/mirror-maker.ts';
import type { LinkShape } from '../../test/support/proxy.ts';
import type { BenchOptions, Side } from '../benchmark.ts';

export const RIVAL = 'MirrorMaker 2';
export const PROBES = new URL('Probes.java', import.meta.url);
/** The topic that is measured. Any other whose name starts so is mirrored too. */
export const TOPIC = 'bench';
export const MEMORY_TARGET = { atMost: 250 };

/** The clusters of a row, and how a mirror reaches them. */
export interface Setting {
  codec: Codec;
  /** Default 12. */
  partitions?: number;
  /** Of the target's topic, each on its own broker. Default 1. */
  replicas?: number;
  /** Between the mirror and the source. */
  link?: LinkShape;
  /** For both clusters. */
  cluster?: ClusterSpec;
  /** The listener that mirrors use on both clusters, and the client properties that it takes. */
  secured?: { listener: string; client: Properties };
  /** MirrorMaker 2's settings for this row, over the common ones. */
  tuning?: Properties;
}

export type Rig = Clusters<'source' | 'target'>;

/** For throughput, at least once, with nothing switched on but the copy. */
const TUNING: Properties = {
  'tasks.max': 2,
  'offset.lag.max': 100_000,
  'emit.heartbeats.enabled': false,
  'emit.checkpoints.enabled': false,
  'sync.topic.acls.enabled': false,
  'sync.topic.configs.enabled': false,
  'producer.override.batch.size': 524_288,
  'producer.override.linger.ms': 50,
  'producer.override.buffer.memory': 134_217_728,
  'producer.override.send.buffer.bytes': -1,
  'consumer.max.poll.records': 10_000,
  'consumer.receive.buffer.bytes': -1,
};

export async function startRig(setting: Setting, { sides }: BenchOptions): Promise<Rig> {
  if (sides.includes('rival')) await mirrorMakerJars();
  const { cluster, link, replicas = 1, partitions = 12 } = setting;
  const specs = { source: { ...cluster, proxy: link !== undefined }, target: { ...cluster, brokers: replicas } };
  const rig = await startClusters(specs, { fullSpeed: true, jvmFlags: ['-XX:+UseParallelGC', '-Xms1g'] });
  rig.source.proxy.shape = link ?? {};
  await rig.source.judge.createTopic(TOPIC, { partitions });
  return rig;
}

/** Removes the last run's copy and state from both clusters, and makes an empty topic for the next. */
export async function resetTarget({ source, target }: Rig, { partitions = 12, replicas = 1 }: Setting) {
  for (const { judge } of [source, target]) {
    const isState = (topic: string) => !topic.startsWith('__') && !topic.startsWith(TOPIC);
    const stale = (await judge.topics()).filter(
      (topic) => isState(topic) || (judge === target.judge && topic === TOPIC),
    );
    await judge.deleteTopics(...stale);
  }
  await target.judge.createTopic(TOPIC, { partitions, replicas });
  // Brokers unlink the files a second later, which must not land in the run.
  await delay(2000);
}

let started = 0;

export async function startMirror(side: Side, rig: Rig, setting: Setting, options: BenchOptions): Promise<Running> {
  const { listener = 'PLAINTEXT', client } = setting.secured ?? {};
  const from = setting.link ? rig.source.proxied : rig.source.bootstrapOf(listener);
  const to = rig.target.bootstrapOf(listener);
  const { folder } = rig.sandbox;
  const topics = `${TOPIC}.*`;
  if (side === 'rival') {
    const codec = { 'producer.override.compression.type': setting.codec };
    const flow = { ...TUNING, ...codec, ...setting.tuning, ...options.rivalSettings };
    // A new alias is a new group, which does not wait for the last run's member to time out.
    const alias = `source${++started}`;
    const jvmFlags = ['-Xmx2g', '-XX:+UseParallelGC'];
    return startMirrorMaker({ from, to, topics, folder, alias, flow, settings: client, jvmFlags });
  }
  const args = ['mirror', '--from', from, '--to', to, '--topics', topics, ...options.kferryFlags];
  if (client) {
    const file = join(folder, 'client.properties');
    writeFileSync(file, propertiesText(client));
    args.push('--from-config', file, '--to-config', file);
  }
  return startKferry(args, { nodeFlags: options.nodeFlags });
}

/** kferry is asked to stop, so that it leaves its group and Node writes any profile. */
export async function stopMirror(side: Side, mirror: Running): Promise<void> {
  const force = setTimeout(() => mirror.signal('SIGKILL'), 15_000);
  await mirror.stop(side === 'kferry' ? 'SIGINT' : 'SIGKILL');
  clearTimeout(force);
}
