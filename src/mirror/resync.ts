import type { Cluster } from '../kafka/cluster.ts';
import { BrokerError, OFFSET_NOT_AVAILABLE } from '../kafka/errors.ts';
import { readLog } from '../kafka/fetch.ts';
import { type Leader, leaderName, throwIfDeposed } from '../kafka/leaders.ts';
import { epochEnd, offsetAt, producerStates } from '../kafka/offsets.ts';
import { sleep } from '../model/clock.ts';
import { sourceOffset, targetOffset } from '../model/offsets.ts';
import { batchesIn, offsetAfter } from '../records/batch.ts';
import { advanceSequence } from '../records/stamp.ts';
import { type OriginId, originOf } from '../routes/origin.ts';
import {
  type Cursor,
  confirm,
  confirmedEnd,
  firstUnconfirmed,
  landedThrough,
  pendingOffset,
  sequenceOf,
} from './cursor.ts';
import type { Stop } from './stop.ts';

const SCAN_BYTES = 2 ** 20;

/** One target partition, at its leader. Every request carries the leader's epoch, so all answers describe one log. */
export interface TargetLog {
  cluster: Cluster;
  leader: Leader;
  compacted: boolean;
  signal: AbortSignal;
}

/**
 * Learns from the target's log which pending records have landed, and confirms them in the cursor.
 * Returns a stop when the log contradicts the cursor. Nothing may be in flight.
 */
export async function resync(log: TargetLog, cursor: Cursor): Promise<Stop | undefined> {
  const { cluster, leader } = log;
  throwIfDeposed(cluster, leader, cursor.targetEpoch);
  // Producer state covers the unreplicated tail, so it is read before waiting for that tail.
  const [states, start] = await Promise.all([producerStates(cluster, leader), offsetAt(cluster, leader, 'start')]);
  const end = await replicatedEnd(log);
  const cutAt = await findCut(log, cursor, start, end);
  if (cutAt !== undefined) return truncatedAt(cursor, cutAt);

  const mayBeThinned = log.compacted || start > cursor.floor;
  let gap: Stop | undefined;
  for await (const batch of batchesFrom(log, Math.max(start, cursor.floor), cursor.pending.length > 0 ? end : 0)) {
    if (batch.idHigh !== cursor.idHigh || batch.producerEpoch < cursor.epoch) continue;
    const size = batch.lastOffsetDelta + 1;
    const landed = landedThrough(cursor, batch.idLow as OriginId, advanceSequence(batch.baseSequence, size));
    if (landed === undefined || batch.producerEpoch > cursor.epoch) return unaccounted(cursor);
    const unseen = Math.max(0, landed - size);
    if (unseen > 0 && !mayBeThinned) gap ??= missing(cursor, unseen);
    if (unseen > 0) confirm(cursor, unseen, cursor.floor);
    if (landed > 0) confirm(cursor, landed - unseen, targetOffset(offsetAfter(batch) - (landed - unseen)));
  }

  // Retention or compaction may have taken every trace of what landed, while the broker still knows.
  for (const state of states.filter(({ idHigh, epoch }) => idHigh === cursor.idHigh && epoch >= cursor.epoch)) {
    const landed = landedThrough(cursor, state.idLow as OriginId, advanceSequence(state.lastSequence, 1));
    if (landed === undefined || state.epoch > cursor.epoch) return unaccounted(cursor);
    if (landed > 0) confirm(cursor, landed, cursor.floor);
  }
  cursor.floor = targetOffset(end);
  cursor.targetEpoch = leader.leaderEpoch;
  return gap;
}

/** A write that timed out may be in the leader's log, where no Fetch shows it until it is replicated. */
async function replicatedEnd({ cluster, leader, signal }: TargetLog): Promise<number> {
  const logEnd = await epochEnd(cluster, { ...leader, epoch: leader.leaderEpoch });
  for (let waitMs = 2; waitMs < 2000 && logEnd >= 0; waitMs *= 2) {
    const end = await offsetAt(cluster, leader, 'end');
    if (end >= logEnd) return end;
    await sleep(cluster.runtime.clock, waitMs, signal);
  }
  const doing = `confirm what ${leaderName(leader)} on cluster ${cluster.name} holds`;
  throw new BrokerError(OFFSET_NOT_AVAILABLE, doing, 'its newest records are not replicated yet');
}

