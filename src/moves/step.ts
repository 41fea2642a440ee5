// Decides each move's next step from what the cluster shows, so resuming after a crash needs no code of its own.
// The executor stores the new phase and then performs the effects, each of which is safe to repeat.

import { sameOrder, sameSet } from '../balance/plan.ts';
import { NO_LEADER, settledReplicas } from '../balance/snapshot.ts';
import type { PartitionMetadata } from '../kafka/metadata.ts';
import type { Reassignment } from '../kafka/reassignments.ts';
import { addedBy, isOver, type Phase, type Placement, placementsOf, type TrackedMove } from './move.ts';
import type { Trouble } from './trouble.ts';

/** Metadata trails the controller by some 30 ms, and by seconds on a broker that has paused. */
export const SETTLE_MS = 5000;
const GLANCE_MS = 150;

/** A replica on a broker's disks. */
export interface Stored {
  dir?: string;
  bytes: number;
  /** The copy that the broker is making on another disk. */
  future?: { dir: string; bytes: number };
}

export interface Seen {
  /** Undefined when the topic is gone or has another id. */
  partition: PartitionMetadata | undefined;
  listed: Reassignment | undefined;
  storedOn(broker: number): Stored | undefined;
  /** How long the broker has been down, or undefined while it runs. */
  downMs(broker: number): number | undefined;
  /** A destination with no room to start the move or, for one in flight, to go on. */
  fullBroker: number | undefined;
}

export interface Terms {
  nowMs: number;
  /** How long a move waits for a broker or an election before it is given up. */
  patienceMs: number;
  cancelling: boolean;
  /** No request of an earlier owner can land any more. */
  settled: boolean;
  /** Other moves are running, and may yet free disk space. */
  busy: boolean;
}

export type Effect =
  ({ kind: 'place' } & Placement) | { kind: 'reassign'; replicas: number[] } | { kind: 'cancel' } | { kind: 'elect' };

export interface Step {
  phase: Phase;
  effects?: Effect[];
  trouble?: Trouble;
  wait?: Trouble;
}

type Sight = Seen & Terms & { partition: PartitionMetadata };

const SETTLING: Trouble = { cause: 'settling' };

export function stepMove(move: TrackedMove, seen: Seen, terms: Terms): Step {
  const { partition, listed } = seen;
  if (isOver(move.phase)) return { phase: move.phase };
  if (!partition) return onceSettled(move, terms, { phase: 'halted', trouble: { cause: 'deleted' } });
  const sight = { ...seen, ...terms, partition };
  if (listed && !sameOrder(settledReplicas(listed), move.to)) return halt('overtaken');
  if (move.phase === 'reverting') return stepBack(move, sight);
  if (move.phase === 'arrived') return stepLead(move, sight);
  if (terms.cancelling) return { phase: 'reverting' };
  return listed ? stepListed(move, sight) : stepUnlisted(move, sight);
}

const halt = (cause: Trouble['cause']): Step => ({ phase: 'halted', trouble: { cause } });

function waitedMs({ wait }: TrackedMove, { nowMs }: Terms, { cause }: Trouble): number {
  return wait?.cause === cause ? nowMs - wait.sinceMs : 0;
}

/** What Metadata shows counts only once it has stood for a while. */
function onceSettled(move: TrackedMove, terms: Terms, step: Step, forMs = SETTLE_MS): Step {
  return waitedMs(move, terms, SETTLING) >= forMs ? step : { phase: move.phase, wait: SETTLING };
}

/** The old and new replicas together are what our own move showed, so that is far more likely a broker that trails. */
function yieldToOther(move: TrackedMove, sight: Sight): Step {
  const trailing = sameSet(sight.partition.replicas, [...move.from, ...addedBy(move)]);
  return onceSettled(move, sight, halt('overtaken'), trailing ? Math.max(SETTLE_MS, sight.patienceMs) : SETTLE_MS);
}

