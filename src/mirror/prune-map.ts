import { entryRecord } from '../journal/format.ts';
import { findOffset } from '../kafka/offsets.ts';
import type { ChoreMaker } from './chore.ts';
import { SegmentReader, writeSegments } from './offsets-topic.ts';
import { partitionKey, SHARDS } from './stored.ts';

const TOMBSTONES_PER_BATCH = 5000;

/** Drops the parts of the offset map whose records the target has deleted, so the map follows the target's retention. */
export const pruneMap: ChoreMaker = ({ target, links }) => {
  let due = false;

  async function pruneShard(shard: number, signal: AbortSignal): Promise<void> {
    const byPartition = new Map<string, Map<string, number>>();
    await new SegmentReader(target, shard).read((map, key, segment) => {
      const partition = map.slice(0, map.lastIndexOf('/'));
      const ends = byPartition.get(partition) ?? new Map<string, number>();
      byPartition.set(partition, ends);
      if (segment) ends.set(key, segment.targetEnd);
      else ends.delete(key);
    }, signal);

    const expiredOf = async (ends: Map<string, number>, where: Parameters<typeof findOffset>[1]) => {
      const start = await findOffset(target, where, 'start', signal);
      return [...ends].filter(([, end]) => end < start).map(([key]) => entryRecord(key, undefined));
    };
    const expired = links().flatMap((link) =>
      Array.from({ length: link.partitions }, (_, partition) => {
        const ends = byPartition.get(partitionKey(link, partition));
        return ends ? expiredOf(ends, { topic: link.target, partition }) : Promise.resolve([]);
      }),
    );
    const tombstones = (await Promise.all(expired)).flat();
    while (tombstones.length > 0)
      await writeSegments(target, shard, tombstones.splice(0, TOMBSTONES_PER_BATCH), signal);
  }

  return {
    activity: 'pruning the offset map',
    everyMs: 3_600_000,
    beforeExit: false,
    async run(signal) {
      // The first call comes at start-up, which must not grow with the map.
      for (let shard = 0; due && shard < SHARDS; shard++) await pruneShard(shard, signal);
      due = true;
    },
  };
};