/** Where the log was cut, if that took confirmed records. A cut above them only lowers the floor. */
async function findCut(log: TargetLog, cursor: Cursor, start: number, end: number): Promise<number | undefined> {
  const { cluster, leader } = log;
  const sameEpoch = cursor.targetEpoch === leader.leaderEpoch || cursor.targetEpoch < 0;
  const ended = sameEpoch ? end : await epochEnd(cluster, { ...leader, epoch: cursor.targetEpoch });
  const cutAt = Math.min(end, Math.max(0, ended));
  const confirmed = confirmedEnd(cursor);
  // Produce names no epoch, so our records may be in a later one than we stored. The record itself decides.
  if (cutAt < confirmed && (end < confirmed || (start < confirmed && !(await holdsLastConfirmed(log, cursor)))))
    return cutAt;
  cursor.floor = targetOffset(Math.min(cursor.floor, Math.max(cutAt, confirmed)));
  return undefined;
}

async function holdsLastConfirmed(log: TargetLog, cursor: Cursor): Promise<boolean> {
  const last = cursor.runs.at(-1);
  if (!last?.length) return true;
  const end = confirmedEnd(cursor);
  for await (const batch of batchesFrom(log, end - 1, end, 1)) {
    if (batch.baseOffset >= end) break;
    const sequence = advanceSequence(batch.baseSequence, end - batch.baseOffset);
    const sameRecord = batch.producerEpoch < cursor.epoch || sequence === sequenceOf(cursor, last.origin);
    return batch.idHigh === cursor.idHigh && batch.idLow === last.origin && sameRecord;
  }
  return log.compacted;
}

/** Whether kferry has written any of these origins here, judged by the broker's producer state and both ends of the log. */
export async function holdsOrigins(log: TargetLog, origins: ReadonlySet<OriginId>): Promise<boolean> {
  const { cluster, leader } = log;
  const isOurs = ({ idHigh, idLow }: { idHigh: number; idLow: number }) =>
    origins.has(originOf(idHigh, idLow) ?? (NaN as OriginId));
  const [start, end] = await Promise.all([offsetAt(cluster, leader, 'start'), offsetAt(cluster, leader, 'end')]);
  if (end === 0) return false;
  if ((await producerStates(cluster, leader)).some(isOurs)) return true;
  for (const offset of start < end ? [start, end - 1] : []) {
    for await (const batch of batchesFrom(log, offset, offset + 1, SCAN_BYTES / 16)) if (isOurs(batch)) return true;
  }
  return false;
}

async function* batchesFrom({ cluster, leader, signal }: TargetLog, from: number, end: number, maxBytes = SCAN_BYTES) {
  for (let offset = from; offset < end; signal.throwIfAborted()) {
    const { records } = await readLog(cluster, { ...leader, offset, maxBytes });
    for (const batch of batchesIn(records)) {
      offset = offsetAfter(batch);
      yield batch;
    }
  }
}

export function truncatedAt(cursor: Cursor, cutAt: number): Stop {
  const end = firstUnconfirmed(cursor);
  return { reason: 'target-truncated', offset: end, end, cutAt, detail: '' };
}

/** Either a successor is at work, and storing this stop fails, or the journal has lost writes. */
export function unaccounted(cursor: Cursor): Stop {
  const offset = firstUnconfirmed(cursor);
  return { reason: 'cursor-lost', offset, end: offset, detail: '' };
}

function missing(cursor: Cursor, count: number): Stop {
  return {
    reason: 'target-gap',
    offset: firstUnconfirmed(cursor),
    end: sourceOffset(pendingOffset(cursor, count - 1) + 1),
    detail: '',
  };
}
