import { acquire } from '../../journal/acquire.ts';
import { checkVersion, type Holder } from '../../journal/format.ts';
import { newHolder } from '../../journal/holder.ts';
import { Journal } from '../../journal/journal.ts';
import { ensureStateTopic } from '../../journal/state-topic.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { keepKferryError } from '../../model/errors.ts';
import { STATE_TOPIC_PREFIX } from '../../model/topics.ts';
import {
  type GroupPosition,
  loadPosition,
  POSITION_PREFIX,
  type PositionId,
  parsePositionKey,
  positionKey,
  type StoredPosition,
} from './position.ts';

export const GROUPS_TOPIC = `${STATE_TOPIC_PREFIX}groups`;
export const VERSION = 1;
const FORMAT_KEY = 'format';

type Changes = ReadonlyMap<string, object | undefined>;

/** What a cluster keeps for the day that a source is gone: groups' positions, and what each failover did. */
export class Store {
  readonly #journal: Journal;
  readonly #holder: Holder;

  constructor(cluster: Cluster) {
    this.#journal = new Journal(cluster, GROUPS_TOPIC);
    this.#holder = newHolder(cluster.runtime.random);
  }

  async read(signal?: AbortSignal): Promise<this> {
    await this.#journal.catchUp(signal);
    const format = this.get(FORMAT_KEY);
    if (format) checkVersion(format, VERSION, this.#journal.where);
    return this;
  }

  get(key: string): object | undefined {
    return this.#journal.entries.get(key) as object | undefined;
  }

  keysUnder(prefix: string): string[] {
    return [...this.#journal.entries.keys()].filter((key) => key.startsWith(prefix));
  }

  positionIds(): PositionId[] {
    return this.keysUnder(POSITION_PREFIX).map(parsePositionKey);
  }

  position(id: PositionId): GroupPosition | undefined {
    const stored = this.get(positionKey(id));
    return stored && loadPosition(id, stored as StoredPosition);
  }

  /** Undefined deletes. */
  write(changes: Changes, signal: AbortSignal): Promise<void> {
    return this.update(() => changes, signal);
  }

  /**
   * `decide` is called again under the claim, when `get` is up to date. Every flow and command that leads into the
   * cluster writes here, so the claim lasts for one call, and one that is lost in a stall is taken again.
   */
  async update(decide: () => Changes, signal: AbortSignal): Promise<void> {
    if (decide().size === 0) return;
    const journal = this.#journal;
    if (journal.topicId === undefined)
      await ensureStateTopic(journal.cluster, { name: GROUPS_TOPIC, partitions: 1 }, signal);
    for (;;) {
      const claim = await acquire(journal, { holder: this.#holder, ifAlive: 'wait', signal });
      try {
        const format = this.get(FORMAT_KEY) ? [] : [[FORMAT_KEY, { version: VERSION }] as const];
        const outcome = await claim.write(new Map([...format, ...decide()])).catch(keepKferryError);
        if (!outcome) return;
        if (outcome.error.code !== 'CLAIM_LOST') throw outcome.error;
      } finally {
        await claim.release();
      }
    }
  }
}
