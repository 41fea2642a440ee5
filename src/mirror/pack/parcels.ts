import type { Codec, KafkaRecord } from '../../model/records.ts';
import { formatBytes } from '../../model/units.ts';
import { type Batch, HEADER_BYTES } from '../../records/batch.ts';
import { BatchBuilder, bodyBytes, MAX_PREFIX_BYTES } from '../../records/builder.ts';
import { surelyFits } from '../../records/compression.ts';
import type { RecordCursor } from '../../records/cursor.ts';
import type { OriginId } from '../../routes/origin.ts';
import type { PackRequest, Parcel } from '../parcel.ts';
import { Blocked } from './ledger.ts';
import { MERGED_BYTES } from './limits.ts';
import { mix } from './steps.ts';

/** Shared by all calls, which are synchronous, so that its buffer is allocated once. */
const builder = new BatchBuilder();

/** Turns batches and single records, in order, into parcels that the target will take. */
export class Parcels {
  private readonly done: Parcel[] = [];
  private readonly link: PackRequest['link'];
  private readonly allocate: PackRequest['allocate'];
  private readonly safeBytes: number;

  /** Of the parcel being built. */
  private origin: OriginId;
  private codec: Codec = 'none';
  /** The least of the largest timestamps of its finished parts, and the largest of the present part. */
  private leastMs = Infinity;
  private partMs = -Infinity;

  constructor({ link, allocate }: PackRequest) {
    this.allocate = allocate;
    this.link = link;
    this.origin = link.ownOrigin;
    this.safeBytes = surelyFits(link.maxBatchBytes - HEADER_BYTES);
    builder.clear();
  }

  pass({ bytes, at, sizeBytes, count, maxTimestampMs }: Batch, origin: OriginId): void {
    this.seal();
    this.done.push({ bytes: bytes.subarray(at, at + sizeBytes), count, origin, timestampMs: maxTimestampMs });
  }

  /** Adds the cursor's record, or `changed` in its place, and returns its size. */
  add(cursor: RecordCursor, changed: KafkaRecord | undefined, origin: OriginId, codec: Codec): number {
    const size = MAX_PREFIX_BYTES + (changed ? bodyBytes(changed) : cursor.end - cursor.bodyAt);
    const isFull = builder.sizeBytes + size > Math.min(MERGED_BYTES, this.safeBytes);
    if (isFull || origin !== this.origin || !mix(this.codec, codec)) this.seal();
    this.origin = origin;
    if (codec !== 'none') this.codec = codec;

    const timestampMs = changed ? changed.timestampMs : cursor.timestampMs;
    if (changed) builder.add(changed, cursor.wideTimestamp);
    else builder.copy(cursor);
    if (timestampMs > this.partMs) this.partMs = timestampMs;

    // Only compressing tells whether such a record fits, and that must be known before its offset is taken.
    if (size > this.safeBytes) this.seal(cursor.offset);
    return size;
  }

  /** The records that follow come from another source batch. */
  endPart(): void {
    if (this.partMs > -Infinity) this.leastMs = Math.min(this.leastMs, this.partMs);
    this.partMs = -Infinity;
  }

  finish(): Parcel[] {
    this.seal();
    return this.done;
  }

  private seal(loneOffset = 0): void {
    const { count } = builder;
    if (count === 0) return;
    const { maxBatchBytes, compress = 'none' } = this.link;
    const codec = this.codec === 'none' ? compress : this.codec;
    let bytes = builder.build(codec, 'fast', this.allocate);
    if (bytes.length > maxBatchBytes) {
      bytes = HEADER_BYTES + builder.sizeBytes <= maxBatchBytes ? builder.build('none') : builder.build(codec, 'tight');
    }
    builder.clear();
    if (bytes.length > maxBatchBytes) {
      const detail = `it is ${formatBytes(bytes.length)} and the target takes ${formatBytes(maxBatchBytes)}`;
      throw new Blocked('oversized-record', loneOffset + 1, detail);
    }
    this.endPart();
    this.done.push({ bytes, count, origin: this.origin, timestampMs: this.leastMs });
    this.codec = 'none';
    this.leastMs = Infinity;
  }
}
