import { findOffset } from '../kafka/offsets.ts';
import type { ChoreMaker } from './chore.ts';
import { dropSegments } from './offsets-topic.ts';
import { partitionKey, SHARDS } from './stored.ts';

/** Drops the parts of the offset map whose records the target has deleted, so the map follows the target's retention. */
export const pruneMap: ChoreMaker = ({ target, links }) => {
  let due = false;

  async function prune(signal: AbortSignal): Promise<void> {
    const places = links().flatMap((link) =>
      Array.from(
        { length: link.partitions },
        (_, partition) => [partitionKey(link, partition), { topic: link.target, partition }] as const,
      ),
    );
    const byKey = new Map(places);
    const logStart = async (key: string) => {
      const place = byKey.get(key);
      return place ? await findOffset(target, place, 'start', signal) : 0;
    };
    for (let shard = 0; shard < SHARDS; shard++) await dropSegments(target, shard, logStart, signal);
  }

  return {
    activity: 'pruning the offset map',
    everyMs: 3_600_000,
    beforeExit: false,
    async run(signal) {
      // The first call comes at start-up, which must not grow with the map.
      if (due) await prune(signal);
      due = true;
    },
  };
};
