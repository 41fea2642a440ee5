/** The report behind `describe`: each broker's load, the skew, what is unhealthy, and what losing a rack would stop. */
import { sum } from '../model/arithmetic.ts';
import type { TopicPartition } from '../model/topics.ts';
import { firstFew } from '../model/units.ts';
import { Disks } from './disks.ts';
import { Fleet } from './fleet.ts';
import { DEFAULT_DISK_LIMIT } from './intent.ts';
import { isLedByAnother } from './intents/elect.ts';
import { Layout } from './layout.ts';
import { type Load, loadsOf } from './outcome.ts';
import { type Finding, inSync, neededInSync, type RackLoss, rackLosses, survivalFindings } from './rack-loss.ts';
import { badlySpread } from './racks.ts';
import {
  type Broker,
  byPartition,
  isMoving,
  isRunning,
  minIsrByTopic,
  type Partition,
  type Snapshot,
  withAllBrokers,
} from './snapshot.ts';
import { brokersNamed, partitionsNamed, percent } from './wording.ts';

type Condition = 'offline' | 'underMinIsr' | 'underReplicated' | 'badlySpread' | 'notLedByPreferred' | 'moving';

export interface Health {
  clusterId?: string;
  healthy: boolean;
  totals: { topics: number; partitions: number; replicas: number; bytes?: number };
  /** `fullestDisk` is a fraction. */
  brokers: (Broker & Load & { fullestDisk?: number })[];
  /** How far the emptiest and the fullest live broker are from the mean, as fractions. Disk size is allowed for. */
  skew: Record<keyof Load, { below: number; above: number }>;
  partitions: Record<Condition, TopicPartition[]>;
  rackLoss: RackLoss[];
  findings: Finding[];
}

const CONDITIONS: Record<Condition, [level: Finding['level'], what: string, remedy: string]> = {
  offline: ['trouble', 'Offline, with no leader', 'Start a broker that was in sync.'],
  underMinIsr: [
    'trouble',
    'Below min.insync.replicas, so refusing acks=all writes',
    'Bring a lagging or stopped replica back.',
  ],
  underReplicated: [
    'trouble',
    'Under-replicated',
    'Look for a stopped or overloaded broker, or a left-over throttle ("kferry status").',
  ],
  badlySpread: ['trouble', 'Not spread over racks as evenly as they allow', 'kferry balance'],
  notLedByPreferred: ['advice', 'Not led by the preferred replica', 'kferry elect'],
  moving: ['advice', 'Moving now', 'kferry status'],
};

export function healthOf(given: Snapshot): Health {
  const snapshot = withAllBrokers(given, 'dead');
  const fleet = new Fleet(snapshot.brokers);
  const loads = loadsOf(snapshot);
  const brokers = snapshot.brokers.map((broker) => ({
    ...broker,
    ...loads.get(broker.id)!,
    fullestDisk: fullestDisk(broker),
  }));
  const partitions = conditionsOf(snapshot, fleet);
  const rackLoss = rackLosses(snapshot, fleet);
  const findings = [
    ...brokerFindings(brokers, fleet),
    ...(Object.keys(CONDITIONS) as Condition[]).flatMap((condition): Finding[] => {
      const [level, what, remedy] = CONDITIONS[condition];
      return partitions[condition].length > 0
        ? [{ level, message: `${what}: ${partitionsNamed(partitions[condition])}.`, remedy }]
        : [];
    }),
    ...survivalFindings(snapshot, fleet),
    ...blindSpots(snapshot, rackLoss),
  ].sort((a, b) => Number(b.level === 'trouble') - Number(a.level === 'trouble'));

  const skewOf = (measure: keyof Load) => {
    const weightOf = (broker: number) => (measure === 'leaders' ? 1 : fleet.weight[broker]!);
    const mean = sum(fleet.open.map((broker) => brokers[broker]![measure])) / fleet.open.length;
    const gaps = mean > 0 ? fleet.open.map((broker) => brokers[broker]![measure] / (mean * weightOf(broker)) - 1) : [];
    return { below: Math.abs(Math.min(0, ...gaps)), above: Math.max(0, ...gaps) };
  };
  return {
    clusterId: snapshot.clusterId,
    healthy: findings.every(({ level }) => level !== 'trouble'),
    totals: {
      topics: new Set(snapshot.partitions.map(({ topic }) => topic)).size,
      partitions: snapshot.partitions.length,
      replicas: sum(brokers.map(({ replicas }) => replicas)),
      bytes: snapshot.partitions.some(({ bytes }) => bytes !== undefined)
        ? sum(brokers.map(({ bytes }) => bytes))
        : undefined,
    },
    brokers,
    skew: { replicas: skewOf('replicas'), leaders: skewOf('leaders'), bytes: skewOf('bytes') },
    partitions,
    rackLoss,
    findings,
  };
}

