import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from '../../src/config/connect.ts';
import type { Cluster } from '../../src/kafka/cluster.ts';
import { type Cursor, firstUnconfirmed } from '../../src/mirror/cursor.ts';
import { FlowState, type StoredLink } from '../../src/mirror/flow-state.ts';
import { journalName } from '../../src/mirror/stored.ts';
import { startClusters, type TestCluster } from '../support/clusters.ts';
import { eventually } from '../support/eventually.ts';
import { Fleet } from './fleet.ts';

export const LOGIN = { user: 'mirror', password: 'chaos', mechanism: 'SCRAM-SHA-256' };
/** For a loaded machine. On an idle one the mirror needs a few seconds. */
export const PATIENCE = { timeoutMs: 180_000, everyMs: 500 };

const SCRAM_MODULE = 'org.apache.kafka.common.security.scram.ScramLoginModule required';
const EITHER = { 'min.insync.replicas': 2, 'log.retention.ms': -1, 'auto.create.topics.enable': false };
const SOURCE = {
  ...EITHER,
  // The judge's own producers must not repeat their week-old records.
  'producer.id.expiration.ms': 2 ** 31 - 1,
  'listener.security.protocol.map': 'CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,PROXIED:SASL_PLAINTEXT',
  'listener.name.proxied.sasl.enabled.mechanisms': LOGIN.mechanism,
  'listener.name.proxied.scram-sha-256.sasl.jaas.config': `${SCRAM_MODULE};`,
  'connections.max.reauth.ms': 10_000,
};
/** The state of a producer of old records is gone almost at once. */
const TARGET = { ...EITHER, 'producer.id.expiration.check.interval.ms': 200 };

/** Two real clusters of three brokers, each behind a fault proxy, and the workers between them. */
export interface Stage extends AsyncDisposable {
  source: TestCluster;
  target: TestCluster;
  /** The nodes that have a JVM of their own, and so can be killed and frozen. */
  killable: Killable;
  fleet: Fleet;
  /** Holds `kferry.yaml`. */
  directory: string;
  /** Goes past the proxy, to read what the mirror has stored. */
  reader: Cluster;
  stored(topic: string): Promise<{ link: StoredLink; cursors: (Cursor | undefined)[] }>;
  /** Waits until all that the source has committed by now is confirmed. */
  caughtUp: (topic: string) => Promise<void>;
}

export type Killable = Record<'source' | 'target', number[]>;

export async function setStage(killable: Killable): Promise<Stage> {
  await using stack = new AsyncDisposableStack();
  const spec = (ids: number[], properties: Record<string, string | number | boolean>) => {
    const jvms = ids.length > 0 ? { killable: ids } : {};
    return { brokers: 3, proxy: true, ...jvms, properties: { 'broker.session.timeout.ms': 5000, ...properties } };
  };
  const specs = { source: spec(killable.source, SOURCE), target: spec(killable.target, TARGET) };
  const { source, target } = stack.use(await startClusters(specs));
  await source.judge.setScramUser(LOGIN.user, LOGIN.password, LOGIN.mechanism);
  const { path: directory } = stack.use(await mkdtempDisposable(join(tmpdir(), 'kferry-chaos-')));
  await writeConfig(directory, source, target);

  using origin = await connect({ name: 'source', bootstrap: source.bootstrap });
  const journals = [journalName('chaos', origin.id)];
  const reader = stack.use(await connect({ name: 'target', bootstrap: target.bootstrap }));
  const state = new FlowState(reader);
  const stored: Stage['stored'] = async (topic) => {
    const [from, to] = await Promise.all([source.judge.describeTopic(topic), target.judge.describeTopic(topic)]);
    await state.catchUp(journals);
    const link = { source: from, target: to, journals };
    return { link, cursors: from.partitions.map(({ partition }) => state.cursor(link, partition)) };
  };
  const caughtUp = async (topic: string) => {
    const ends = await eventually(() => source.judge.endOffsets(topic, 'read_committed'), PATIENCE);
    await eventually(async () => {
      const reached = (await stored(topic)).cursors.map((cursor) => (cursor ? firstUnconfirmed(cursor) : -1));
      if (ends.some((end, at) => reached[at]! < end))
        throw new Error(`${topic} is at ${reached.join()}, and ends at ${ends.join()}.`);
    }, PATIENCE);
  };
  const fleet = stack.use(new Fleet(directory));
  const owned = stack.move();
  const dispose = () => owned.disposeAsync();
  return { source, target, killable, fleet, directory, reader, stored, caughtUp, [Symbol.asyncDispose]: dispose };
}

async function writeConfig(directory: string, source: TestCluster, target: TestCluster): Promise<void> {
  const login = [
    'security.protocol=SASL_PLAINTEXT',
    `sasl.mechanism=${LOGIN.mechanism}`,
    `sasl.jaas.config=${SCRAM_MODULE} username="${LOGIN.user}" password="${LOGIN.password}";`,
  ];
  const config = {
    clusters: {
      source: { bootstrap: source.proxied, properties: 'source.properties' },
      target: { bootstrap: target.proxied },
    },
    mirrors: { chaos: { from: 'source', to: 'target', topics: ['chaos-.*'], replication_factor: 3 } },
  };
  await writeFile(join(directory, 'source.properties'), login.join('\n'));
  await writeFile(join(directory, 'kferry.yaml'), JSON.stringify(config));
}
