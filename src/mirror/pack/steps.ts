import type { Codec } from '../../model/records.ts';
import { type Batch, CorruptBatchError, isDense, MAGIC, offsetAfter, readBatch } from '../../records/batch.ts';
import { CommitFilter } from '../../records/committed.ts';
import { type OriginId, originOf } from '../../routes/origin.ts';
import type { PackRequest } from '../parcel.ts';
import { Blocked, Promised } from './ledger.ts';
import { NARROW, SMALL_BYTES } from './limits.ts';

/** What to do with one batch. */
export interface Step {
  batch: Batch;
  codec: Codec;
  origin: OriginId;
  /** What the link says of the origin. It holds for new offsets only. */
  route: 'forward' | 'drop' | 'unknown';
  /** `skip` has no committed record that is wanted, and `drop` has only records of a dropped origin. */
  action: 'skip' | 'drop' | 'pass' | 'open';
}

/** Decides from the headers alone. `blocked` is the batch that follows the steps, if it cannot be read. */
export function planSteps(request: PackRequest): { steps: Step[]; blocked?: Blocked } {
  const { records, from } = request;
  const committed = new CommitFilter(request.aborted);
  const promised = new Promised(request);
  const isNarrow = request.link.partitions < NARROW.partitions;
  const smallBytes = isNarrow ? { ...SMALL_BYTES, none: NARROW.smallBytes } : SMALL_BYTES;
  const steps: Step[] = [];
  let mergeable: Step | undefined;
  let batch: Batch | undefined;
  let end = 0;
  try {
    for (let at = 0; (batch = readBatch(records, at)); at += batch.sizeBytes, batch = undefined) {
      const isCommitted = committed.admits(batch);
      // When bytes are packed again, the batches that passed through before may since have been stamped to offset 0.
      if (steps.length === 0 && offsetAfter(batch) <= from) continue;
      if (batch.baseOffset < end) throw new CorruptBatchError('its offsets go backwards');
      end = offsetAfter(batch);
      checkUsable(batch, request);
      const step = stepFor(batch, isCommitted, request, promised);
      steps.push(step);
      if (step.action === 'skip' || step.action === 'drop') continue;

      const mayMerge = step.action === 'open' || batch.sizeBytes < smallBytes[step.codec];
      if (mayMerge && mergeable?.origin === step.origin && mix(mergeable.codec, step.codec)) {
        mergeable.action = step.action = 'open';
      }
      mergeable = mayMerge ? step : undefined;
    }
    return { steps };
  } catch (error) {
    return { steps, blocked: asBlocked(error, batch) };
  }
}

/** librdkafka leaves a batch uncompressed when that is smaller, so those merge with their compressed neighbours. */
export function mix(a: Codec, b: Codec): Codec | undefined {
  if (a === 'none') return b;
  return b === 'none' || a === b ? a : undefined;
}

/** Rethrows an error that says nothing about the source. */
export function asBlocked(error: unknown, batch: Batch | undefined): Blocked {
  if (error instanceof Blocked) return error;
  if (!(error instanceof CorruptBatchError)) throw error;
  return new Blocked('corrupt-batch', batch ? offsetAfter(batch) : 0, error.message);
}

function checkUsable(batch: Batch, { promised, from }: PackRequest): void {
  if (batch.magic < MAGIC) {
    throw new Blocked('old-format', offsetAfter(batch), `it has magic ${batch.magic}, a format from before Kafka 0.11`);
  }
  // An epoch of -1 says that the source did not tell us one.
  if (!promised || promised.leaderEpoch < 0 || batch.leaderEpoch <= promised.leaderEpoch) return;
  if (Math.max(batch.baseOffset, from) < promised.end) {
    const detail = `it was promised in leader epoch ${promised.leaderEpoch} and is now from epoch ${batch.leaderEpoch}`;
    throw new Blocked('source-truncated', promised.end, detail);
  }
}

function stepFor(batch: Batch, isCommitted: boolean, request: PackRequest, promised: Promised): Step {
  const { link } = request;
  const tagged = originOf(batch.idHigh, batch.idLow);
  const origin = tagged ?? link.ownOrigin;
  const known = tagged === undefined || link.forwards.has(origin) ? 'forward' : 'unknown';
  const route = link.drops.has(origin) ? 'drop' : known;
  const step: Step = { batch, codec: batch.codec, origin, route, action: 'open' };

  const start = Math.max(batch.baseOffset, request.from);
  const end = offsetAfter(batch);
  const span = promised.from(start);
  if (!isCommitted) {
    step.action = 'skip';
  } else if (span && span.offset < end) {
    step.origin = end <= promised.end ? span.origin : origin;
    if (span.offset <= start && span.offset + span.length >= end && canPass(batch, request)) step.action = 'pass';
  } else if (end <= promised.end) {
    step.action = 'skip';
  } else if (route === 'drop') {
    step.action = 'drop';
  } else if (route === 'forward' && start >= promised.end && canPass(batch, request)) {
    step.action = 'pass';
  }
  return step;
}

function canPass(batch: Batch, { from, link }: PackRequest): boolean {
  return (
    !link.transform &&
    (batch.codec !== 'none' || (link.compress ?? 'none') === 'none') &&
    batch.baseOffset >= from &&
    batch.sizeBytes <= link.maxBatchBytes &&
    isDense(batch) &&
    !batch.isLogAppendTime &&
    // Some producers leave the largest timestamp unset. It decides what the target remembers, so it must be found.
    batch.maxTimestampMs >= batch.baseTimestampMs
  );
}
