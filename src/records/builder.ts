import { CODECS, type Codec, type KafkaRecord } from '../model/records.ts';
import { AT, HEADER_BYTES, MAGIC } from './batch.ts';
import { compress, type Effort } from './compression.ts';
import { checksum } from './crc.ts';
import { MAX_NARROW_MS, type RecordCursor } from './cursor.ts';

/** The most that a record's length, attributes, timestamp and offset take. */
export const MAX_PREFIX_BYTES = 5 + 1 + 10 + 5;

const FIRST_BYTES = 1024;
/** A larger buffer is let go after use, so that one huge record is not paid for for ever. */
const KEPT_BYTES = 1024 * 1024;

function varintBytes(value: number): number {
  let size = 1;
  for (let bound = 64; value >= bound || value < -bound; bound *= 128) size++;
  return size;
}

const fieldBytes = (field: Buffer | null) => (field === null ? 1 : varintBytes(field.length) + field.length);

/** The encoded size of a record's key, value and headers. */
export function bodyBytes({ key, value, headers }: KafkaRecord): number {
  let size = fieldBytes(key) + fieldBytes(value) + varintBytes(headers.length);
  for (const header of headers) size += fieldBytes(header.key) + fieldBytes(header.value);
  return size;
}

/** Collects records under dense offsets, and makes a batch of them with no producer. It can be used again. */
export class BatchBuilder {
  count = 0;
  /** Of the records so far, uncompressed. */
  sizeBytes = 0;

  private bytes = Buffer.allocUnsafe(FIRST_BYTES);
  private baseTimestampMs = 0;
  private maxTimestampMs = -Infinity;
  private maxWideTimestamp: bigint | undefined = undefined;

  clear(): void {
    this.count = 0;
    this.sizeBytes = 0;
    this.maxTimestampMs = -Infinity;
    this.maxWideTimestamp = undefined;
    if (this.bytes.length > KEPT_BYTES) this.bytes = Buffer.allocUnsafe(FIRST_BYTES);
  }

  /** Adds the record that the cursor stands on, without taking it apart. */
  copy({ bytes, bodyAt, end, timestampMs, wideTimestamp }: RecordCursor): void {
    this.begin(end - bodyAt, timestampMs, wideTimestamp);
    this.sizeBytes += bytes.copy(this.bytes, this.sizeBytes, bodyAt, end);
  }

  /** `wideTimestamp` is the exact time that the record was read with. It is ignored if that time has been changed. */
  add(record: KafkaRecord, wideTimestamp?: bigint): void {
    const { timestampMs } = record;
    if (!Number.isInteger(timestampMs)) throw new RangeError(`${timestampMs} is not a timestamp in milliseconds.`);
    const exact = Number(wideTimestamp) === timestampMs ? wideTimestamp! : timestampMs;
    this.begin(bodyBytes(record), timestampMs, Math.abs(timestampMs) > MAX_NARROW_MS ? BigInt(exact) : undefined);
    this.field(record.key);
    this.field(record.value);
    this.varint(record.headers.length);
    for (const { key, value } of record.headers) {
      this.field(key);
      this.field(value);
    }
  }

  build(
    codec: Codec,
    effort?: Effort,
    allocate = (sizeBytes: number): Buffer => Buffer.allocUnsafe(sizeBytes),
  ): Buffer {
    if (this.count === 0) throw new RangeError('A batch needs at least one record.');
    const payload = compress(codec, this.bytes.subarray(0, this.sizeBytes), effort);
    const batch = allocate(HEADER_BYTES + payload.length);
    // Every field that is not written below is -1: the leader epoch and the producer.
    batch.fill(0xff, 0, HEADER_BYTES).fill(0, 0, AT.length).set(payload, HEADER_BYTES);
    batch.writeInt32BE(batch.length - AT.leaderEpoch, AT.length);
    batch.writeInt8(MAGIC, AT.magic);
    batch.writeInt16BE(CODECS.indexOf(codec), AT.attributes);
    batch.writeInt32BE(this.count - 1, AT.lastOffsetDelta);
    batch.writeBigInt64BE(BigInt(this.baseTimestampMs), AT.baseTimestamp);
    const wide = this.maxWideTimestamp ?? -Infinity;
    batch.writeBigInt64BE(BigInt(wide > this.maxTimestampMs ? wide : this.maxTimestampMs), AT.maxTimestamp);
    batch.writeInt32BE(this.count, AT.count);
    batch.writeInt32BE(checksum(batch, AT.attributes, batch.length), AT.crc);
    return batch;
  }

  /** Makes room for a record, and writes all that comes before its key. */
  private begin(bodySize: number, timestampMs: number, wideTimestamp: bigint | undefined): void {
    const needed = this.sizeBytes + MAX_PREFIX_BYTES + bodySize;
    if (needed > this.bytes.length) {
      const grown = Buffer.allocUnsafe(Math.max(needed, 2 * this.bytes.length));
      this.bytes.copy(grown, 0, 0, this.sizeBytes);
      this.bytes = grown;
    }
    if (this.count === 0) this.baseTimestampMs = wideTimestamp === undefined ? timestampMs : 0;

    const rest = 1 + varintBytes(this.count) + bodySize;
    if (wideTimestamp === undefined) {
      const deltaMs = timestampMs - this.baseTimestampMs;
      this.varint(rest + varintBytes(deltaMs));
      this.bytes[this.sizeBytes++] = 0;
      this.varint(deltaMs);
      if (timestampMs > this.maxTimestampMs) this.maxTimestampMs = timestampMs;
    } else {
      this.beginWide(rest, wideTimestamp);
    }
    this.varint(this.count++);
  }

  private beginWide(rest: number, timestamp: bigint): void {
    const delta = BigInt.asIntN(64, timestamp - BigInt(this.baseTimestampMs));
    const digits: number[] = [];
    let zigzag = (delta << 1n) ^ (delta >> 63n);
    for (; zigzag > 0x7fn; zigzag >>= 7n) digits.push(0x80 | Number(zigzag & 0x7fn));
    digits.push(Number(zigzag));
    this.varint(rest + digits.length);
    for (const byte of [0, ...digits]) this.bytes[this.sizeBytes++] = byte;
    if (timestamp > (this.maxWideTimestamp ?? -Infinity)) this.maxWideTimestamp = timestamp;
  }

  private field(field: Buffer | null): void {
    this.varint(field === null ? -1 : field.length);
    if (field !== null) this.sizeBytes += field.copy(this.bytes, this.sizeBytes);
  }

  /** Zigzag by arithmetic: shifts would cut a difference of 25 days or more down to 32 bits. */
  private varint(value: number): void {
    const { bytes } = this;
    let at = this.sizeBytes;
    let zigzag = value < 0 ? -2 * value - 1 : 2 * value;
    for (; zigzag > 0x7f; zigzag = Math.floor(zigzag / 128)) bytes[at++] = 0x80 | (zigzag & 0x7f);
    bytes[at++] = zigzag;
    this.sizeBytes = at;
  }
}
