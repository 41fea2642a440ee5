import type { KafkaRecord, RecordHeader } from '../../model/records.ts';
import { AT, ATTRIBUTE, type Batch } from '../../records/batch.ts';
import type { RecordCursor } from '../../records/cursor.ts';
import type { Transform } from '../../routes/link.ts';
import { REPLICATOR_ID } from '../../routes/transform.ts';

/** A batch that passed through differs only in its producer, so neither copy has to be opened. */
export function isSameBatch(a: Batch, b: Batch): boolean {
  const sameBytes = (from: number, to: number) =>
    a.bytes.compare(b.bytes, b.at + from, b.at + to, a.at + from, a.at + to) === 0;
  const lowAttributes = AT.attributes + 1;
  const differing = (a.bytes[a.at + lowAttributes] ?? 0) ^ (b.bytes[b.at + lowAttributes] ?? 0);
  return (
    a.sizeBytes === b.sizeBytes &&
    (differing & (ATTRIBUTE.codec | ATTRIBUTE.logAppendTime)) === 0 &&
    a.baseTimestampMs === b.baseTimestampMs &&
    a.maxTimestampMs === b.maxTimestampMs &&
    sameBytes(AT.count, a.sizeBytes)
  );
}

/** Key, value, headers and time. A target that stamps its own time is not held to the source's. */
export function isSameRecord(
  source: RecordCursor,
  target: RecordCursor,
  transform: Transform | undefined,
  checksTime: boolean,
): boolean {
  if (checksTime && (source.timestampMs !== target.timestampMs || source.wideTimestamp !== target.wideTimestamp))
    return false;
  if (!transform && source.bytes.compare(target.bytes, target.bodyAt, target.end, source.bodyAt, source.end) === 0)
    return true;
  const [original, copy] = [source.read(), target.read()];
  return (
    hasSameFields(original, copy) ||
    (transform !== undefined && hasSameFields(transform(original), copy, original.headers.length))
  );
}

const isSameBytes = (a: Buffer | null, b: Buffer | null) => (a && b ? a.equals(b) : a === b);

/** Header mode adds the time of the copy, after the record's own headers. */
function hasSameFields(a: KafkaRecord | undefined, b: KafkaRecord, ownHeaders = Infinity): boolean {
  const isSameHeader = ({ key, value }: RecordHeader, index: number) => {
    const other = b.headers[index];
    return (
      other?.key.equals(key) && (isSameBytes(value, other.value) || (index >= ownHeaders && key.equals(REPLICATOR_ID)))
    );
  };
  return (
    a?.headers.length === b.headers.length &&
    isSameBytes(a.key, b.key) &&
    isSameBytes(a.value, b.value) &&
    a.headers.every(isSameHeader)
  );
}
