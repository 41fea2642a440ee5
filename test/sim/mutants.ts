// Takes one safeguard out of the production code as Node loads it, to show that the simulator would notice.

import { registerHooks } from 'node:module';

interface Mutant {
  file: string;
  from: string;
  to: string;
}

export const MUTANTS: Record<string, Mutant> = {
  /** Records are sent without waiting for the journal to hold their offsets. */
  promise: {
    file: 'mirror/shard.ts',
    from: 'await this.claim.write(changes)',
    to: 'for (const copy of this.copies.values()) copy.outbox.promising()(), copy.advance(); await this.claim.write(changes)',
  },
  /** A claimant believes the broker that it has won. */
  'read-back': { file: 'journal/acquire.ts', from: 'journal.last?.owner.nonce !== nonce ||', to: '' },
  /** An owner acts however long ago it last wrote its journal. */
  lease: { file: 'journal/claim.ts', from: 'this.#renewedAtMs < LEASE_MS', to: 'this.#renewedAtMs < Infinity' },
  /** Old records are sent again at once, while an earlier request may still land. */
  quiet: { file: 'mirror/copy.ts', from: 'this.#syncedAtMs < this.#quietAtMs', to: 'false' },
  /** Old records go in trains too. */
  'train-state': { file: 'mirror/copy.ts', from: 'maxBytes, recentFromMs,', to: 'maxBytes, recentFromMs: -Infinity,' },
  /** Batches that got no answer are taken to lie side by side, wherever the last one landed. */
  'train-seam': { file: 'mirror/copy.ts', from: 'answers.length < length && baseOffset !== floor', to: 'false' },
  /** A worker believes a registry leader that has been replaced. */
  'stale-registry': { file: 'mirror/crew.ts', from: 'heedSeizures(claim);', to: '' },
  /** No batch of a train waits for the replicas. */
  'train-end': {
    file: 'mirror/sender.ts',
    from: "fromEnd === 1 ? 'all' : 'leader'",
    to: "length === 1 ? 'all' : 'leader'",
  },
};

/** Call it before the production code is imported. */
export function applyMutant(name: string): void {
  const mutant = MUTANTS[name];
  if (!mutant) throw new Error(`There is no mutant "${name}". Choose from: ${Object.keys(MUTANTS).join(', ')}.`);
  registerHooks({
    load(url, context, nextLoad) {
      const loaded = nextLoad(url, context);
      if (!url.endsWith(`/src/${mutant.file}`)) return loaded;
      const parts = Buffer.from(loaded.source as string)
        .toString()
        .split(mutant.from);
      if (parts.length !== 2) throw new Error(`The mutant "${name}" no longer matches ${mutant.file}. Update it.`);
      return { ...loaded, source: parts.join(mutant.to) };
    },
  });
}
