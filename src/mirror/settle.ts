import { present } from '../model/errors.ts';
import { targetOffset } from '../model/offsets.ts';
import type { Link } from '../routes/link.ts';
import { newProducerIdHigh } from '../routes/origin.ts';
import { type Cursor, confirmedEnd, firstUnconfirmed, newCursor, startEpoch } from './cursor.ts';
import { holdsOrigins, resync, type TargetLog, unaccounted } from './resync.ts';
import { isRetried, isWatched, type Stop } from './stop.ts';

/**
 * Brings a cursor in line with the target before anything is sent, and returns the stop if it cannot go on.
 * `newEpoch` gives up what is promised. For that, and for an operator's choice, no request may still be on its way.
 */
export async function settle(log: TargetLog, link: Link, cursor: Cursor, newEpoch: boolean): Promise<Stop | undefined> {
  const { stop } = cursor;
  if (stop?.resumeAt !== undefined) return resume(log, link, cursor, stop);
  if (stop && isWatched(stop)) return (await resync(log, cursor)) ?? stop;
  if (stop && !isRetried(stop)) return stop;
  const isNew = cursor.targetEpoch < 0;
  if (isNew && (await holdsOrigins(log, link.forwards))) return unaccounted(cursor);
  const contradiction = await resync(log, cursor);
  // A retry got past the stop, and its answer was lost.
  if (stop && firstUnconfirmed(cursor) > stop.offset) cursor.stop = undefined;
  if (newEpoch && !contradiction) startEpoch(cursor, firstUnconfirmed(cursor));
  return contradiction;
}

async function resume(log: TargetLog, link: Link, cursor: Cursor, stop: Stop): Promise<Stop | undefined> {
  const chosen = present(stop.resumeAt);
  if (stop.reason === 'cursor-lost') {
    // Sequences of the old producer id may be in use, so the cursor takes another.
    const fresh = newCursor(chosen, newProducerIdHigh(log.cluster.runtime.random));
    await resync(log, fresh);
    fresh.runs.push({ offset: chosen, length: 0, origin: link.ownOrigin, target: fresh.floor });
    Object.assign(cursor, fresh, { stop: undefined });
    return undefined;
  }
  const meanwhile = await resync(log, cursor);
  // The choice does not cover what the target has lost since.
  if (meanwhile && (meanwhile.reason !== stop.reason || (meanwhile.cutAt ?? 0) < (stop.cutAt ?? 0))) return meanwhile;
  // A retry may have got past the bad record just as the operator chose to skip it.
  const offset = isRetried(stop) && firstUnconfirmed(cursor) > chosen ? firstUnconfirmed(cursor) : chosen;
  const target = targetOffset(Math.min(stop.cutAt ?? Infinity, confirmedEnd(cursor)));
  cursor.runs.push({ offset, length: 0, origin: link.ownOrigin, target });
  startEpoch(cursor, offset);
  return resync(log, cursor);
}
