// Starts moves and leaves them running, as Kafka's script does.

import type { Assignment } from '../../balance/plan.ts';
import { settledReplicas } from '../../balance/snapshot.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import type { BrokerError } from '../../kafka/errors.ts';
import { alterLogDirs } from '../../kafka/log-dirs.ts';
import type { PartitionRefusals } from '../../kafka/partitions.ts';
import { alterReassignments, type NewReplicas, type Reassignment } from '../../kafka/reassignments.ts';
import { sleep } from '../../model/clock.ts';
import { present } from '../../model/errors.ts';
import { partitionName, type TopicPartition } from '../../model/topics.ts';
import { readMinIsr } from '../read-snapshot.ts';
import { isSafeToCancel } from '../step.ts';
import { type Layout, partitionIn, topicsOf } from './layout.ts';
import type { DirTarget } from './replica-dirs.ts';

const NOT_THERE_YET = ['REPLICA_NOT_AVAILABLE', 'NOT_LEADER_OR_FOLLOWER'];
const DIR_RETRY_MS = 25;

function alter(cluster: Cluster, changes: readonly NewReplicas[], signal?: AbortSignal): Promise<PartitionRefusals> {
  return cluster.retry(() => alterReassignments(cluster, changes, { signal }), signal);
}

/** A move that has ended meanwhile is no refusal. */
export async function cancelMoves(
  cluster: Cluster,
  moves: readonly TopicPartition[],
  signal?: AbortSignal,
): Promise<PartitionRefusals> {
  const cancels = moves.map(({ topic, partition }) => ({ topic, partition, replicas: null }));
  const refusals = await alter(cluster, cancels, signal);
  return new Map([...refusals].filter(([, { code }]) => code !== 'NO_REASSIGNMENT_IN_PROGRESS'));
}

/** The moves whose new replicas are what keeps their partitions in sync. */
export async function unsafeToCancel(
  cluster: Cluster,
  layout: Layout,
  moves: readonly Reassignment[],
  signal?: AbortSignal,
): Promise<Reassignment[]> {
  const minIsr = await readMinIsr(cluster, topicsOf(moves), signal);
  return moves.filter((move) => {
    const isr = partitionIn(layout, move)?.isr ?? [];
    return move.adding.some((id) => isr.includes(id)) && !isSafeToCancel(move, isr, minIsr.get(move.topic) ?? 1);
  });
}

/** The replicas that the partition has or, if it is moving, will have. */
export function headingOf(layout: Layout, partition: TopicPartition): number[] {
  const move = layout.moves.get(partitionName(partition));
  return move ? settledReplicas(move) : present(partitionIn(layout, partition)).replicas;
}

/** The controller takes or refuses each partition by itself, so when it refuses some, the rest are turned back. */
export async function startMoves(
  cluster: Cluster,
  layout: Layout,
  targets: readonly Assignment[],
  signal?: AbortSignal,
): Promise<PartitionRefusals> {
  // A new target that drops a replica which is still being added never ends, unless the old move is cancelled first.
  const turning = targets.flatMap((target) => {
    const move = layout.moves.get(partitionName(target));
    return move?.adding.some((id) => !target.replicas.includes(id)) ? move : [];
  });
  const unsafe = new Set(await unsafeToCancel(cluster, layout, turning, signal));
  const cancelled = new Set(turning.filter((move) => !unsafe.has(move)));
  signal?.throwIfAborted();
  await cancelMoves(cluster, [...cancelled]);
  const refusals = await alter(cluster, targets);
  if (refusals.size === 0) return refusals;

  const wasIdle = (target: Assignment) => !layout.moves.has(partitionName(target));
  const accepted = new Set(targets.filter((target) => !refusals.has(partitionName(target))));
  const retargeted = (target: Assignment) =>
    !wasIdle(target) && target.replicas.join() !== headingOf(layout, target).join();
  const changed = [...accepted].filter((target) => wasIdle(target) || retargeted(target));
  await cancelMoves(cluster, changed);
  const earlier = new Map([...changed, ...cancelled].map((each) => [partitionName(each), each]));
  const back = [...earlier.values()].map(({ topic, partition }) => ({
    topic,
    partition,
    replicas: headingOf(layout, { topic, partition }),
  }));
  await alter(cluster, back);
  return refusals;
}

export interface DirOutcome {
  started: DirTarget[];
  /** Their brokers do not have the replicas yet, and will create them in those dirs. */
  waiting: DirTarget[];
  refused: { target: DirTarget; error: BrokerError }[];
}

/** Asks again for replicas that their brokers do not have yet, until the time is up. */
export async function startDirMoves(
  cluster: Cluster,
  targets: readonly DirTarget[],
  { timeoutMs, signal }: { timeoutMs: number; signal?: AbortSignal },
): Promise<DirOutcome> {
  const { clock } = cluster.runtime;
  const deadlineMs = clock.nowMs() + timeoutMs;
  const errors = new Map<DirTarget, BrokerError | undefined>();
  const isWaiting = (target: DirTarget) => NOT_THERE_YET.includes(errors.get(target)?.code ?? '');
  const ask = async ([broker, some]: [number, DirTarget[]]) => {
    const refusals = await cluster.retry(() => alterLogDirs(cluster, broker, some, { signal }), signal);
    for (const target of some) errors.set(target, refusals.get(partitionName(target)));
  };
  for (let waiting = targets; ; await sleep(clock, DIR_RETRY_MS, signal)) {
    await Promise.all([...Map.groupBy(waiting, ({ broker }) => broker)].map(ask));
    waiting = waiting.filter(isWaiting);
    if (waiting.length === 0 || clock.nowMs() >= deadlineMs) break;
  }
  return {
    started: targets.filter((target) => !errors.get(target)),
    waiting: targets.filter(isWaiting),
    refused: targets.flatMap((target) => {
      const error = errors.get(target);
      return error && !isWaiting(target) ? { target, error } : [];
    }),
  };
}
