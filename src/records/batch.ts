import { CODECS, type Codec } from '../model/records.ts';

/** Where each field of a batch's header lies. See Kafka's DefaultRecordBatch. */
export const AT = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  idHigh: 43,
  idLow: 47,
  producerEpoch: 51,
  baseSequence: 53,
  count: 57,
} as const;
export const HEADER_BYTES = 61;
export const MAGIC = 2;
export const ATTRIBUTE = { codec: 0x07, logAppendTime: 0x08, transactional: 0x10, control: 0x20, deleteHorizon: 0x40 };

/** The smallest message of magic 0. */
const LEAST_OLD_BYTES = 26;

/** The message is a phrase about the batch: "its checksum is wrong". */
export class CorruptBatchError extends Error {
  override name = 'CorruptBatchError';
}

const int32 = (bytes: Buffer, at: number) =>
  (bytes[at]! << 24) | (bytes[at + 1]! << 16) | (bytes[at + 2]! << 8) | bytes[at + 3]!;
const int64 = (bytes: Buffer, at: number) => int32(bytes, at) * 2 ** 32 + (int32(bytes, at + 4) >>> 0);

/**
 * A view of one batch's header inside `bytes`. A message of magic 0 or 1 reads as a batch of one record
 * with no producer, at the offset of its last record, so that a scan can step over it.
 */
export class Batch {
  readonly bytes: Buffer;
  readonly at: number;
  /** With the header. */
  readonly sizeBytes: number;
  readonly magic: number;
  readonly baseOffset: number;
  readonly lastOffsetDelta: number;
  readonly count: number;
  private readonly attributes: number;

  constructor(bytes: Buffer, at: number, sizeBytes: number) {
    this.bytes = bytes;
    this.at = at;
    this.sizeBytes = sizeBytes;
    this.magic = bytes[at + AT.magic]!;
    this.baseOffset = int64(bytes, at);
    this.lastOffsetDelta = this.field(AT.lastOffsetDelta, 0);
    this.count = this.field(AT.count, 1);
    this.attributes = this.field(AT.attributes, 0) >> 16;
  }

  get leaderEpoch(): number {
    return this.field(AT.leaderEpoch, -1);
  }
  get crc(): number {
    return this.field(AT.crc, 0);
  }
  get codec(): Codec {
    const codec = CODECS[this.attributes & ATTRIBUTE.codec];
    if (codec === undefined) throw new CorruptBatchError('it names an unknown compression codec');
    return codec;
  }
  get isControl(): boolean {
    return (this.attributes & ATTRIBUTE.control) !== 0;
  }
  get isTransactional(): boolean {
    return (this.attributes & ATTRIBUTE.transactional) !== 0;
  }
  get isLogAppendTime(): boolean {
    return (this.attributes & ATTRIBUTE.logAppendTime) !== 0;
  }
  /** What the records' times count from: the first record's time, or the delete horizon that the cleaner set. */
  get baseTimestampMs(): number {
    return this.magic === MAGIC ? int64(this.bytes, this.at + AT.baseTimestamp) : -1;
  }
  get maxTimestampMs(): number {
    return this.magic === MAGIC ? int64(this.bytes, this.at + AT.maxTimestamp) : -1;
  }
  get idHigh(): number {
    return this.field(AT.idHigh, -1);
  }
  get idLow(): number {
    return this.field(AT.idLow, -1);
  }
  get producerEpoch(): number {
    return this.field(AT.producerEpoch, -1) >> 16;
  }
  get baseSequence(): number {
    return this.field(AT.baseSequence, -1);
  }

  private field(at: number, inOldFormat: number): number {
    return this.magic === MAGIC ? int32(this.bytes, this.at + at) : inOldFormat;
  }
}

/** Undefined when the batch is cut short, as the last one of a Fetch response may be. */
export function readBatch(bytes: Buffer, at: number): Batch | undefined {
  if (at + AT.magic >= bytes.length) return undefined;
  const sizeBytes = AT.leaderEpoch + int32(bytes, at + AT.length);
  const magic = bytes[at + AT.magic]!;
  if (magic > MAGIC) throw new CorruptBatchError(`its format, magic ${magic}, is unknown`);
  if (sizeBytes < (magic === MAGIC ? HEADER_BYTES : LEAST_OLD_BYTES)) {
    throw new CorruptBatchError('it is shorter than a header');
  }
  if (at + sizeBytes > bytes.length) return undefined;

  const batch = new Batch(bytes, at, sizeBytes);
  if (batch.baseOffset < 0 || batch.lastOffsetDelta < 0 || offsetAfter(batch) > Number.MAX_SAFE_INTEGER) {
    throw new CorruptBatchError('its offsets are out of range');
  }
  return batch;
}

export function* batchesIn(bytes: Buffer): Iterable<Batch> {
  for (let batch = readBatch(bytes, 0); batch; batch = readBatch(bytes, batch.at + batch.sizeBytes)) yield batch;
}

/** Compaction can remove the last records of a batch, or all of them, while the header keeps the original range. */
export function offsetAfter(batch: Batch): number {
  return batch.baseOffset + batch.lastOffsetDelta + 1;
}

/** Whether every offset of the batch's range still has its record. */
export function isDense(batch: Batch): boolean {
  return batch.count === batch.lastOffsetDelta + 1;
}
