import { type Plan, sameOrder, sameSet } from '../balance/plan.ts';
import {
  ANY_DIR,
  NO_LEADER,
  type Partition,
  partitionsByTopic,
  type Snapshot,
  settledReplicas,
  topicIdsOf,
} from '../balance/snapshot.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { refusal } from '../model/errors.ts';
import { partitionName } from '../model/topics.ts';
import { firstFew } from '../model/units.ts';
import type { LedChange } from './check-plan.ts';
import { effectivePlan } from './effective-plan.ts';
import { homeOf, type StateOptions } from './home.ts';
import type { TrackedMove } from './move.ts';
import { readSnapshot } from './read-snapshot.ts';
import type { RunResult } from './result.ts';
import { applyPlan, noRun, type RunOptions } from './run.ts';
import { isUnfinished, type Run, readRun } from './run-format.ts';
import { cancelRun } from './steer.ts';

export type UndoPlan = Plan & { undoes: string };

/** Puts back the replicas, order, log dirs and leaders of what the run touched, unless it has been changed again since. */
function planUndo({ header, moves }: Run, snapshot: Snapshot): UndoPlan {
  const topics = partitionsByTopic(snapshot);
  const ids = topicIdsOf(snapshot);
  const changes: LedChange[] = [];
  const added: string[] = [];
  const changedSince: string[] = [];
  const touched = moves.filter(({ phase, topic, topicId }) => phase !== 'pending' && topicId === ids.get(topic));
  for (const [name, steps] of Map.groupBy(touched, partitionName)) {
    const [first] = steps;
    const now = first && topics.get(first.topic)?.[first.partition];
    if (!first || !now) continue;
    const current = settledReplicas(now);
    const asLeft = steps.some(({ to }) => sameOrder(to, current)) || sameSet(first.from, current);
    if (first.from.length === 0) added.push(name);
    else if (asLeft) changes.push(wayBack(first, now, snapshot));
    else changedSince.push(name);
  }
  const notes = [
    added.length > 0 && `Kafka cannot remove partitions, so ${firstFew(added)} will stay.`,
    changedSince.length > 0 && `Left alone, since something else has moved them: ${firstFew(changedSince)}.`,
  ].filter((note) => note !== false);
  return { clusterId: snapshot.clusterId, undoes: header.id, changes, additions: [], elections: [], notes };
}

function wayBack(move: TrackedMove, now: Partition, { brokers }: Snapshot): LedChange {
  const { topic, partition, topicId, from, fromDirs, leaderBefore } = move;
  const isOpen = (dir: string, at: number) =>
    brokers.find(({ id }) => id === from[at])?.dirs?.some(({ path, state }) => path === dir && !state);
  const dirs = fromDirs?.map((dir, at) => (isOpen(dir, at) ? dir : ANY_DIR));
  const leader = leaderBefore === NO_LEADER ? undefined : leaderBefore;
  return { topic, partition, topicId, replicas: from, dirs, before: settledReplicas(now), leader };
}

export interface UndoPreview {
  /** The layout once the run's moves in flight are counted as finished. */
  snapshot: Snapshot;
  plan: UndoPlan;
  /** Whether the run must be cancelled first. */
  unfinished: boolean;
}

/** What `undoRun` would do. It throws the same refusals. */
export async function previewUndo(cluster: Cluster, options: StateOptions = {}): Promise<UndoPreview> {
  const run = readRun(await homeOf(cluster, options).read(options.signal));
  if (!run) throw noRun('undo');
  const unfinished = isUnfinished(run.header);
  const now = await readSnapshot(cluster, options.signal);
  const snapshot = unfinished ? { ...now, partitions: now.partitions.map(asIfArrived) } : now;
  const plan = planUndo(run, snapshot);
  return { snapshot, plan: { ...effectivePlan(plan, snapshot), undoes: plan.undoes }, unfinished };
}

/** Kafka lists the leaving replicas last, so the dirs of the others keep their places. */
function asIfArrived(partition: Partition): Partition {
  const replicas = settledReplicas(partition);
  return {
    ...partition,
    replicas,
    dirs: partition.dirs?.slice(0, replicas.length),
    adding: undefined,
    removing: undefined,
  };
}

export interface UndoOptions extends RunOptions {
  /** The run whose undo was approved. If it is no longer the last, the undo is refused. */
  runId?: string;
}

/** Undoes the last run, cancelling it first if it has not ended. The undo is a run too, so undoing that redoes the first. */
export async function undoRun(cluster: Cluster, options: UndoOptions = {}): Promise<RunResult> {
  const preview = await previewUndo(cluster, options);
  if (options.runId !== undefined && options.runId !== preview.plan.undoes) {
    throw refusal({
      code: 'RUN_REPLACED',
      message: 'Another run has started since this undo was shown. Nothing was changed.',
      remedy: '"kferry status" shows that run, which is the one that "kferry undo" would now put back.',
    });
  }
  if (preview.unfinished) await cancelRun(cluster, options);
  return applyPlan(cluster, preview.unfinished ? (await previewUndo(cluster, options)).plan : preview.plan, options);
}
