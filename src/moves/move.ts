import type { Copy } from '../balance/duration.ts';
import { ANY_DIR } from '../balance/snapshot.ts';
import { partitionName, type TopicPartition } from '../model/topics.ts';
import type { Trouble } from './trouble.ts';

/** One partition's way from its replicas to its target, with all that is needed to put it back. */
export interface Move extends TopicPartition {
  topicId?: string;
  /** Empty for a partition that is to be created. */
  from: number[];
  to: number[];
  /** The log dir of each of `from` and `to`, where a broker has several. */
  fromDirs?: string[];
  toDirs?: string[];
  leaderBefore: number;
  /** Who must lead at the end, or `NO_LEADER` when it does not matter. */
  lead: number;
  minIsr: number;
  /** The size of one replica when the run began. */
  bytes?: number;
}

/**
 * - `pending`: Kafka has not heard of it.
 * - `started`: about to be submitted. After a crash it may or may not have been.
 * - `copying`: Kafka took it.
 * - `arrived`: the replicas are in place, and the leader is still to be elected.
 * - `reverting`: about to be cancelled and given its earlier order.
 * - `done`, `reverted`, `halted`: over. A halted move was left as it was found.
 */
export type Phase = 'pending' | 'started' | 'copying' | 'arrived' | 'reverting' | 'done' | 'reverted' | 'halted';

export interface TrackedMove extends Move {
  /** Its place in the run. */
  index: number;
  phase: Phase;
  /** Why it did not go as planned. */
  trouble?: Trouble;
  /** What it is waiting for. This is not stored, so a new owner starts each wait afresh. */
  wait?: Trouble & { sinceMs: number };
}

export function isOver(phase: Phase): boolean {
  return phase === 'done' || phase === 'reverted' || phase === 'halted';
}

export function isInFlight(phase: Phase): boolean {
  return phase !== 'pending' && !isOver(phase);
}

/** Whether a move takes a slot and a throttle: its new replicas may still be copying. */
export function isCopying(move: TrackedMove): boolean {
  const caughtUp = move.wait?.cause === 'replica-down' || move.wait?.cause === 'replica-behind';
  return move.phase !== 'arrived' && !isOver(move.phase) && !caughtUp;
}

/** A partition can be moved more than once in a run, and only its last move tells how it stands. */
export function lastMoves(moves: readonly TrackedMove[]): Map<string, TrackedMove> {
  return new Map(moves.map((move) => [partitionName(move), move]));
}

export function addedBy({ from, to }: Pick<Move, 'from' | 'to'>): number[] {
  return to.filter((id) => !from.includes(id));
}

export interface Placement {
  broker: number;
  dir: string;
}

/** The log dirs that the move names and that do not hold the replica already. */
export function placementsOf({ from, to, fromDirs, toDirs }: Move): Placement[] {
  return (toDirs ?? []).flatMap((dir, at) => {
    const broker = to[at] ?? -1;
    return dir === ANY_DIR || dir === fromDirs?.[from.indexOf(broker)] ? [] : [{ broker, dir }];
  });
}

/** The brokers that copy the partition from one of their disks to another. */
export function shiftingBrokers(move: Move): number[] {
  return placementsOf(move).flatMap(({ broker }) => (move.from.includes(broker) ? [broker] : []));
}

/** Every replica that the move copies. New ones fetch from the leader. */
export function copiesOf(move: Move, leader = move.leaderBefore): Copy[] {
  if (move.from.length === 0) return [];
  const bytes = move.bytes ?? 0;
  const copies = addedBy(move).map((to) => ({ from: leader, to, bytes }));
  return move.toDirs ? [...copies, ...shiftingBrokers(move).map((to) => ({ from: to, to, bytes }))] : copies;
}
