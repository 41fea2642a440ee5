import type { BrokerError } from '../kafka/errors.ts';
import { present } from '../model/errors.ts';
import { sourceOffset } from '../model/offsets.ts';
import { CorruptBatchError, readBatch } from '../records/batch.ts';
import { decodeBatch } from '../records/decode.ts';
import { encodeBatch } from '../records/encode.ts';
import { type Cursor, firstUnconfirmed, pendingOffset } from './cursor.ts';
import type { Parcel } from './parcel.ts';
import type { Stop, StopReason } from './stop.ts';

const TOO_LARGE = ['MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE'];

/** The broker looked at the batch and appended none of it. Sending it again as it is would not help. */
const BAD_CONTENT = [...TOO_LARGE, 'CORRUPT_MESSAGE', 'INVALID_RECORD', 'INVALID_TIMESTAMP'];
const BAD_SEQUENCE = ['OUT_OF_ORDER_SEQUENCE_NUMBER', 'UNKNOWN_PRODUCER_ID'];
/** After this many resyncs that found nothing, an error is taken to be permanent. */
const PATIENCE = 4;

/** What to do when the target refuses a batch of a train, after so many failures in a row. */
export function reactionTo(
  error: BrokerError,
  trainLength: number,
  failures: number,
): 'narrow' | 'denied' | 'new-epoch' | 'resync' {
  if (error.denied) return 'denied';
  const persists = failures >= PATIENCE;
  if (BAD_SEQUENCE.includes(error.code)) return persists ? 'new-epoch' : 'resync';
  const badContent = BAD_CONTENT.includes(error.code) || (persists && error.code === 'UNKNOWN_SERVER_ERROR');
  // Part of a longer train may have landed. After a resync the bad batch goes first, and alone.
  return badContent && trainLength === 1 ? 'narrow' : 'resync';
}

/**
 * Narrows down why the target refuses the first pending parcel: into halves, so that the records before the bad
 * one still arrive, and in the end to a stop that names it.
 */
export function narrowRefusal(cursor: Cursor, parcel: Parcel, error: BrokerError): Parcel[] | Stop {
  const stop = (reason: StopReason, detail: string): Stop => {
    return {
      reason,
      offset: firstUnconfirmed(cursor),
      end: sourceOffset(pendingOffset(cursor, parcel.count - 1) + 1),
      detail,
    };
  };
  try {
    const batch = present(readBatch(parcel.bytes, 0));
    const records = decodeBatch(batch);
    if (records.length > 1) {
      const middle = records.length >> 1;
      return [records.slice(0, middle), records.slice(middle)].map((half) => ({
        origin: parcel.origin,
        count: half.length,
        bytes: encodeBatch(half, batch.codec),
        timestampMs: half.reduce((least, record) => Math.min(least, record.timestampMs), Infinity),
      }));
    }
    if (TOO_LARGE.includes(error.code)) return stop('oversized-record', error.message);
    return stop(
      error.code === 'INVALID_RECORD' && records[0]?.key === null ? 'null-key' : 'record-refused',
      error.message,
    );
  } catch (cause) {
    if (cause instanceof CorruptBatchError) return stop('corrupt-batch', cause.message);
    throw cause;
  }
}
