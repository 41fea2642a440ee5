import { acquire } from '../journal/acquire.ts';
import type { Changes } from '../journal/claim.ts';
import { newHolder } from '../journal/holder.ts';
import type { Journal } from '../journal/journal.ts';

/**
 * Takes a shard from its worker for a moment, to change its entries. The worker then claims it again, and reads the
 * registry and the cursors anew before it copies anything.
 */
export async function amendShard(shard: Journal, decide: () => Changes, signal?: AbortSignal): Promise<void> {
  // The worker's note says how complete the target is, which must outlast this claim.
  const note = shard.last?.owner.note;
  const claim = await acquire(shard, {
    holder: newHolder(shard.cluster.runtime.random),
    ifAlive: 'seize',
    note: () => note,
    signal,
  });
  try {
    const changes = decide();
    if (changes.size > 0) await claim.write(changes);
  } finally {
    await claim.release();
  }
}
