import { escapeKey, escapeValue } from 'properties-file/escape';
import type { ClusterOptions, Properties } from './options.ts';
import { LOOPBACK } from './ports.ts';

export interface Listener {
  name: string;
  protocol: string;
  port: number;
  /** `HOST:PORT` as clients are told it. */
  advertised: string;
}

/** One node, with everything decided. */
export interface NodePlan {
  id: number;
  roles: ('broker' | 'controller')[];
  rack: string | undefined;
  logDirs: string[];
  listeners: Listener[];
  /** `ID@HOST:PORT` of each controller. */
  voters: string[];
}

/** Internal topics are small, and housekeeping that takes minutes in production takes a second. */
const SMALL_CLUSTER: Properties = {
  'group.initial.rebalance.delay.ms': 0,
  'offsets.topic.num.partitions': 2,
  'transaction.state.log.num.partitions': 1,
  'transaction.state.log.min.isr': 1,
  'share.coordinator.state.topic.num.partitions': 1,
  'share.coordinator.state.topic.min.isr': 1,
  'log.cleaner.dedupe.buffer.size': 4 * 2 ** 20,
  'log.cleaner.backoff.ms': 1000,
  'log.initial.task.delay.ms': 1000,
  'log.retention.check.interval.ms': 1000,
  'log.segment.delete.delay.ms': 1000,
  'broker.heartbeat.interval.ms': 1000,
};

const FEW_THREADS: Properties = {
  'num.network.threads': 1,
  'num.io.threads': 2,
  'background.threads': 2,
  'num.recovery.threads.per.data.dir': 1,
  'group.coordinator.threads': 1,
};

/** As Java reads a .properties file. */
export function propertiesText(properties: Properties): string {
  const settings = Object.entries(properties);
  return settings.map(([key, value]) => `${escapeKey(key, true)}=${escapeValue(String(value), true)}\n`).join('');
}

export function rackOf(brokerId: number, racks: ClusterOptions['racks']): string | undefined {
  if (!racks) return undefined;
  if (typeof racks === 'number') return String.fromCharCode(97 + ((brokerId - 1) % racks));
  return racks[(brokerId - 1) % racks.length];
}

export function nodeSettings(node: NodePlan, cluster: ClusterOptions, fullSpeed: boolean): Properties {
  const replicas = Math.min(3, cluster.brokers ?? 1);
  const forClients = node.listeners.filter(({ name }) => name !== 'CONTROLLER');
  const protocols = new Map(node.listeners.map(({ name, protocol }) => [name, protocol]));
  protocols.set('CONTROLLER', 'PLAINTEXT').set('PLAINTEXT', 'PLAINTEXT');
  return {
    ...SMALL_CLUSTER,
    ...(fullSpeed ? {} : FEW_THREADS),
    'node.id': node.id,
    'process.roles': node.roles.join(),
    'log.dirs': node.logDirs.join(),
    'controller.quorum.voters': node.voters.join(),
    'controller.listener.names': 'CONTROLLER',
    'inter.broker.listener.name': 'PLAINTEXT',
    listeners: node.listeners.map(({ name, port }) => `${name}://${LOOPBACK}:${port}`).join(),
    'listener.security.protocol.map': [...protocols].map((pair) => pair.join(':')).join(),
    ...(forClients.length > 0 && {
      'advertised.listeners': forClients.map(({ name, advertised }) => `${name}://${advertised}`).join(),
    }),
    ...(node.rack !== undefined && { 'broker.rack': node.rack }),
    'offsets.topic.replication.factor': replicas,
    'transaction.state.log.replication.factor': replicas,
    'share.coordinator.state.topic.replication.factor': replicas,
    // A killed broker is replaced as leader, and may register again, only when its session ends.
    // Where none can be killed, a long session keeps a busy machine from fencing healthy ones.
    'broker.session.timeout.ms': cluster.killable ? 4000 : 30_000,
    ...cluster.properties,
  };
}
