import { LEASE_MS } from '../journal/format.ts';
import { Journal, type LastWrite } from '../journal/journal.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { sleep } from '../model/clock.ts';
import { present } from '../model/errors.ts';
import type { Link } from '../routes/link.ts';
import type { Cursor } from './cursor.ts';
import { cursorKey, type Ends, loadCursor, SERVING_KEY, SHARDS, shardOf } from './stored.ts';

export type StoredLink = Ends & Pick<Link, 'journals'>;

/** Reads the journals in one target cluster, from any machine and without disturbing their owners. */
export class FlowState {
  readonly #target: Cluster;
  readonly #journals = new Map<string, Journal[]>();
  /** Each shard's last write at our first look, which says nothing of whether its owner lives. */
  readonly #firstSeen = new Map<Journal, { last: LastWrite | undefined; atMs: number }>();

  constructor(target: Cluster) {
    this.#target = target;
  }

  /** A journal's shards, as of the last `catchUp`. */
  shards(journal: string): readonly Journal[] {
    const shards =
      this.#journals.get(journal) ??
      Array.from({ length: SHARDS }, (_, shard) => new Journal(this.#target, journal, shard));
    this.#journals.set(journal, shards);
    return shards;
  }

  async catchUp(journals: Iterable<string>, signal?: AbortSignal): Promise<void> {
    const shards = [...new Set(journals)].flatMap((journal) => this.shards(journal));
    await Promise.all(shards.map((shard) => shard.catchUp(signal)));
    const atMs = this.#target.runtime.clock.nowMs();
    for (const shard of shards) if (!this.#firstSeen.has(shard)) this.#firstSeen.set(shard, { last: shard.last, atMs });
  }

  /** A partition's stored cursor, which trails the copy by up to a second. Catch up on `link.journals` first. */
  cursor(link: StoredLink, partition: number): Cursor | undefined {
    for (const [tenure, journal] of [...link.journals.entries()].reverse()) {
      const shard = present(this.shards(journal)[shardOf(link.source.id, partition)]);
      const stored = shard.entries.get(cursorKey(link, partition, tenure));
      if (stored) return loadCursor(stored, shard.where);
    }
    return undefined;
  }

  /** Whether a worker of this journal is copying the topic, or any topic. Unless all have released, "no" takes a lease. */
  async isServed(journal: string, sourceTopicId: string | undefined, signal?: AbortSignal): Promise<boolean> {
    const { clock } = this.#target.runtime;
    for (;;) {
      const lookedAtMs = clock.nowMs();
      await this.catchUp([journal], signal);
      const verdicts = this.shards(journal).map((shard) => this.#verdict(shard, sourceTopicId, lookedAtMs));
      if (verdicts.includes('serving')) return true;
      if (!verdicts.includes('unsure')) return false;
      await sleep(clock, 100, signal);
    }
  }

  #verdict(shard: Journal, sourceTopicId: string | undefined, lookedAtMs: number): 'serving' | 'no' | 'unsure' {
    const first = present(this.#firstSeen.get(shard));
    const { last } = shard;
    const serving = shard.entries.get(SERVING_KEY) as string[] | undefined;
    if (last?.owner.quietMs !== undefined || lookedAtMs - (last?.seenAtMs ?? first.atMs) >= LEASE_MS) return 'no';
    // A mirror that has only just registered its routes has yet to say what it serves.
    if (!last || !serving) return last && last !== first.last && !sourceTopicId ? 'serving' : 'unsure';
    if (sourceTopicId && !serving.includes(sourceTopicId)) return 'no';
    return last === first.last ? 'unsure' : 'serving';
  }
}
