import { earlierReplicas, NO_LEADER, settledReplicas } from '../balance/snapshot.ts';
import { sameOrder } from '../balance/plan.ts';
import type { Cluster } from '../kafka/cluster.ts';
import type { Reassignment } from '../kafka/reassignments.ts';
import { KferryError } from '../model/errors.ts';
import { partitionName } from '../model/topics.ts';
import { homeOf, readIfAble, type StateOptions } from './home.ts';
import { findLeftovers, type Leftover } from './leftovers.ts';
import { addedBy, isInFlight, type Move } from './move.ts';
import { savedIn } from './overlay.ts';
import type { OwnerNote } from './own.ts';
import { type RunReport, reportOf } from './result.ts';
import { isUnfinished, type Run, readRun } from './run-format.ts';
import type { Presence } from './store.ts';
import { Watch } from './watch.ts';

const CONTROLLER_TIMEOUT_MS = 5000;

export interface RunStatus extends Omit<RunReport, 'state'>, Partial<OwnerNote> {
  /** `interrupted` means that its owner has died. A state file does not tell who runs it, and gives `unfinished`. */
  state: RunReport['state'] | 'paused' | 'interrupted' | 'unfinished';
  /** The process that runs it now. */
  owner?: string;
}

/** A move that the controller lists. */
export interface ListedMove extends Reassignment {
  bytesLeft?: number;
}

export interface ClusterStatus {
  clusterId: string;
  /** The current run, or else the last. */
  run?: RunStatus;
  /** The run's moves in flight. */
  moves: ListedMove[];
  otherMoves: ListedMove[];
  leftovers: Leftover[];
  /** What could not be read, as sentences. */
  problems: string[];
}

/** What is moving in a cluster, and why. It writes nothing, and tells what it can of a sick cluster. */
export async function clusterStatus(cluster: Cluster, options: StateOptions = {}): Promise<ClusterStatus> {
  const { signal } = options;
  const home = homeOf(cluster, options);
  const watch = new Watch(cluster);
  const [{ entries, unavailable }, unlisted] = await Promise.all([
    readIfAble(home, signal),
    watch
      .readMoves(signal, CONTROLLER_TIMEOUT_MS)
      .catch((error: unknown) => (error instanceof KferryError ? error : Promise.reject(error))),
  ]);
  const run = readRun(entries);
  const unfinished = isUnfinished(run?.header);
  const inFlight = unfinished ? (run?.moves.filter(({ phase }) => isInFlight(phase)) ?? []) : [];
  const targets = new Map(inFlight.map((move) => [partitionName(move), move.to]));
  const listed = [...watch.listed.values()];
  const isOurs = (move: Reassignment) => sameOrder(targets.get(partitionName(move)) ?? [], settledReplicas(move));
  const measured = [...inFlight, ...listed.filter((move) => !isOurs(move)).map(asMove)];

  const [presence, leftovers] = await Promise.all([
    unfinished ? home.owner(signal) : undefined,
    unlisted ? [] : findLeftovers(cluster, listed, signal),
    watch.readTopics(measured, signal).then(() => watch.readSizes(measured, signal)),
  ]);
  const inUse = unfinished ? savedIn(entries, 'run') : new Map();
  const withBytes = (move: Reassignment) => ({ ...move, bytesLeft: bytesLeftOf(asMove(move), watch) });
  return {
    clusterId: cluster.id,
    run: run && statusOf(run, watch, presence),
    moves: listed.filter(isOurs).map(withBytes),
    otherMoves: listed.filter((move) => !isOurs(move)).map(withBytes),
    leftovers: leftovers.filter(({ resource }) => !inUse.has(resource)),
    problems: [unavailable, unlisted].flatMap((error) => error?.message ?? []),
  };
}

function statusOf(run: Run, watch: Watch, presence: Presence | undefined): RunStatus {
  const report = reportOf(run, watch.copiedTo);
  if (!isUnfinished(run.header)) return report;
  if (presence?.state === 'alive')
    return { ...report, ...(presence.note as OwnerNote | undefined), owner: presence.label };
  return { ...report, state: presence ? (presence.state === 'left' ? 'paused' : 'interrupted') : 'unfinished' };
}

function asMove(listed: Reassignment): Move {
  const { topic, partition } = listed;
  const [from, to] = [earlierReplicas(listed), settledReplicas(listed)];
  return { topic, partition, from, to, leaderBefore: NO_LEADER, lead: NO_LEADER, minIsr: 1 };
}

function bytesLeftOf(move: Move, watch: Watch): number | undefined {
  const bytes = watch.storedOn(move, watch.leaderOf(move))?.bytes;
  if (bytes === undefined) return addedBy(move).length === 0 ? 0 : undefined;
  return addedBy(move).reduce((sum, id) => sum + Math.max(0, bytes - (watch.copiedTo(move, id) ?? 0)), 0);
}
