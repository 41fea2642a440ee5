// Takes a stored run to its end, under one claim.

import { emptiedBy } from '../balance/intent.ts';
import type { Snapshot } from '../balance/snapshot.ts';
import { sleep } from '../model/clock.ts';
import { KferryError } from '../model/errors.ts';
import { plural } from '../model/units.ts';
import { Executor, type Workplace } from './executor.ts';
import { findLeftovers } from './leftovers.ts';
import type { Move } from './move.ts';
import { readSnapshot } from './read-snapshot.ts';
import { mayPlanAgain, planAgain } from './replan.ts';
import { emptiedIn, type RunResult, resultOf } from './result.ts';
import { appendMoves, headerEntry, type Run } from './run-format.ts';

const BROKER_POLL_MS = 500;

export async function conduct(place: Workplace, run: Run): Promise<RunResult> {
  const { cluster, store, settings, watch, signal } = place;
  const { clock } = cluster.runtime;
  const snapshot = await runRounds(place, run);
  // A late request of an earlier owner must not set a throttle after it has been removed.
  if (store.unsettledMs() > 0) await sleep(clock, store.unsettledMs(), signal);
  await restore(place, run);
  await watch.readMoves(signal);
  const leftovers = await findLeftovers(cluster, watch.listed.values(), signal);

  const state = run.header.state === 'running' ? 'done' : 'cancelled';
  run.header = { ...run.header, state, endedAtMs: clock.wallMs() };
  await store.write(new Map([headerEntry(run.header)]));
  const emptied = snapshot && emptiedIn(snapshot, run.header.intent);
  return resultOf(run, { emptied, unrestored: settings.brokers, leftovers });
}

/** Returns the final layout, for a run that empties brokers. */
async function runRounds(place: Workplace, run: Run): Promise<Snapshot | undefined> {
  const { cluster, store, log, signal } = place;
  for (;;) {
    await new Executor(place, run).runMoves();
    const again = mayPlanAgain(run);
    const empties = run.header.state === 'running' && emptiedBy(run.header.intent).length > 0;
    if (!again && !empties) return undefined;
    const snapshot = await readSnapshot(cluster, signal);
    const moves = again ? furtherMoves(place, run, snapshot) : [];
    if (moves.length === 0) return snapshot;
    log.info(`Planned again: ${plural(moves.length, 'more partition')} to move.`);
    run.header = { ...run.header, rounds: run.header.rounds + 1 };
    await store.write(new Map(appendMoves(run, moves)));
  }
}

function furtherMoves({ log }: Workplace, run: Run, snapshot: Snapshot): Move[] {
  try {
    return planAgain(run, snapshot);
  } catch (error) {
    if (!(error instanceof KferryError)) throw error;
    log.warn(`The rest cannot be planned again. ${error.message} ${error.remedy}`);
    return [];
  }
}

/** Only a broker itself can change its settings, so one that is restarting is waited for. */
async function restore(
  { cluster, settings, watch, patienceMs, log, signal }: Workplace,
  { header }: Run,
): Promise<void> {
  const { clock } = cluster.runtime;
  const deadlineMs = clock.nowMs() + (header.state === 'running' ? patienceMs : 0);
  for (let told = false; ; told = true) {
    await watch.readTopics([], signal);
    await settings.restore(signal);
    const awaited = settings.brokers.filter(
      (id) => !header.absent.includes(id) && (watch.downMs(id) ?? 0) < patienceMs,
    );
    if (awaited.length === 0 || clock.nowMs() >= deadlineMs) return;
    if (!told) log.info(`Waiting for broker ${awaited.join(', ')} to come back, to remove the throttle there.`);
    await sleep(clock, BROKER_POLL_MS, signal);
  }
}
