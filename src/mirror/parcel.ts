import type { SourceOffset } from '../model/offsets.ts';
import type { AbortedTransaction } from '../model/records.ts';
import type { Link } from '../routes/link.ts';
import type { OriginId } from '../routes/origin.ts';
import type { Grain } from './grain.ts';

/** Consecutive source offsets of one origin. */
export interface Span {
  offset: SourceOffset;
  length: number;
  origin: OriginId;
}

/** One batch that the target will take once it is stamped with a producer and a sequence. */
export interface Parcel {
  /** Exactly the batch: a view of the fetched bytes when it passes through, new bytes otherwise. */
  bytes: Buffer;
  count: number;
  origin: OriginId;
  /**
   * Decides whether the broker will keep producer state for it. It is the batch's largest timestamp; for a
   * merged batch, the least of its parts' largest, since another owner may have sent those parts apart.
   */
  timestampMs: number;
}

export interface PackRequest {
  /** A partition's part of a `read_committed` Fetch response. Its last batch may be cut short. */
  records: Buffer;
  aborted: readonly AbortedTransaction[];
  /** The offset that was fetched. The first batch may begin before it. */
  from: SourceOffset;
  /**
   * Set when fetching again what was promised earlier. Below `end` exactly the offsets in `spans` are packed,
   * whatever the link's origins and filter say now. A batch there with a later leader epoch has replaced ours.
   */
  promised?: { spans: readonly Span[]; end: SourceOffset; leaderEpoch: number };
  /** Stop at a batch boundary once this many new spans are made, so that the promise fits the journal. */
  maxSpans: number;
  /** Gives exactly so many bytes for a new parcel. Pooled ones spare the page faults and collections of fresh ones. */
  allocate?: (sizeBytes: number) => Buffer;
  link: Pick<
    Link,
    'partitions' | 'ownOrigin' | 'forwards' | 'drops' | 'maxBatchBytes' | 'targetCompacted' | 'compress' | 'transform'
  >;
}

/** Why packing ended before a record. Everything before `offset` is packed. */
export interface Obstacle {
  reason:
    | 'corrupt-batch'
    | 'old-format'
    | 'oversized-record'
    | 'null-key'
    | 'unknown-origin'
    | 'transform-refused'
    | 'promise-broken'
    | 'source-truncated';
  offset: SourceOffset;
  /** Where skipping it would go on: after the record, or after the batch when that cannot be opened. */
  end: SourceOffset;
  /** A phrase with the particulars: "it is 2.1 MiB and the target takes 1 MiB". */
  detail: string;
  /** The origin that is unknown. */
  origin?: OriginId;
}

export interface Packed {
  /** In source order. Together they hold the promised offsets from `from` on, then those of `spans`. */
  parcels: Parcel[];
  /** The offsets that are new, at or above `promised.end`, with neighbours joined. */
  spans: Span[];
  /** Where to fetch next. */
  next: SourceOffset;
  /** It stopped early, to bound its work or its spans. The same `records` can be packed again from `next`. */
  hasMore: boolean;
  /** The leader epoch of the last batch read, or -1 if there was none. */
  leaderEpoch: number;
  /** Undefined if no batch was read. */
  grain: Grain | undefined;
  /** Fetched bytes of origins that this link drops. */
  droppedBytes: number;
  obstacle?: Obstacle;
}
