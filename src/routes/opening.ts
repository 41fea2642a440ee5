import type { Start } from '../config/config.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { findOffset, type OffsetQuery } from '../kafka/offsets.ts';
import type { TopicOutline } from '../kafka/topic-watch.ts';
import { present } from '../model/errors.ts';

export function offsetsOf(
  cluster: Cluster,
  topic: TopicOutline,
  query: OffsetQuery,
  signal?: AbortSignal,
): Promise<number[]> {
  // The cluster's own cache may be from before the topic grew.
  if (cluster.knownTopic(topic.name)?.partitions.length !== topic.partitions) cluster.forgetTopic(topic.name);
  const each = Array.from({ length: topic.partitions }, (_, partition) =>
    findOffset(cluster, { topic, partition }, query, signal),
  );
  return Promise.all(each);
}

/** The end is where open transactions begin, so that none is cut in two. A time after the last record is the end too. */
export async function resolveStart(
  source: Cluster,
  topic: TopicOutline,
  start: Start,
  signal?: AbortSignal,
): Promise<number[]> {
  if (start === 'beginning') return [];
  const ends = await offsetsOf(source, topic, 'committed-end', signal);
  if (start === 'end') return ends;
  const found = await offsetsOf(source, topic, start.timestampMs, signal);
  return found.map((offset, partition) => (offset >= 0 ? offset : present(ends[partition])));
}

export async function isEmpty(cluster: Cluster, topic: TopicOutline, signal?: AbortSignal): Promise<boolean> {
  const starts = await offsetsOf(cluster, topic, 'start', signal);
  const ends = await offsetsOf(cluster, topic, 'end', signal);
  return ends.every((end, partition) => end === starts[partition]);
}

/** Names a `start` in the registry. */
export function startName(start: Start): string {
  return typeof start === 'string' ? start : String(start.timestampMs);
}
