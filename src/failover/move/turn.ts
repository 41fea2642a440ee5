// All failbacks into a cluster copy through one flow, whose shards would be shared out among them whatever their topics.

import { acquire, liveOwner } from '../../journal/acquire.ts';
import type { Claim } from '../../journal/claim.ts';
import { newHolder } from '../../journal/holder.ts';
import { Journal } from '../../journal/journal.ts';
import { ensureStateTopic } from '../../journal/state-topic.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { STATE_TOPIC_PREFIX } from '../../model/topics.ts';

const TURNS_TOPIC = `${STATE_TOPIC_PREFIX}failback`;

/** A place in the queue of failbacks into one cluster. Joining it changes nothing. */
export class Turn implements AsyncDisposable {
  /** The caller's signal, which also aborts when a turn that was taken is lost. */
  readonly signal: AbortSignal;
  readonly #lost = new AbortController();
  readonly #journal: Journal;
  #claim: Claim | undefined;

  private constructor(journal: Journal, signal: AbortSignal) {
    this.signal = AbortSignal.any([signal, this.#lost.signal]);
    this.#journal = journal;
  }

  static async join(cluster: Cluster, signal: AbortSignal): Promise<Turn> {
    const journal = new Journal(cluster, TURNS_TOPIC);
    await journal.catchUp(signal);
    return new Turn(journal, signal);
  }

  /** Returns whether another failback has worked since this one joined, which outdates its plan. */
  async take(onStep?: (message: string) => void): Promise<boolean> {
    const [journal, signal] = [this.#journal, this.signal];
    const { cluster, position } = journal;
    await ensureStateTopic(cluster, { name: TURNS_TOPIC, partitions: 1 }, signal);
    const other = await liveOwner(journal, signal);
    if (other) onStep?.(`Waiting for the failback that ${other.owner.holder.label} is running.`);
    this.#claim = await acquire(journal, { holder: newHolder(cluster.runtime.random), ifAlive: 'wait', signal });
    const { ended } = this.#claim;
    ended.addEventListener('abort', () => this.#lost.abort(ended.reason));
    return journal.position > position + 1;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#claim?.release();
  }
}
