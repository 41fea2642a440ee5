/** What a plan, ours or another tool's, does to a cluster: the layout after it, each broker's load, and what is copied. */
import { sum } from '../model/arithmetic.ts';
import type { TopicPartition } from '../model/topics.ts';
import { type Copy, expectedDurationMs } from './duration.ts';
import { type Assignment, type Plan, sameOrder, sameSet } from './plan.ts';
import { ANY_DIR, type Broker, type Partition, type Snapshot, settledReplicas, withAllBrokers } from './snapshot.ts';

export interface Load {
  replicas: number;
  /** Partitions whose preferred leader the broker is. */
  leaders: number;
  bytes: number;
}

export interface Outcome {
  brokers: (Pick<Broker, 'id' | 'rack' | 'state'> & { before: Load; after: Load })[];
  hasSizes: boolean;
  /** Between brokers, and between the disks of one broker. */
  copies: { replicas: number; bytes: number };
  diskMoves: { replicas: number; bytes: number };
  droppedReplicas: number;
  reorderedPartitions: number;
  expectedMs: number;
}

function lookup<T extends TopicPartition>(entries: T[]): (key: TopicPartition) => T | undefined {
  const byTopic = new Map<string, Map<number, T>>();
  for (const entry of entries) byTopic.getOrInsertComputed(entry.topic, () => new Map()).set(entry.partition, entry);
  return ({ topic, partition }) => byTopic.get(topic)?.get(partition);
}

/** The replicas, leaders and dirs once the plan has run. The disks' used bytes are left as they were. */
export function afterPlan(snapshot: Snapshot, plan: Plan): Snapshot {
  const [changeOf, electionOf] = [lookup(plan.changes), lookup(plan.elections)];
  const settled = ({ topic, partition, replicas, dirs }: Assignment, old?: Partition): Partition => ({
    topic,
    partition,
    replicas,
    leader: replicas[0],
    bytes: old?.bytes,
    dirs: (dirs ?? old?.dirs) && replicas.map((id, i) => namedDir(dirs?.[i]) ?? dirOf(old, id) ?? ANY_DIR),
  });
  const partitions = snapshot.partitions.map((old) => {
    const change = changeOf(old);
    if (change) return settled(change, old);
    return electionOf(old) ? { ...old, leader: old.replicas[0] } : old;
  });
  return withAllBrokers(
    { ...snapshot, partitions: partitions.concat(plan.additions.map((added) => settled(added))) },
    'dead',
  );
}

const namedDir = (dir: string | undefined) => (dir === ANY_DIR ? undefined : dir);
const dirOf = (partition: Partition | undefined, id: number) =>
  namedDir(partition?.dirs?.[partition.replicas.indexOf(id)]);

/** By broker id. A move in flight counts where it is heading. */
export function loadsOf({ brokers, partitions }: Snapshot): Map<number, Load> {
  const loads = new Map(brokers.map(({ id }) => [id, { replicas: 0, leaders: 0, bytes: 0 }]));
  for (const partition of partitions) {
    settledReplicas(partition).forEach((id, position) => {
      const load = loads.get(id)!;
      load.replicas++;
      load.bytes += partition.bytes ?? 0;
      if (position === 0) load.leaders++;
    });
  }
  return loads;
}

export function outcomeOf(snapshot: Snapshot, plan: Plan, bytesPerSecond?: number): Outcome {
  const end = afterPlan(snapshot, plan);
  const [before, after] = [loadsOf({ ...snapshot, brokers: end.brokers }), loadsOf(end)];
  const changeOf = lookup(plan.changes);
  const copies: Copy[] = [];
  const diskMoves: Copy[] = [];
  let [droppedReplicas, reorderedPartitions] = [0, 0];
  for (const old of snapshot.partitions) {
    const change = changeOf(old);
    if (!change) continue;
    const [had, bytes] = [settledReplicas(old), old.bytes ?? 0];
    change.replicas.forEach((to, i) => {
      const dir = namedDir(change.dirs?.[i]);
      if (!had.includes(to)) copies.push({ from: old.leader ?? had[0]!, to, bytes });
      else if (dir && dir !== dirOf(old, to)) diskMoves.push({ from: to, to, bytes });
    });
    droppedReplicas += Math.max(0, had.length - change.replicas.length);
    if (sameSet(had, change.replicas) && !sameOrder(had, change.replicas)) reorderedPartitions++;
  }
  const totalOf = (list: Copy[]) => ({ replicas: list.length, bytes: sum(list.map(({ bytes }) => bytes)) });
  return {
    brokers: end.brokers.map(({ id, rack, state }) => ({
      id,
      rack,
      state,
      before: before.get(id)!,
      after: after.get(id)!,
    })),
    hasSizes: snapshot.partitions.some(({ bytes }) => bytes !== undefined),
    copies: totalOf(copies),
    diskMoves: totalOf(diskMoves),
    droppedReplicas,
    reorderedPartitions,
    expectedMs: expectedDurationMs(copies.concat(diskMoves), bytesPerSecond),
  };
}
