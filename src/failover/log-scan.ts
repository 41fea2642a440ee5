import { type Log, readFrom } from '../kafka/log-reader.ts';
import type { Batch } from '../records/batch.ts';
import { committedBatches } from '../records/committed.ts';
import { originOf } from '../routes/origin.ts';

function isLocal({ idHigh, idLow }: Batch): boolean {
  return originOf(idHigh, idLow) === undefined;
}

/** The first committed record in a range that a producer wrote, and no mirror. `end` is at most the committed end. */
export async function firstLocalRecord(
  log: Log,
  from: number,
  end: number,
  signal: AbortSignal,
): Promise<number | undefined> {
  for (let offset = from; offset < end;) {
    const { records, aborted, next } = await readFrom(log, offset, signal);
    for (const batch of committedBatches(records, aborted)) {
      if (batch.baseOffset < end && isLocal(batch)) return Math.max(offset, batch.baseOffset);
    }
    offset = next;
  }
  return undefined;
}
