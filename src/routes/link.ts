import type { Codec, KafkaRecord } from '../model/records.ts';
import type { TopicRef } from '../model/topics.ts';
import type { OriginId } from './origin.ts';

/**
 * Returns the record untouched, a changed copy, or undefined to drop it.
 * It throws a `KferryError` to stop the partition there.
 */
export type Transform = (record: KafkaRecord) => KafkaRecord | undefined;

/**
 * All that the copy loop knows about one source topic going to one target topic.
 * A link exists only once its target topic does, and its route is in the target's registry.
 */
export interface Link {
  source: TopicRef;
  target: TopicRef;
  /** How many partitions exist on both sides. */
  partitions: number;
  /** The journals of the mirrors that have owned this route, oldest first. The last is the present owner's. */
  journals: readonly string[];

  /** The origin of records that were born in the source topic. */
  ownOrigin: OriginId;
  /** An origin in neither set stops the partition, since forwarding it could loop and dropping it could lose it. */
  forwards: ReadonlySet<OriginId>;
  drops: ReadonlySet<OriginId>;

  /** The source offset at which a partition with no cursor begins. One that is not listed begins at its log start. */
  startOffsets: readonly number[];
  /** The largest batch that the target topic takes. */
  maxBatchBytes: number;
  /** A compacted target refuses null keys, and may thin what we wrote. */
  targetCompacted: boolean;
  /** The codec for batches that arrive uncompressed. */
  compress?: Codec;
  /** Opens every batch of the topic. */
  transform?: Transform;
  /** Resolves once the target has every schema that the source had at the call. `framed`: the values carry schema ids. */
  awaitSchemas?: (framed: boolean) => Promise<void>;
  /** A held link settles what is in flight and copies nothing more. */
  held?: 'paused' | 'failed-over';
}
