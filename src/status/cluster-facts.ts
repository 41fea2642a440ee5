// A cluster in brief, for those who look again and again. The size of each answer does not grow with the partitions.

import { type Health, healthOf } from '../balance/health.ts';
import type { BrokerState } from '../balance/snapshot.ts';
import type { ClusterConfig } from '../config/config.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { listReassignments } from '../kafka/reassignments.ts';
import { KferryError } from '../model/errors.ts';
import { readIfAble } from '../moves/home.ts';
import { readSnapshot } from '../moves/read-snapshot.ts';
import { isUnfinished, readRun } from '../moves/run-format.ts';
import { clusterStatus, type ListedMove, type RunStatus } from '../moves/status.ts';
import type { StoredRule } from '../routes/route.ts';
import type { Connections } from './connections.ts';
import { READ_LIMIT_MS, storesIn } from './flows/target.ts';

const MOST_MOVES = 8;

export interface BrokerFacts {
  id: number;
  rack?: string;
  state: BrokerState;
  bytes: number;
  replicas: number;
  /** The partitions that it leads now. */
  leaders: number;
}

export interface LayoutFacts extends Pick<Health, 'totals'> {
  brokers: BrokerFacts[];
  /** `trouble` is what is wrong now. What the loss of a rack would do is only `advice` here. */
  findings: Pick<Health['findings'][0], 'level' | 'message' | 'remedy'>[];
  /** From its registry. */
  region?: string;
  rules: StoredRule[];
}

export interface MoveFacts {
  /** kferry's run, while it is unfinished. */
  run?: Pick<RunStatus, 'state' | 'moves' | 'bytes' | 'bytesPerSecond' | 'timeLeftMs' | 'owner' | 'throttle'> & {
    kind: string;
    stalls: string[];
  };
  /** These two count other tools' moves as well. */
  bytesLeft: number;
  partitionsLeft: number;
  /** The largest of those in flight. */
  largest: ListedMove[];
}

async function ask<T>(
  connections: Connections,
  config: ClusterConfig,
  read: (cluster: Cluster, signal: AbortSignal) => Promise<T>,
): Promise<T | KferryError> {
  const cluster = await connections.reach(config);
  if (cluster instanceof KferryError) return cluster;
  return connections.within(config.name, READ_LIMIT_MS, (signal) => read(cluster, signal));
}

export function readLayoutFacts(connections: Connections, config: ClusterConfig): Promise<LayoutFacts | KferryError> {
  return ask(connections, config, async (cluster, signal) => {
    const [snapshot, registry] = await Promise.all([
      readSnapshot(cluster, signal),
      // Whoever only moves partitions has no need of the right to read it.
      connections.within(config.name, READ_LIMIT_MS, (until) => storesIn(cluster).registry.read(until)),
    ]);
    const { totals, brokers, findings } = healthOf(snapshot);
    const led = Map.groupBy(snapshot.partitions, ({ leader }) => leader);
    return {
      totals,
      brokers: brokers.map(({ id, rack, state, bytes, replicas }) => {
        return { id, rack, state, bytes, replicas, leaders: led.get(id)?.length ?? 0 };
      }),
      findings: findings.map(({ level, message, remedy, topics }) => ({
        level: topics ? 'advice' : level,
        message,
        remedy,
      })),
      ...(registry instanceof KferryError ? { rules: [] } : { region: registry.region, rules: registry.rules() }),
    };
  });
}

export function readMoveFacts(connections: Connections, config: ClusterConfig): Promise<MoveFacts | KferryError> {
  return ask(connections, config, async (cluster, signal) => {
    const [{ entries }, listed] = await Promise.all([
      readIfAble(storesIn(cluster).moves, signal),
      listReassignments(cluster, { signal }),
    ]);
    // The whole status reads every topic's settings, which a cluster at rest is spared.
    const isRunning = isUnfinished(readRun(entries)?.header);
    if (!isRunning && listed.size === 0) return { bytesLeft: 0, partitionsLeft: 0, largest: [] };
    const status = await clusterStatus(cluster, { signal });
    const run = isRunning && status.run ? briefRun(status.run) : undefined;
    const { moves, otherMoves } = status;
    return {
      run,
      bytesLeft: otherMoves.reduce((sum, { bytesLeft = 0 }) => sum + bytesLeft, run?.bytes.left ?? 0),
      partitionsLeft: otherMoves.length + (run ? run.moves.inFlight + run.moves.pending : 0),
      largest: [...moves, ...otherMoves].sort((a, b) => (b.bytesLeft ?? 0) - (a.bytesLeft ?? 0)).slice(0, MOST_MOVES),
    };
  });
}

function briefRun(run: RunStatus): MoveFacts['run'] {
  const { state, moves, bytes, bytesPerSecond, timeLeftMs, owner, throttle, undoes, intent, stalls = [] } = run;
  const kind = undoes ? 'undo' : (intent?.kind ?? 'apply');
  const facts = { state, moves, bytes, bytesPerSecond, timeLeftMs, owner, throttle };
  return { ...facts, kind, stalls: stalls.map(({ text }) => text) };
}
