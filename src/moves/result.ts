import { emptiedBy, type Intent } from '../balance/intent.ts';
import { isRunning, type Snapshot } from '../balance/snapshot.ts';
import type { Leftover } from './leftovers.ts';
import { lastMoves, type Move } from './move.ts';
import { type Totals, totalsOf, troublesOf } from './progress.ts';
import type { Rate } from './rate.ts';
import type { Run, RunHeader } from './run-format.ts';
import type { TroubleReport } from './trouble.ts';

export interface RunReport
  extends Totals,
    Pick<RunHeader, 'id' | 'state' | 'startedBy' | 'startedAtMs' | 'endedAtMs' | 'cancelledBy' | 'intent' | 'undoes'> {
  throttle: Rate;
  /** The partitions that did not end as planned. */
  troubles: TroubleReport[];
}

/** A broker that a drain or a replacement was to empty. */
export interface EmptiedBroker {
  id: number;
  replicasLeft: number;
  running: boolean;
  /** Whether it is also a voter of the controller quorum. */
  controller: boolean;
}

export interface RunResult {
  /** Absent when there was nothing to do. */
  run?: RunReport;
  /** Whether the cluster is now as planned, topics deleted meanwhile apart. */
  complete: boolean;
  emptied: EmptiedBroker[];
  /** Brokers that are down and still hold a setting of the run. The next run, `resume` or `cancel` removes it. */
  unrestored: number[];
  leftovers: Leftover[];
}

export function reportOf(run: Run, copiedTo?: (move: Move, broker: number) => number | undefined): RunReport {
  const { id, state, startedBy, startedAtMs, endedAtMs, cancelledBy, intent, undoes, rate: throttle } = run.header;
  const latest = run.header.rounds > 0 ? [...lastMoves(run.moves).values()] : run.moves;
  const facts = { id, state, startedBy, startedAtMs, endedAtMs, cancelledBy, intent, undoes, throttle };
  return { ...facts, ...totalsOf(run, copiedTo), troubles: troublesOf(latest) };
}

export function emptiedIn(snapshot: Snapshot, intent: Intent | undefined): EmptiedBroker[] {
  return emptiedBy(intent).map((id) => ({
    id,
    replicasLeft: snapshot.partitions.filter(({ replicas }) => replicas.includes(id)).length,
    running: snapshot.brokers.some((broker) => broker.id === id && isRunning(broker)),
    controller: snapshot.controllers?.some((voter) => voter.id === id) ?? false,
  }));
}

export function resultOf(run: Run | undefined, rest: Partial<Omit<RunResult, 'run' | 'complete'>> = {}): RunResult {
  const { emptied = [], unrestored = [], leftovers = [] } = rest;
  const report = run && reportOf(run);
  const asPlanned =
    emptied.length > 0
      ? emptied.every(({ replicasLeft }) => replicasLeft === 0)
      : (report?.troubles ?? []).every(({ cause }) => cause === 'deleted');
  return { run: report, complete: asPlanned && (report?.state ?? 'done') === 'done', emptied, unrestored, leftovers };
}