function isOverdue(move: TrackedMove, sight: Sight, trouble: Trouble): boolean {
  if (trouble.cause === 'replica-behind') return false;
  if (trouble.cause === 'disk-full' && sight.busy) return false;
  return Math.max(sight.downMs(trouble.broker ?? -1) ?? 0, waitedMs(move, sight, trouble)) >= sight.patienceMs;
}

function stepListed(move: TrackedMove, sight: Sight): Step {
  const { fullBroker } = sight;
  if (fullBroker !== undefined) return { phase: 'reverting', trouble: { cause: 'disk-full', broker: fullBroker } };
  return copyUnless(copyBlocker(move, sight) ?? completionBlocker(move, sight), move, sight);
}

function copyUnless(blocker: Trouble | undefined, move: TrackedMove, sight: Sight): Step {
  if (blocker && isOverdue(move, sight, blocker)) return { phase: 'reverting', trouble: blocker };
  return { phase: 'copying', wait: blocker, effects: blocker ? [] : placings(move, sight) };
}

function stepUnlisted(move: TrackedMove, sight: Sight): Step {
  const { replicas } = sight.partition;
  const unsent = move.phase !== 'copying';
  if (sameOrder(replicas, move.to) && !(unsent && hasDirsToFill(move, sight))) {
    // A cancelled rise in the replica count also shows the target for a moment, with the new replicas out of sync.
    const next = stepDirs(move, sight);
    return hasCaughtUp(move, sight) ? next : onceSettled(move, sight, next);
  }
  if (unsent && (sameOrder(replicas, move.from) || sameOrder(replicas, move.to))) return stepStart(move, sight);
  if (!unsent && sameSet(replicas, move.from)) return onceSettled(move, sight, halt('cancelled-by-other'));
  return yieldToOther(move, sight);
}

function stepStart(move: TrackedMove, sight: Sight): Step {
  const blocker = copyBlocker(move, sight) ?? startBlocker(move, sight);
  if (blocker && isOverdue(move, sight, blocker)) return { phase: 'halted', trouble: blocker };
  if (blocker) return { phase: 'pending', wait: blocker };
  if (sameOrder(sight.partition.replicas, move.to)) return { phase: 'copying', effects: placings(move, sight) };
  // The dir goes first, so that the new replica is created there and is not copied twice.
  return { phase: 'started', effects: [...placings(move, sight), { kind: 'reassign', replicas: move.to }] };
}

function stepDirs(move: TrackedMove, sight: Sight): Step {
  if (hasDirsToFill(move, sight)) return copyUnless(copyBlocker(move, sight), move, sight);
  return stepLead(move, sight);
}

/** Kafka elects only the first replica, so any other leader is put first, elected, and put back. */
function stepLead(move: TrackedMove, sight: Sight): Step {
  const { to, lead } = move;
  const { replicas, leader, isr } = sight.partition;
  const leadFirst = to.includes(lead) ? [lead, ...to.filter((id) => id !== lead)] : to;
  const inOrder = sameOrder(replicas, to);
  if (!inOrder && !sameOrder(replicas, leadFirst)) return yieldToOther(move, sight);

  const wait: Trouble = { cause: 'not-elected', broker: lead };
  const elected = lead === NO_LEADER || leader === lead;
  const able = isr.includes(lead) && sight.downMs(lead) === undefined;
  if (elected || isOverdue(move, sight, wait) || (sight.cancelling && !able)) {
    if (inOrder) return { phase: 'done', trouble: elected ? undefined : wait };
    return { phase: 'arrived', wait, effects: [{ kind: 'reassign', replicas: to }] };
  }
  const effect: Effect = replicas[0] === lead ? { kind: 'elect' } : { kind: 'reassign', replicas: leadFirst };
  return { phase: 'arrived', wait, effects: able ? [effect] : [] };
}

