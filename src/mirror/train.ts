// A request holds one batch for a partition, so waiting for each answer would leave the link idle. A train is several
// batches sent without waiting. That is safe only while the broker holds the producer's state, because a batch that
// fails then shuts out all behind it; and the broker keeps that state only for records with recent timestamps.

import { present } from '../model/errors.ts';
import type { OriginId } from '../routes/origin.ts';
import type { Parcel } from './parcel.ts';

const MOST_PARCELS = 256;

export interface Boarding {
  parcels: readonly Parcel[];
  /** How many of the first records are durably promised. */
  sendable: number;
  maxBytes: number;
  /** A timestamp from this on is recent. */
  recentFromMs: number;
  /** The last batch that this partition's leader acknowledged on this connection. */
  acknowledged: { origin: OriginId; timestampMs: number } | undefined;
}

/** How many of the first parcels may go together. Each origin has sequences of its own, so a train has one origin. */
export function trainLength({ parcels, sendable, maxBytes, recentFromMs, acknowledged }: Boarding): number {
  const hasState = acknowledged !== undefined && acknowledged.timestampMs >= recentFromMs;
  let [length, records, bytes] = [0, 0, 0];
  for (const parcel of parcels) {
    records += parcel.count;
    if (records > sendable) break;
    if (!hasState || parcel.origin !== acknowledged.origin || parcel.timestampMs < recentFromMs)
      return Math.max(1, length);
    bytes += parcel.bytes.length;
    if (++length === MOST_PARCELS || bytes >= maxBytes) break;
  }
  return length;
}

/** Batches that lie one behind the other in the target. */
export interface Landing {
  baseOffset: number;
  count: number;
  sizeBytes: number;
}

/** Where a train's parcels lie, by the answers for the last of them. One without is taken to lie right before the next. */
export function landingsOf(parcels: readonly Parcel[], answers: readonly { baseOffset: number }[]): Landing[] {
  const landings: Landing[] = [];
  let behind: Landing | undefined;
  for (let fromEnd = 1; fromEnd <= parcels.length; fromEnd++) {
    const { count, bytes } = parcels.at(-fromEnd)!;
    const baseOffset = answers.at(-fromEnd)?.baseOffset ?? present(behind).baseOffset - count;
    if (behind?.baseOffset !== baseOffset + count) landings.push((behind = { baseOffset, count: 0, sizeBytes: 0 }));
    behind.baseOffset = baseOffset;
    behind.count += count;
    behind.sizeBytes += bytes.length;
  }
  return landings.toReversed();
}
