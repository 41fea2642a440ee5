/**
 * What the loss of one rack would stop, and which topics are not built to survive it. A broker whose rack is unknown
 * might be in any, so it is counted as lost with each.
 */
import { sum } from '../model/arithmetic.ts';
import type { TopicPartition } from '../model/topics.ts';
import { firstFew, plural } from '../model/units.ts';
import { type Fleet, NO_RACK } from './fleet.ts';
import {
  type Controller,
  isRunning,
  minIsrByTopic,
  NO_LEADER,
  type Partition,
  type Snapshot,
  settledReplicas,
} from './snapshot.ts';
import { patternFor } from './wording.ts';

export interface RackLoss {
  rack: string;
  /** Partitions that work now and would have no in-sync replica left. */
  offline: TopicPartition[];
  /** Partitions that would still be read, but would refuse `acks=all` writes. */
  readOnly: TopicPartition[];
  quorum: 'survives' | 'lost' | 'unknown';
}

export interface Finding {
  /** `trouble` fails `describe --check`. */
  level: 'trouble' | 'advice';
  message: string;
  remedy: string;
  topics?: string[];
}

export function inSync(partition: Partition, fleet: Fleet): number[] {
  if (partition.leader === NO_LEADER) return [];
  return (partition.isr ?? partition.replicas).filter((id) => isRunning(fleet.byId(id)));
}

/** Kafka asks for no more in-sync replicas than a partition has replicas (Partition.effectiveMinIsr). */
export function neededInSync(partition: Partition, minIsr: number | undefined): number {
  return Math.min(minIsr ?? 1, settledReplicas(partition).length);
}

function survivors(ids: number[], fleet: Fleet, rack: number): number {
  let count = 0;
  for (const id of ids) {
    const own = fleet.rack[fleet.indexOf(id)];
    if (own !== rack && own !== NO_RACK) count++;
  }
  return count;
}

/** The racks whose loss could touch these brokers. */
function racksUnder(ids: number[], fleet: Fleet): number[] {
  const racks = ids.map((id) => fleet.rack[fleet.indexOf(id)]!);
  return racks.includes(NO_RACK) ? [...fleet.rackNames.keys()].slice(1) : [...new Set(racks)];
}

export function rackLosses(snapshot: Snapshot, fleet: Fleet): RackLoss[] {
  const minIsr = minIsrByTopic(snapshot);
  const losses = fleet.rackNames.map((rack): RackLoss => {
    return { rack, offline: [], readOnly: [], quorum: quorumWithout(rack, snapshot.controllers) };
  });
  for (const source of fleet.hasRacks ? snapshot.partitions : []) {
    const { topic, partition } = source;
    const [ids, needed] = [inSync(source, fleet), neededInSync(source, minIsr.get(topic))];
    for (const rack of racksUnder(ids, fleet)) {
      const left = survivors(ids, fleet, rack);
      if (left < needed) losses[rack]![left === 0 ? 'offline' : 'readOnly'].push({ topic, partition });
    }
  }
  return losses.slice(1);
}

function quorumWithout(rack: string, voters: Controller[] = []): RackLoss['quorum'] {
  const isMajority = ({ length }: Controller[]) => length > voters.length / 2;
  const perhaps = voters.filter((voter) => !voter.down && voter.rack !== rack);
  if (isMajority(perhaps.filter((voter) => voter.rack))) return 'survives';
  return voters.length === 0 || isMajority(perhaps) ? 'unknown' : 'lost';
}

/** Judged by the replica lists, whatever is in sync today. A bad spread is a finding of its own. */
export function survivalFindings(snapshot: Snapshot, fleet: Fleet): Finding[] {
  const sizes = fleet.rackNames.map((_, rack) => fleet.rack.filter((own) => own === rack).length).slice(1);
  if (sizes.length < 2) return [];
  const minIsr = minIsrByTopic(snapshot);
  const mends = new Map<string, Mend>();
  for (const [topic, partitions] of Map.groupBy(snapshot.partitions, (partition) => partition.topic)) {
    const fewest = partitions.reduce(
      (least, partition) => Math.min(least, settledReplicas(partition).length),
      Infinity,
    );
    const mend = mendFor(fewest, minIsr.get(topic), sizes);
    if (mend) mends.set(topic, mend);
  }
  return [...Map.groupBy(mends, ([, mend]) => mend.problem).values()].map((entries) => {
    const topics = entries.map(([topic]) => topic);
    const { level, problem, remedy } = entries[0]![1];
    return {
      level,
      message: `${plural(topics.length, 'topic')} (${firstFew(topics)}) ${problem}.`,
      remedy: remedy(topics),
      topics,
    };
  });
}

interface Mend {
  level: Finding['level'];
  problem: string;
  remedy: (topics: string[]) => string;
}

/** How many of so many replicas, spread as evenly as racks of these sizes allow, lie outside the rack that has most. */
function outsideFullestRack(replicas: number, rackSizes: number[]): number {
  let most = 1;
  while (most < replicas && rackSizes.reduce((places, size) => places + Math.min(size, most), 0) < replicas) most++;
  return replicas - most;
}

const MOST_LISTED = 20;

function mendFor(replicas: number, minIsr: number | undefined, rackSizes: number[]): Mend | undefined {
  const left = outsideFullestRack(replicas, rackSizes);
  const setMinIsr = (to: number) => (topics: string[]) =>
    `kafka-configs --alter --topic ${topics[0]} --add-config min.insync.replicas=${to}${topics.length > 1 ? ', and likewise for the others' : ''}`;
  if (left >= (minIsr ?? 1)) {
    if (minIsr !== 1 || left < 2) return undefined;
    const problem = 'could lose acknowledged writes with a rack, since min.insync.replicas=1 accepts a single copy';
    return { level: 'advice', problem, remedy: setMinIsr(2) };
  }
  const effect = left === 0 ? 'would go offline' : 'would refuse acks=all writes';
  const problem = `${effect} with the loss of a rack, having ${plural(replicas, 'replica')}${(minIsr ?? 1) > 1 ? ` and min.insync.replicas=${minIsr}` : ''}`;
  if (left >= 2) return { level: 'trouble', problem, remedy: setMinIsr(left) };

  const brokers = sum(rackSizes);
  let enough = Math.max(replicas + 1, Math.min(3, brokers));
  while (enough <= brokers && outsideFullestRack(enough, rackSizes) < (minIsr ?? 1)) enough++;
  const remedy = (topics: string[]) => {
    if (enough > brokers)
      return 'Add brokers in another rack, then raise the replication factor with "kferry replicas".';
    const rest = topics.length > MOST_LISTED ? ', and likewise for the others, which -o json lists' : '';
    return `kferry replicas ${patternFor(topics.slice(0, MOST_LISTED))} ${enough}${rest}`;
  };
  return { level: 'trouble', problem, remedy };
}
