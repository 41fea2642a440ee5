import { messageOf } from '../model/errors.ts';
import { sourceOffset } from '../model/offsets.ts';
import type { KafkaRecord } from '../model/records.ts';
import { type Batch, CorruptBatchError, offsetAfter } from '../records/batch.ts';
import { RecordCursor } from '../records/cursor.ts';
import type { OriginId } from '../routes/origin.ts';
import { grainOf } from './grain.ts';
import { Blocked, Ledger } from './pack/ledger.ts';
import { DECODING_BYTES, LONE_LZ4_BYTES, OVERRUN, RUN_BYTES, RUN_PLAIN_BYTES, WORK_BYTES } from './pack/limits.ts';
import { Parcels } from './pack/parcels.ts';
import { asBlocked, mix, planSteps, type Step } from './pack/steps.ts';
import type { Packed, PackRequest, Parcel } from './parcel.ts';

/** Turns what was fetched from a partition into batches for its target. It leaves the fetched bytes as they are. */
export function pack(request: PackRequest): Packed {
  const plan = planSteps(request);
  const { steps } = plan;
  const packer = new Packer(request, steps);
  const { ledger } = packer;
  let blocked: Blocked | undefined;
  let done = 0;
  try {
    while (done < steps.length && packer.perform(done)) done++;
    if (done === steps.length) blocked = plan.blocked;
  } catch (error) {
    blocked = asBlocked(error, steps[done]?.batch);
  }

  const next = sourceOffset(ledger.next);
  const packed: Packed = {
    parcels: packer.finish(),
    spans: ledger.spans,
    next,
    hasMore: !blocked && done < steps.length,
    leaderEpoch: steps.findLast(({ batch }) => batch.baseOffset < next)?.batch.leaderEpoch ?? -1,
    grain: done > 0 ? grainOf(steps[0]!.batch, steps[done - 1]!.batch, done, packer.workBytes) : undefined,
    droppedBytes: packer.droppedBytes,
  };
  if (blocked) {
    const end = sourceOffset(Math.max(blocked.end, next + 1));
    packed.obstacle = { reason: blocked.reason, offset: next, end, detail: blocked.message };
    if (blocked.reason === 'unknown-origin') packed.obstacle.origin = steps[done]?.origin;
  }
  return packed;
}

/** Performs the steps of one call, in order. */
class Packer {
  readonly ledger: Ledger;
  droppedBytes = 0;
  workBytes = 0;

  private readonly parcels: Parcels;
  private readonly request: PackRequest;
  private readonly steps: readonly Step[];
  /** The steps before `runEnd` that need opening are open in `run`, or, without one, must be opened singly. */
  private run: RecordCursor | undefined = undefined;
  private runEnd = 0;
  private opened: RecordCursor | undefined = undefined;

  constructor(request: PackRequest, steps: readonly Step[]) {
    this.request = request;
    this.steps = steps;
    this.ledger = new Ledger(request);
    this.parcels = new Parcels(request);
  }

  /** False when the call has done enough, and this step is left unfinished. */
  perform(index: number): boolean {
    const { ledger } = this;
    const step = this.steps[index]!;
    const { batch, action } = step;
    ledger.passOver(batch.baseOffset);
    if (action === 'pass' || action === 'open') {
      const isNew = ledger.next >= ledger.promised.end;
      if (this.workBytes >= WORK_BYTES || (isNew && ledger.spans.length >= this.request.maxSpans)) return false;
      if (isNew && step.route === 'unknown') throw unknownOrigin(step);
    }

    if (action === 'drop') this.droppedBytes += batch.sizeBytes;
    if (action === 'pass') {
      this.parcels.pass(batch, step.origin);
      ledger.take(batch.count, step.origin);
    }
    if (action === 'open' && !this.copyRecords(step, this.open(index))) return false;
    ledger.passOver(offsetAfter(batch));
    return true;
  }

  finish(): Parcel[] {
    this.opened?.close();
    return this.parcels.finish();
  }

