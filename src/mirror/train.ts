// A request holds one batch for a partition, so waiting for each answer would leave the link idle. A train is several
// batches sent without waiting. That is safe only while the broker holds the producer's state, because a batch that
// fails then shuts out all behind it; and the broker keeps that state only for records with recent timestamps.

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
