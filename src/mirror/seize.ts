// Whoever pauses, fails over or takes a topic writes the registry and then seizes the shards. A worker that claims its
// shard back reads the registry anew, and the shard tells it how late a leader that read must come from.

import { isDeepStrictEqual } from 'node:util';
import { acquire } from '../journal/acquire.ts';
import type { Changes, Claim } from '../journal/claim.ts';
import { type Epochs, knownEpochs, learnEpochs } from '../journal/epochs.ts';
import type { Holder } from '../journal/format.ts';
import { newHolder } from '../journal/holder.ts';
import type { Journal } from '../journal/journal.ts';
import { hasCode } from '../model/errors.ts';
import { REGISTRY_TOPIC } from '../routes/registry.ts';

const EPOCHS_KEY = 'registry-epochs';

/** Call it after claiming a shard, and before reading the registry. */
export function heedSeizures({ journal, entries }: Claim): void {
  learnEpochs(journal.cluster, entries.get(EPOCHS_KEY) as Epochs | undefined);
}

export async function seizeShard(shard: Journal, holder: Holder, signal?: AbortSignal): Promise<Claim> {
  // The worker's note says how complete the target is, which must outlast this claim.
  const note = shard.last?.owner.note;
  for (;;) {
    const claim = await acquire(shard, { holder, ifAlive: 'seize', note: () => note, signal });
    heedSeizures(claim);
    const epochs = knownEpochs(shard.cluster, REGISTRY_TOPIC);
    try {
      if (!isDeepStrictEqual(epochs, claim.entries.get(EPOCHS_KEY) ?? {}))
        await claim.write(new Map([[EPOCHS_KEY, epochs]]));
      return claim;
    } catch (error) {
      if (!hasCode(error, 'CLAIM_LOST')) throw error;
    }
  }
}

/** Takes a shard from its worker for a moment, to change its entries. */
export async function amendShard(shard: Journal, decide: () => Changes, signal?: AbortSignal): Promise<void> {
  const claim = await seizeShard(shard, newHolder(shard.cluster.runtime.random), signal);
  try {
    const changes = decide();
    if (changes.size > 0) await claim.write(changes);
  } finally {
    await claim.release();
  }
}
