// Commands that run one flow at once become its workers, and share out its shards whatever their topics. So they queue.

import { acquire, liveOwner } from '../../journal/acquire.ts';
import type { Claim } from '../../journal/claim.ts';
import { newHolder } from '../../journal/holder.ts';
import { Journal } from '../../journal/journal.ts';
import { ensureStateTopic } from '../../journal/state-topic.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { hasCode } from '../../model/errors.ts';
import { STATE_TOPIC_PREFIX } from '../../model/topics.ts';

/**
 * `failback`: all failbacks into a cluster copy through one flow. `catch-up`: a command runs a mirror that has no
 * worker. Whoever takes both takes them in this order.
 */
type Queue = 'failback' | 'catch-up';

/** A place in one of a cluster's queues. Joining it changes nothing. */
export class Turn implements AsyncDisposable {
  /** The caller's signal, which also aborts when a turn that was taken is lost. */
  readonly signal: AbortSignal;
  readonly #lost = new AbortController();
  readonly #queue: Queue;
  readonly #journal: Journal;
  readonly #joinedAt: number;
  #claim: Claim | undefined;

  private constructor(queue: Queue, journal: Journal, signal: AbortSignal) {
    this.signal = AbortSignal.any([signal, this.#lost.signal]);
    this.#queue = queue;
    this.#journal = journal;
    this.#joinedAt = journal.position;
  }

  static async join(cluster: Cluster, queue: Queue, signal: AbortSignal): Promise<Turn> {
    const journal = new Journal(cluster, STATE_TOPIC_PREFIX + queue);
    await journal.catchUp(signal);
    return new Turn(queue, journal, signal);
  }

  /** Whether another has the turn now. */
  async isTaken(): Promise<boolean> {
    return !this.#claim && (await liveOwner(this.#journal, this.signal)) !== undefined;
  }

  /** Returns whether another has had the turn since this one joined, which outdates its plan. */
  async take(onStep?: (message: string) => void): Promise<boolean> {
    if (this.#claim) return false;
    const [journal, signal] = [this.#journal, this.signal];
    const holder = newHolder(journal.cluster.runtime.random);
    await ensureStateTopic(journal.cluster, { name: journal.topic, partitions: 1 }, signal);
    this.#claim = await acquire(journal, { holder, ifAlive: 'refuse', signal }).catch((error: unknown) => {
      if (!hasCode(error, 'JOURNAL_BUSY')) throw error;
      onStep?.(`Waiting for the ${this.#queue} that ${journal.last?.owner.holder.label} is running.`);
      return acquire(journal, { holder, ifAlive: 'wait', signal });
    });
    const { ended } = this.#claim;
    ended.addEventListener('abort', () => this.#lost.abort(ended.reason));
    return journal.position > this.#joinedAt + 1;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#claim?.release();
  }
}
