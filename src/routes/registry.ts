import { update } from '../journal/acquire.ts';
import { newHolder } from '../journal/holder.ts';
import { Journal } from '../journal/journal.ts';
import { ensureStateTopic } from '../journal/state-topic.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { BrokerError } from '../kafka/errors.ts';
import { KferryError } from '../model/errors.ts';
import { STATE_TOPIC_PREFIX } from '../model/topics.ts';
import { RegistryState } from './registry-state.ts';

export const REGISTRY_TOPIC = `${STATE_TOPIC_PREFIX}registry`;

/** What a cluster knows of the routes into it, and of residency. A cluster that has no registry reads as empty. */
export class Registry {
  readonly cluster: Cluster;
  readonly #journal: Journal;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.#journal = new Journal(cluster, REGISTRY_TOPIC);
  }

  /** Changes whenever the entries may have. */
  get version(): string {
    return `${this.#journal.topicId}/${this.#journal.position}`;
  }

  /** As last read. Changes made to it are stored only inside `update`. */
  get state(): RegistryState {
    return new RegistryState(this.#journal.entries, this.#journal.where);
  }

  /** Reads up to the present end. */
  async read(signal?: AbortSignal): Promise<RegistryState> {
    await this.#journal.catchUp(signal).catch((cause: unknown) => {
      if (!(cause instanceof BrokerError && cause.denied)) throw cause;
      // Kafka refuses alike whether or not the topic exists, so there may be rules that we cannot see.
      throw new KferryError({
        code: cause.code,
        message: `kferry may not read ${REGISTRY_TOPIC} on cluster ${this.cluster.name}, so it cannot know which topics must stay there.`,
        remedy: `Grant Read on the topic prefix ${STATE_TOPIC_PREFIX}, even if no such topic exists.`,
        cause,
      });
    });
    return this.state;
  }

  async ensureTopic(signal?: AbortSignal): Promise<void> {
    if (this.#journal.topicId !== undefined) return;
    await ensureStateTopic(this.cluster, { name: REGISTRY_TOPIC, partitions: 1 }, signal);
  }

  /**
   * Reads, changes and stores as one fenced step, and returns what `change` last did. It is called more than once,
   * so it must have no other effects. Nothing is written if it changes nothing, or throws.
   */
  async update<T>(change: (state: RegistryState) => T, signal?: AbortSignal): Promise<T> {
    const draft = await this.read(signal);
    let result = change(draft);
    if (draft.changes.size === 0) return result;
    await this.ensureTopic(signal);
    const decide = (entries: ReadonlyMap<string, unknown>) => {
      const state = new RegistryState(entries, this.#journal.where);
      result = change(state);
      return state.changes;
    };
    await update(this.#journal, newHolder(this.cluster.runtime.random), decide, signal);
    return result;
  }
}
