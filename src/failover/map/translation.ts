// A group that committed p on X has read, of each origin, the records that X holds below p. On Y it resumes at
// the first record that is not among them. One way that is its next record. Where several origins interleave
// differently on X and Y, it is the highest offset that skips nothing.
//
// The work has two halves, since X may be gone when the answer is needed: `depart` reads the maps on the way
// from X, and `arrive` reads Y's alone.

import type { OriginId } from '../../routes/origin.ts';
import { firstUncovered, type OffsetMap } from './offset-map.ts';
import type { Path } from './paths.ts';

/** Everything below `offset` is read. Of an origin in `byOrigin`, so is everything below the offset given there. */
export interface Position {
  offset: number;
  byOrigin?: ReadonlyMap<OriginId, number>;
}

/** For each origin, where its unread records begin in the log that Y copies it from; for Y's own, in Y's log. */
export type Unread = ReadonlyMap<OriginId, number>;

/** One partition of Y. Its end must have been read before the cursors of its maps. */
export interface Destination {
  ownOrigin: OriginId;
  start: number;
  end: number;
  inflows: readonly { origins: ReadonlySet<OriginId>; map: OffsetMap }[];
}

export interface Arrival extends Required<Position> {
  /** Records from `offset` on that the group has read already. */
  rereads: number;
  /** Offsets from there to the end of the log. */
  lag: number;
  /** `expired`: Y has deleted records that the group has not read. `below-map`: the position is older than the map. */
  note?: 'expired' | 'below-map';
}

function back(map: OffsetMap, origin: OriginId, target: number): number {
  if (map.isPast('target', target)) return 0;
  return map.track(origin)?.across('target', target) ?? map.frontier.unconfirmed;
}

/** Undefined when all that is confirmed of the origin is read. */
function forward(map: OffsetMap, origin: OriginId, source: number): number | undefined {
  return map.isPast('source', source) ? 0 : map.track(origin)?.across('source', source);
}

export function depart(paths: readonly Path<OffsetMap>[], { offset, byOrigin }: Position): Map<OriginId, number> {
  const unread = new Map<OriginId, number>();
  for (const path of paths) {
    const { origin, countsAs = origin } = path;
    let at = byOrigin?.get(origin) ?? offset;
    for (const map of path.back) at = back(map, origin, at);
    for (const map of path.forward) at = forward(map, origin, at) ?? map.confirmedEnd;
    unread.set(countsAs, Math.min(at, unread.get(countsAs) ?? Infinity));
  }
  return unread;
}

/**
 * Records that never reach X are no part of what the group was reading, so only those that follow X's count as
 * unread. With `producersMoved`, all that was written on Y since the copy began does.
 */
export function arrive(destination: Destination, unread: Unread, producersMoved = false): Arrival {
  const { ownOrigin, start, end, inflows } = destination;
  const maps = inflows.map(({ map }) => map);
  const shared = inflows.filter(({ origins }) => origins.values().some((origin) => unread.has(origin)));
  const sharedEnd = Math.max(0, ...shared.map(({ map }) => map.confirmedEnd));
  const sharedStart = Math.min(sharedEnd, ...shared.map(({ map }) => map.start?.target ?? 0));

  const readUpTo = new Map<OriginId, number>();
  const ownFrom = unread.get(ownOrigin);
  if (ownFrom !== undefined) readUpTo.set(ownOrigin, Math.min(end, ownFrom));
  let first = firstUncovered(maps, Math.max(start, ownFrom ?? (producersMoved ? sharedStart : sharedEnd)));
  let note: Arrival['note'];
  for (const { origins, map } of inflows) {
    for (const origin of origins) {
      const source = unread.get(origin);
      const track = map.track(origin);
      const next = source === undefined ? track?.from('target', sharedEnd)?.target : forward(map, origin, source);
      first = Math.min(first, Math.max(next ?? map.frontier.floor ?? end, source === undefined ? sharedEnd : 0));
      if (source === undefined) continue;
      readUpTo.set(origin, next ?? (track?.last ? track.last.target + track.last.length : 0));
      if (next !== undefined && next < start) note = 'expired';
      if (map.isPast('source', source)) note = 'below-map';
    }
  }

  const offset = Math.max(start, Math.min(first, end));
  const byOrigin = new Map(readUpTo.entries().filter(([, upTo]) => upTo > offset));
  return { offset, byOrigin, rereads: countRead(destination, offset, byOrigin), lag: end - offset, note };
}

function countRead({ ownOrigin, inflows }: Destination, from: number, byOrigin: ReadonlyMap<OriginId, number>): number {
  let count = 0;
  for (const [origin, upTo] of byOrigin) {
    if (origin === ownOrigin)
      count += inflows.reduce((own, { map }) => own - map.covered.count(from, upTo), upTo - from);
    for (const { map } of inflows) count += map.track(origin)?.count(from, upTo) ?? 0;
  }
  return count;
}
