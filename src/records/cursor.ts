import type { KafkaRecord, RecordHeader } from '../model/records.ts';
import { formatCount } from '../model/units.ts';
import { AT, type Batch, CorruptBatchError, HEADER_BYTES, isDense, MAGIC, offsetAfter } from './batch.ts';
import { decompress, MAX_PLAIN_BYTES } from './compression.ts';
import { checkCrcs } from './crc.ts';
import { free } from './payload.ts';

/** Up to here a double holds a timestamp, and twice the difference of two, exactly. It is the year 37,000. */
export const MAX_NARROW_MS = 2 ** 50;

/** A header of two bytes decodes to two hundred, so the limit on decompressed size does not bound them. */
const MAX_HEADERS = 100_000;

const malformed = () => new CorruptBatchError('its records are malformed');

/** Walks the records of opened batches without allocating. Its fields describe the record that it stands on. */
export class RecordCursor {
  offset = 0;
  timestampMs = 0;
  /** The exact timestamp, where it is too large for `timestampMs`, as when a producer wrote nanoseconds. */
  wideTimestamp: bigint | undefined = undefined;
  /** The key, value and headers lie in `bytes` from `bodyAt` to `end`. */
  bytes: Buffer;
  bodyAt = 0;
  end = 0;

  /** The records of all the compressed batches, and how far they have been read. */
  private readonly plain: Buffer;
  private plainAt = 0;

  private batch: Batch;
  private baseTimestampMs = 0;
  private left = 0;
  private at = 0;
  private limit = 0;

  /**
   * Checks and decompresses batches that lie in order in one buffer and share a codec, apart from
   * uncompressed ones. Each must then be entered in turn.
   */
  constructor(batches: readonly [Batch, ...Batch[]], limitBytes = MAX_PLAIN_BYTES) {
    this.batch = batches[0];
    this.bytes = this.plain = this.batch.bytes;
    if (this.batch.magic !== MAGIC) throw new CorruptBatchError(`its format, magic ${this.batch.magic}, is too old`);
    checkCrcs(batches);

    const compressed = batches.filter((batch) => batch.codec !== 'none');
    const codec = compressed[0]?.codec ?? 'none';
    if (codec === 'none') return;
    const payloads = compressed.map(({ at, sizeBytes }) => ({ at: at + HEADER_BYTES, end: at + sizeBytes }));
    this.bytes = this.plain = decompress(codec, this.bytes, payloads, limitBytes);
    this.limit = this.plain.length;
    for (const { count } of compressed) for (let i = 0; i < count; i++) this.at = this.endOf(this.varint());
    if (this.at !== this.limit) throw malformed();
  }

  enter(batch: Batch): void {
    if (batch.count < 0) throw malformed();
    const isPlain = batch.codec === 'none';
    this.batch = batch;
    this.bytes = isPlain ? batch.bytes : this.plain;
    this.end = isPlain ? batch.at + HEADER_BYTES : this.plainAt;
    this.limit = isPlain ? batch.at + batch.sizeBytes : this.plain.length;
    this.baseTimestampMs = batch.isLogAppendTime ? batch.maxTimestampMs : batch.baseTimestampMs;
    this.left = batch.count;
    this.offset = batch.baseOffset - 1;
  }

  /** Steps to the next record of the batch, if it has one. */
  next(): boolean {
    const { batch } = this;
    this.at = this.end;
    if (this.left-- === 0) {
      if (batch.codec !== 'none') this.plainAt = this.end;
      else if (this.end !== this.limit) throw malformed();
      return false;
    }
    this.end = this.endOf(this.varint());
    const deltaAt = ++this.at;
    const deltaMs = this.varint();
    this.timestampMs = batch.isLogAppendTime ? this.baseTimestampMs : this.baseTimestampMs + deltaMs;
    this.wideTimestamp = undefined;
    if (Math.abs(this.baseTimestampMs) + Math.abs(deltaMs) > MAX_NARROW_MS) this.readWideTimestamp(deltaAt);

    // Brokers store wrong offset deltas in uncompressed batches. A full batch needs none: counting is exact.
    const stated = batch.baseOffset + this.varint();
    const offset = isDense(batch) ? this.offset + 1 : stated;
    if (offset <= this.offset || offset >= offsetAfter(batch) || this.at >= this.end) throw malformed();
    this.offset = offset;
    this.bodyAt = this.at;
    return true;
  }

  /** Empties the records that were read from compressed batches. */
  close(): void {
    if (this.plain !== this.batch.bytes) free(this.plain);
  }

  hasKey(): boolean {
    this.at = this.bodyAt;
    return this.varint() >= 0;
  }

  /** Its key, value and headers are views of `bytes`. */
  read(): KafkaRecord {
    this.at = this.bodyAt;
    const key = this.field();
    const value = this.field();
    const headers: RecordHeader[] = [];
    const count = this.varint();
    if (count > MAX_HEADERS) throw new CorruptBatchError(`a record in it has over ${formatCount(MAX_HEADERS)} headers`);
    while (headers.length < count) {
      const name = this.field();
      if (name === null) throw malformed();
      headers.push({ key: name, value: this.field() });
    }
    if (count < 0 || this.at !== this.end) throw malformed();
    return { timestampMs: this.timestampMs, key, value, headers };
  }

  private field(): Buffer | null {
    const length = this.varint();
    if (this.at + Math.max(length, 0) > this.end) throw malformed();
    return length < 0 ? null : this.bytes.subarray(this.at, (this.at += length));
  }

  private endOf(length: number): number {
    if (length <= 0 || this.at + length > this.limit) throw malformed();
    return this.at + length;
  }

  /** Zigzag, of up to ten bytes. It is exact up to 2^52. */
  private varint(): number {
    const { bytes, limit } = this;
    let { at } = this;
    let low = 0;
    for (let bits = 0; bits < 28 && at < limit; bits += 7) {
      const byte = bytes[at++]!;
      low |= (byte & 0x7f) << bits;
      if (byte > 0x7f) continue;
      this.at = at;
      return (low >>> 1) ^ -(low & 1);
    }
    let half = low >>> 1;
    for (let scale = 2 ** 27; scale < 2 ** 63 && at < limit; scale *= 128) {
      const byte = bytes[at++]!;
      half += (byte & 0x7f) * scale;
      if (byte > 0x7f) continue;
      this.at = at;
      return low & 1 ? -half - 1 : half;
    }
    throw malformed();
  }

  private readWideTimestamp(deltaAt: number): void {
    const { bytes, at, isLogAppendTime } = this.batch;
    let zigzag = 0n;
    for (let i = this.at - 1; i >= deltaAt; i--) zigzag = (zigzag << 7n) | BigInt(this.bytes[i]! & 0x7f);
    this.wideTimestamp = isLogAppendTime
      ? bytes.readBigInt64BE(at + AT.maxTimestamp)
      : BigInt.asIntN(64, bytes.readBigInt64BE(at + AT.baseTimestamp) + ((zigzag >> 1n) ^ -(zigzag & 1n)));
    this.timestampMs = Number(this.wideTimestamp);
  }
}
