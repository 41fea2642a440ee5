// Starts and resumes runs.

import { DEFAULT_THROTTLE } from '../balance/duration.ts';
import type { Plan } from '../balance/plan.ts';
import { isRunning, type Snapshot } from '../balance/snapshot.ts';
import { uniqueId } from '../journal/format.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { hasCode, type KferryError, refusal, usageError } from '../model/errors.ts';
import { checkPlan } from './check-plan.ts';
import { effectivePlan } from './effective-plan.ts';
import { homeOf } from './home.ts';
import { type FollowOptions, Owner } from './own.ts';
import { placeStateTopic, staysThin } from './place-state.ts';
import type { Rate } from './rate.ts';
import { readSnapshot } from './read-snapshot.ts';
import { emptiedIn, type RunResult, resultOf } from './result.ts';
import { appendMoves, headerEntry, isUnfinished, type Run, readHeader, readRun, staleEntries } from './run-format.ts';
import { MOVES_TOPIC } from './state-topic.ts';
import type { Entries } from './store.ts';
import { storedResult } from './stored-result.ts';

const THIN_STATE = `${MOVES_TOPIC}, which holds the state of this run, is on a single broker. A "kferry balance" of all topics gives it more replicas.`;

export interface RunOptions extends FollowOptions {
  /** The default is `DEFAULT_THROTTLE` for a new run, and its own for one that is resumed. */
  throttle?: Rate;
  /** The most moves at a time to or from one broker. */
  maxMoves?: number;
}

export function checkRunOptions({ throttle = 'off', maxMoves = 1, patienceMs = 1 }: RunOptions): void {
  const isWhole = (value: number) => Number.isSafeInteger(value) && value > 0;
  if ((throttle === 'off' || isWhole(throttle)) && isWhole(maxMoves) && patienceMs > 0) return;
  throw usageError({
    code: 'BAD_RUN_OPTION',
    message: 'The throttle, the number of moves or the patience is out of range.',
    remedy: 'Give whole numbers above zero, or "off" for the throttle.',
  });
}

/** One run owns a cluster at a time, paused or not. */
export function refuseIfUnfinished(entries: Entries): void {
  const header = readHeader(entries);
  if (!header || !isUnfinished(header)) return;
  throw refusal({
    code: 'RUN_UNFINISHED',
    message: `The run that ${header.startedBy} started at ${new Date(header.startedAtMs).toISOString()} has not ended. Nothing was changed.`,
    remedy: '"kferry status" shows it. Wait for it, or run "kferry resume" or "kferry cancel".',
  });
}

/** The plan as it would run now, and the layout that it was held against. It throws what `applyPlan` would refuse. */
export async function previewPlan(
  cluster: Cluster,
  plan: Plan,
  signal?: AbortSignal,
): Promise<{ snapshot: Snapshot; plan: Plan }> {
  const snapshot = await readSnapshot(cluster, signal);
  return { snapshot, plan: effectivePlan(plan, snapshot) };
}

/** Checks the whole plan, then runs it until its replicas are in place and its leaders elected. */
export async function applyPlan(
  cluster: Cluster,
  plan: Plan & { undoes?: string },
  options: RunOptions = {},
): Promise<RunResult> {
  checkRunOptions(options);
  const { throttle: rate = DEFAULT_THROTTLE, maxMoves, log, signal } = options;
  const { clock, random } = cluster.runtime;
  const home = homeOf(cluster, options);
  refuseIfUnfinished(await home.read(signal));
  const snapshot = await readSnapshot(cluster, signal);
  const { moves, warnings } = checkPlan(plan, snapshot);
  for (const warning of warnings) if (!plan.notes?.includes(warning)) log?.warn(warning);
  if (moves.length === 0) return resultOf(undefined, { emptied: emptiedIn(snapshot, plan.intent) });
  if (options.stateFile === undefined && staysThin(snapshot, plan)) log?.warn(THIN_STATE);

  return new Owner(cluster, home, options).follow({
    ifAlive: 'refuse',
    replicas: placeStateTopic(snapshot, plan),
    async begin(store, startedBy) {
      refuseIfUnfinished(store.entries);
      const absent = snapshot.brokers.filter((broker) => !isRunning(broker)).map(({ id }) => id);
      const start = { id: uniqueId(random), startedBy, startedAtMs: clock.wallMs(), rounds: 0, moveCount: 0 };
      const { intent, undoes } = plan;
      const run: Run = { header: { ...start, state: 'running', intent, undoes, rate, maxMoves, absent }, moves: [] };
      await store.write(new Map([...appendMoves(run, moves), ...staleEntries(store.entries, run.header)]));
      return run;
    },
  });
}

export function noRun(verb: string): KferryError {
  return refusal({
    code: 'NO_RUN',
    message: `There is no run to ${verb}.`,
    remedy: '"kferry status" shows the last one. A run that was given --state-file needs that flag again.',
  });
}

/** Goes on with a paused or interrupted run. It waits out the lease of an owner that has died, and refuses a live one. */
export async function resumeRun(cluster: Cluster, options: RunOptions = {}): Promise<RunResult> {
  checkRunOptions(options);
  const home = homeOf(cluster, options);
  const entries = await home.read(options.signal);
  // Its owner may have been killed just after the end, and whoever resumes cannot know.
  if (readHeader(entries)?.state === 'done') return storedResult(cluster, entries, options.signal);
  if (!isUnfinished(readHeader(entries))) throw noRun('resume');
  const following = new Owner(cluster, home, options).follow({
    ifAlive: 'refuse',
    async begin(store, label) {
      const run = readRun(store.entries);
      if (!run || !isUnfinished(run.header)) throw noRun('resume');
      const { throttle: rate = run.header.rate, maxMoves = run.header.maxMoves } = options;
      const cancelledBy = run.header.state === 'cancelling' ? label : undefined;
      run.header = { ...run.header, rate, maxMoves, cancelledBy };
      await store.write(new Map([headerEntry(run.header)]));
      return run;
    },
  });
  return following.catch(async (error: unknown) => {
    if (!hasCode(error, 'JOURNAL_BUSY')) throw error;
    throw refusal({
      code: 'RUN_ALIVE',
      message: `The run is not paused: ${(await home.owner(options.signal))?.label} is running it.`,
      remedy: 'Follow it with "kferry status", or stop that process first.',
    });
  });
}