  private open(index: number): RecordCursor {
    const { batch } = this.steps[index]!;
    if (index >= this.runEnd) this.openRun(index);
    const cursor = this.run ?? new RecordCursor([batch]);
    if (cursor !== this.opened) this.opened?.close();
    this.opened = cursor;
    cursor.enter(batch);
    return cursor;
  }

  /** Opens a batch together with those that follow it, since the cost of opening small ones is mostly per call. */
  private openRun(index: number): void {
    const { steps } = this;
    const { batch: first } = steps[index]!;
    const batches: [Batch, ...Batch[]] = [first];
    let { codec } = first;
    const isLone = codec === 'lz4' && first.sizeBytes >= LONE_LZ4_BYTES;
    for (this.runEnd = index + 1; !isLone && this.runEnd < steps.length; this.runEnd++) {
      const step = steps[this.runEnd]!;
      if (step.batch.at + step.batch.sizeBytes - first.at > RUN_BYTES) break;
      if (step.action !== 'open') continue;
      const mixed = mix(codec, step.codec);
      if (!mixed) break;
      codec = mixed;
      batches.push(step.batch);
    }
    try {
      this.run = batches.length > 1 ? new RecordCursor(batches, RUN_PLAIN_BYTES) : undefined;
    } catch (error) {
      // Opening them singly finds the one at fault.
      if (!(error instanceof CorruptBatchError)) throw error;
      this.run = undefined;
    }
  }

  private copyRecords(step: Step, cursor: RecordCursor): boolean {
    const { ledger, parcels } = this;
    const { link, maxSpans } = this.request;
    const maxWorkBytes = this.workBytes + OVERRUN.workBytes;
    parcels.endPart();
    while (cursor.next()) {
      const { offset } = cursor;
      if (offset < ledger.next) continue;
      ledger.passOver(offset);
      if (this.workBytes > maxWorkBytes || ledger.spans.length >= maxSpans + OVERRUN.spans) return false;
      this.workBytes += cursor.end - cursor.bodyAt;

      const origin = this.originAt(offset, step);
      const record = origin !== undefined && link.transform ? this.read(cursor) : undefined;
      const kept = record && this.transformed(record, offset);
      // A promised record goes even if the filter now drops it: the target may hold it already.
      if (origin === undefined || (record && !kept && offset >= ledger.promised.end)) {
        ledger.passOver(offset + 1);
        continue;
      }
      const changed = kept === record ? undefined : kept;
      if (link.targetCompacted && (changed ? changed.key === null : !cursor.hasKey())) {
        throw new Blocked('null-key', offset + 1, 'it has no key, and the target topic is compacted');
      }
      this.workBytes += parcels.add(cursor, changed, origin, step.codec);
      ledger.take(1, origin);
    }
    return true;
  }

  private read(cursor: RecordCursor): KafkaRecord {
    const record = cursor.read();
    this.workBytes += DECODING_BYTES * (1 + record.headers.length);
    return record;
  }

  private transformed(record: KafkaRecord, offset: number): KafkaRecord | undefined {
    try {
      return this.request.link.transform?.(record);
    } catch (error) {
      throw new Blocked('transform-refused', offset + 1, messageOf(error));
    }
  }

  /** Undefined for a record that is not wanted. */
  private originAt(offset: number, step: Step): OriginId | undefined {
    const { promised } = this.ledger;
    if (offset < promised.end) {
      const span = promised.from(offset);
      return span && span.offset <= offset ? span.origin : undefined;
    }
    if (step.route === 'unknown') throw unknownOrigin(step);
    return step.route === 'forward' ? step.origin : undefined;
  }
}

function unknownOrigin({ batch, origin }: Step): Blocked {
  const name = (origin >>> 0).toString(16).padStart(8, '0');
  const detail = `it was mirrored here from origin ${name}, which this route neither forwards nor drops`;
  return new Blocked('unknown-origin', offsetAfter(batch), detail);
}