/** Never changes a move's target, which can leave it stuck: cancels, and then submits the earlier order. */
function stepBack(move: TrackedMove, sight: Sight): Step {
  const { replicas } = sight.partition;
  const stops = placementsOf(move).flatMap(({ broker }): Effect[] => {
    const { dir, future } = sight.storedOn(broker) ?? {};
    return dir && future ? [{ kind: 'place', broker, dir }] : [];
  });
  if (stops.length > 0) return { phase: 'reverting', effects: stops };
  if (sight.listed) {
    const safe = isSafeToCancel(sight.listed, sight.partition.isr, move.minIsr);
    return safe ? { phase: 'reverting', effects: [{ kind: 'cancel' }] } : halt('cannot-cancel');
  }
  if (sameOrder(replicas, move.from)) {
    return sight.settled ? onceSettled(move, sight, { phase: 'reverted' }, GLANCE_MS) : { phase: 'reverting' };
  }
  if (sameSet(replicas, move.from)) {
    const reorder: Step = { phase: 'reverting', effects: [{ kind: 'reassign', replicas: move.from }] };
    return onceSettled(move, sight, reorder, GLANCE_MS);
  }
  if (!sameOrder(replicas, move.to)) return yieldToOther(move, sight);
  return onceSettled(move, sight, { phase: 'arrived' }, hasCaughtUp(move, sight) ? GLANCE_MS : SETTLE_MS);
}

/** A cancel drops the new replicas, in sync or not. With no other in sync it would lose data, where it is allowed at all. */
export function isSafeToCancel({ adding }: Reassignment, isr: readonly number[], minIsr: number): boolean {
  return isr.filter((id) => !adding.includes(id)).length >= Math.max(1, Math.min(minIsr, isr.length));
}

function hasCaughtUp(move: TrackedMove, { partition }: Sight): boolean {
  return addedBy(move).every((id) => partition.isr.includes(id));
}

function hasDirsToFill(move: TrackedMove, sight: Sight): boolean {
  return placementsOf(move).some(({ broker, dir }) => sight.storedOn(broker)?.dir !== dir);
}

function placings(move: TrackedMove, sight: Sight): Effect[] {
  return placementsOf(move).flatMap(({ broker, dir }): Effect[] => {
    const stored = sight.storedOn(broker);
    const due = stored ? (stored.future?.dir ?? stored.dir) !== dir : move.phase !== 'copying';
    return due ? [{ kind: 'place', broker, dir }] : [];
  });
}

function copyBlocker(move: TrackedMove, sight: Sight): Trouble | undefined {
  const { leader, offline } = sight.partition;
  const added = addedBy(move);
  const destinations = [...added, ...placementsOf(move).map(({ broker }) => broker)];
  const broker = destinations.find((id) => sight.downMs(id) !== undefined || offline.includes(id));
  if (broker !== undefined) return { cause: 'destination-down', broker };
  return added.length > 0 && leader === NO_LEADER ? { cause: 'no-leader' } : undefined;
}

/** The controller checks neither of these. Kafka 3.3 will end a move with a single replica in sync. */
function startBlocker(move: TrackedMove, { partition: { isr }, fullBroker }: Sight): Trouble | undefined {
  const inSyncAfter = move.to.filter((id) => isr.includes(id) || !move.from.includes(id)).length;
  if (inSyncAfter < Math.min(move.minIsr, isr.length)) return { cause: 'min-isr' };
  return fullBroker === undefined ? undefined : { cause: 'disk-full', broker: fullBroker };
}

/** Some versions end a move only when the replicas that stay are in sync too. */
function completionBlocker(move: TrackedMove, sight: Sight): Trouble | undefined {
  const broker = move.to.find((id) => !sight.partition.isr.includes(id));
  if (broker === undefined || !hasCaughtUp(move, sight)) return undefined;
  const down = sight.downMs(broker) !== undefined || sight.partition.offline.includes(broker);
  return { cause: down ? 'replica-down' : 'replica-behind', broker };
}
