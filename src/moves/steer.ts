// Cancels or throttles a run from any machine, by taking over its claim. A live owner finds that out within a second.

import { brokersNamed } from '../balance/wording.ts';
import { newHolder } from '../journal/holder.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { hasCode, type KferryError } from '../model/errors.ts';
import { silentLog } from '../model/log.ts';
import { partitionName } from '../model/topics.ts';
import { homeOf, readIfAble, type StateOptions } from './home.ts';
import { isCopying, isInFlight } from './move.ts';
import { Overlay, savedIn } from './overlay.ts';
import { type FollowOptions, Owner } from './own.ts';
import type { Rate } from './rate.ts';
import type { RunResult } from './result.ts';
import { checkRunOptions, noRun, refuseIfUnfinished } from './run.ts';
import { headerEntry, isUnfinished, type Run, type RunHeader, readHeader, readRun } from './run-format.ts';
import { RunSettings } from './run-settings.ts';
import { memoryStore, type StateHome, type Store } from './store.ts';
import { toThrottled } from './throttles.ts';
import { Watch } from './watch.ts';

/** Where the state can be read but not written, works on a copy of it. */
function orInMemory(home: StateHome, { log, signal }: FollowOptions): StateHome {
  let copy: Store | undefined;
  return {
    read: async () => copy?.entries ?? home.read(signal),
    owner: () => home.owner(signal),
    open: async (options) =>
      copy ??
      home.open(options).catch(async (error: unknown) => {
        if (!hasCode(error, 'STATE_UNAVAILABLE')) throw error;
        log?.warn(`${error.message} Going on without recording it: do this again once the topic is back.`);
        return (copy = memoryStore(await home.read(signal)));
      }),
  };
}

function unfinishedRun(store: Store, verb: string): Run {
  const run = readRun(store.entries);
  if (run && isUnfinished(run.header)) return run;
  throw noRun(verb);
}

async function steerable(cluster: Cluster, options: FollowOptions, verb: string): Promise<StateHome> {
  const home = homeOf(cluster, options);
  if (!isUnfinished(readHeader(await home.read(options.signal)))) throw noRun(verb);
  return orInMemory(home, options);
}

/** The run that has not ended, if there is one and the state can be read. */
export async function currentRun(
  cluster: Cluster,
  options: StateOptions = {},
): Promise<{ run?: RunHeader; unavailable?: KferryError }> {
  const { entries, unavailable } = await readIfAble(homeOf(cluster, options), options.signal);
  const header = readHeader(entries);
  return { run: isUnfinished(header) ? header : undefined, unavailable };
}

/** Ends the current run. Moves in flight get their replicas and order back, and finished ones stay. */
export async function cancelRun(cluster: Cluster, options: FollowOptions = {}): Promise<RunResult> {
  return new Owner(cluster, await steerable(cluster, options, 'cancel'), options).follow({
    ifAlive: 'seize',
    async begin(store, cancelledBy) {
      const run = unfinishedRun(store, 'cancel');
      run.header = { ...run.header, state: 'cancelling', cancelledBy };
      await store.write(new Map([headerEntry(run.header)]));
      return run;
    },
  });
}

/** Changes the rate of the current run, paused or not. Returns the rate that it had. */
export async function throttleRun(cluster: Cluster, rate: Rate, options: FollowOptions = {}): Promise<Rate> {
  checkRunOptions({ throttle: rate });
  const { log = silentLog, signal } = options;
  const home = await steerable(cluster, options, 'throttle');
  const holder = newHolder(cluster.runtime.random);
  let earlier: Rate | undefined;
  for (;;) {
    const store = await home.open({ holder, ifAlive: 'seize', signal });
    try {
      const run = unfinishedRun(store, 'throttle');
      earlier ??= run.header.rate;
      await store.write(new Map([headerEntry({ ...run.header, rate })]));
      const watch = new Watch(cluster);
      await watch.readMoves(signal);
      const copying = run.moves.filter((move) => isInFlight(move.phase) && isCopying(move));
      await watch.readTopics(copying, signal);
      const moving = copying.filter(
        (move) => watch.listed.has(partitionName(move)) || move.phase === 'started' || move.toDirs,
      );
      const moves = moving.map((move) => toThrottled(move, watch.leaderOf(move)));
      const unreached = [...(await new RunSettings(cluster, store, log).throttle(moves, rate, signal))];
      if (unreached.length > 0) {
        log.warn(`The old throttle stays on ${brokersNamed(unreached)}, which cannot be reached. Repeat this later.`);
      }
      return earlier;
    } catch (error) {
      if (!hasCode(error, 'CLAIM_LOST')) throw error;
    } finally {
      await store.close();
    }
  }
}

/** Restores the settings that an ended run could not, because their broker was down. Returns the brokers that got them back. */
export async function restoreOwed(cluster: Cluster, options: StateOptions = {}): Promise<number[]> {
  const { signal } = options;
  const home = homeOf(cluster, options);
  const { entries } = await readIfAble(home, signal);
  const layers = ['run', 'cordon'] as const;
  const isOwed = (id: number) => layers.some((layer) => savedIn(entries, layer).has(id));
  const owed = cluster.brokers.map(({ id }) => id).filter(isOwed);
  if (owed.length === 0 || isUnfinished(readHeader(entries))) return [];
  const store = await home.open({ holder: newHolder(cluster.runtime.random), ifAlive: 'refuse', signal });
  try {
    refuseIfUnfinished(store.entries);
    for (const layer of layers) await new Overlay(cluster, store, layer).restore(signal);
    return owed;
  } finally {
    await store.close();
  }
}