function fullestDisk({ dirs = [] }: Broker): number | undefined {
  const used = dirs.flatMap(({ totalBytes, usedBytes }) =>
    totalBytes && usedBytes !== undefined ? usedBytes / totalBytes : [],
  );
  return used.length > 0 ? Math.max(...used) : undefined;
}

function conditionsOf(snapshot: Snapshot, fleet: Fleet): Health['partitions'] {
  const minIsr = minIsrByTopic(snapshot);
  const all = snapshot.partitions.toSorted(byPartition);
  const key = ({ topic, partition }: Partition) => ({ topic, partition });
  const found: Health['partitions'] = {
    offline: [],
    underMinIsr: [],
    underReplicated: [],
    badlySpread: badlySpread(new Layout(fleet, new Disks(fleet, [], 1), all)).map((p) => key(all[p]!)),
    notLedByPreferred: [],
    moving: all.filter(isMoving).map(key),
  };
  for (const partition of all) {
    const { length } = inSync(partition, fleet);
    if (length === 0) found.offline.push(key(partition));
    else if (length < neededInSync(partition, minIsr.get(partition.topic))) found.underMinIsr.push(key(partition));
    // Replicas that a move is still filling are not behind.
    if (length < partition.replicas.length - (partition.adding?.length ?? 0))
      found.underReplicated.push(key(partition));
    if (length > 0 && !isMoving(partition) && isLedByAnother(partition)) found.notLedByPreferred.push(key(partition));
  }
  return found;
}

function brokerFindings(brokers: Health['brokers'], fleet: Fleet): Finding[] {
  const findings: Finding[] = [];
  const flag = (
    level: Finding['level'],
    what: string,
    has: (broker: Health['brokers'][0]) => unknown,
    remedy: (ids: number[]) => string,
  ) => {
    const ids = brokers.filter(has).map(({ id }) => id);
    if (ids.length > 0) findings.push({ level, message: `${what}: ${brokersNamed(ids)}.`, remedy: remedy(ids) });
  };
  flag(
    'trouble',
    'Down',
    (broker) => !isRunning(broker) && broker.replicas > 0,
    (ids) => `Start it again or, if it is gone for good: kferry replace ${ids[0]} NEW, or kferry drain ${ids.join()}`,
  );
  flag(
    'advice',
    'Down and empty, but still registered',
    (broker) => !isRunning(broker) && broker.replicas === 0,
    (ids) => `If it is gone for good: kafka-cluster unregister --id ${ids[0]}`,
  );
  flag(
    'trouble',
    'A log dir is offline',
    ({ dirs }) => dirs?.some(({ state }) => state === 'offline'),
    () => 'Mend the disk and restart the broker.',
  );
  flag(
    'trouble',
    `A disk is over ${percent(DEFAULT_DISK_LIMIT)} full`,
    (broker) => (broker.fullestDisk ?? 0) > DEFAULT_DISK_LIMIT,
    () => 'kferry balance, after adding a broker or a disk if all are full',
  );
  flag(
    'advice',
    'No rack is known, so counted as lost with every rack',
    ({ rack, replicas }) => fleet.hasRacks && !rack && replicas > 0,
    (ids) => `Set broker.rack, or give --racks ${ids[0]}=RACK`,
  );
  return findings;
}

/** The quorum, and what the report on racks had to do without. */
function blindSpots(snapshot: Snapshot, rackLoss: RackLoss[]): Finding[] {
  if (rackLoss.length < 2) return [];
  const { controllers = [] } = snapshot;
  const findings: Finding[] = [];
  const fatal = rackLoss.filter(({ quorum }) => quorum === 'lost').map(({ rack }) => rack);
  if (fatal.length > 0) {
    findings.push({
      // A lone controller is a test cluster's, which nobody expects to survive.
      level: controllers.length > 1 ? 'trouble' : 'advice',
      message: `The controller quorum would be lost with rack ${firstFew(fatal)}, and then no new leader could be elected.`,
      remedy: 'Run three or five controllers over three racks, with no majority in one.',
    });
  }
  const unplaced = controllers.filter(({ rack }) => !rack).map(({ id }) => id);
  if (unplaced.length > 0) {
    const remedy = `Give --racks ${unplaced.map((id) => `${id}=RACK`).join()}`;
    findings.push({
      level: 'advice',
      message: `Kafka does not tell the rack of controller ${firstFew(unplaced)}.`,
      remedy,
    });
  }
  const minIsr = minIsrByTopic(snapshot);
  const topics = [...new Set(snapshot.partitions.map(({ topic }) => topic))].filter(
    (topic) => minIsr.get(topic) === undefined,
  );
  if (topics.length > 0) {
    const message = `min.insync.replicas of ${firstFew(topics)} is not known, and is taken to be 1.`;
    findings.push({
      level: 'advice',
      message,
      remedy: 'Describe the live cluster, with the right to read topic settings.',
      topics,
    });
  }
  return findings;
}
