import { acquire, liveOwner } from '../journal/acquire.ts';
import type { Claim } from '../journal/claim.ts';
import { LEASE_MS } from '../journal/format.ts';
import { Journal } from '../journal/journal.ts';
import { ensureStateTopic } from '../journal/state-topic.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { BrokerError, NetworkError } from '../kafka/errors.ts';
import { abortable } from '../model/abort.ts';
import { hasCode, KferryError } from '../model/errors.ts';
import { STATE_TOPIC_PREFIX } from '../model/topics.ts';
import type { Entries, OpenOptions, Presence, StateHome, Store } from './store.ts';

export const MOVES_TOPIC = `${STATE_TOPIC_PREFIX}moves`;

/** Clocks differ by less than this, so an older write needs no watching to know that its writer is gone. */
const LONG_SILENT_MS = 60_000;
/** The controller takes some nine seconds to notice that a broker has died. */
const FAILOVER_MS = 15_000;

/** Runs kept in the cluster itself, in a journal whose one writer owns the cluster's moves. */
export class StateTopic implements StateHome {
  readonly #cluster: Cluster;
  readonly #journal: Journal;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.#journal = new Journal(cluster, MOVES_TOPIC);
  }

  read(signal?: AbortSignal): Promise<Entries> {
    return this.#attempt('read', signal, async () => {
      await this.#journal.catchUp(signal);
      return this.#journal.entries;
    });
  }

  open({ replicas, ...options }: OpenOptions): Promise<Store> {
    return this.#attempt('written', options.signal, async () => {
      const wanted = { name: MOVES_TOPIC, partitions: 1, assignment: replicas && [replicas] };
      await ensureStateTopic(this.#cluster, wanted, options.signal);
      return this.#storeOf(await acquire(this.#journal, options), options.signal);
    });
  }

  async owner(signal?: AbortSignal): Promise<Presence | undefined> {
    const { last } = this.#journal;
    if (!last) return undefined;
    const { holder, note, quietMs } = last.owner;
    if (quietMs !== undefined) return { label: holder.label, note, state: 'left' };
    const ageMs = Math.abs(this.#cluster.runtime.clock.wallMs() - last.writtenAtMs);
    const alive = ageMs < LEASE_MS / 2 || (ageMs < LONG_SILENT_MS && (await liveOwner(this.#journal, signal)));
    return { label: holder.label, note, state: alive ? 'alive' : 'dead' };
  }

  /** Rides out a change of leader, and does not wait at all for replicas that are known to be down. */
  async #attempt<T>(need: 'read' | 'written', signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    const checked = async () => {
      const partition = (await this.#cluster.metadata([MOVES_TOPIC], signal)).topics.get(MOVES_TOPIC)?.partitions[0];
      const { leader = 0, replicas = [], isr = [] } = partition ?? {};
      if (leader < 0) throw this.#unavailable(need, `None of its brokers (${replicas.join(', ')}) can lead it.`);
      const running = replicas.filter((id) => this.#cluster.brokers.some((broker) => broker.id === id));
      if (need === 'written' && replicas.length >= 3 && running.length < 2) {
        throw this.#unavailable(need, `Of its brokers (${replicas.join(', ')}) only ${isr.join(', ')} is in sync.`);
      }
      return work();
    };
    return this.#cluster.retry(checked, signal, FAILOVER_MS).catch((error: unknown) => this.#rethrow(need, error));
  }

  #storeOf(claim: Claim, signal: AbortSignal | undefined): Store {
    const { clock } = this.#cluster.runtime;
    const write: Store['write'] = (changes) =>
      abortable(claim.write(changes), signal).catch((error: unknown) => this.#rethrow('written', error));
    return {
      get entries() {
        return claim.entries;
      },
      write,
      hold: async () => (claim.hasLease() ? undefined : write(new Map())),
      unsettledMs: () => Math.max(0, claim.settledAtMs - clock.nowMs()),
      doubt() {
        claim.settledAtMs = Math.max(claim.settledAtMs, clock.nowMs() + LEASE_MS);
      },
      close: () => claim.release(),
    };
  }

  #rethrow(need: string, error: unknown): never {
    const ours = error instanceof BrokerError || error instanceof NetworkError;
    const unusable = hasCode(error, 'STATE_TOPIC_UNUSABLE', 'PRODUCER_ID_REFUSED', 'STATE_UNREADABLE');
    if (hasCode(error, 'CLUSTER_UNREACHABLE') || !(ours || unusable)) throw error;
    throw this.#unavailable(need, (error as KferryError).message, error);
  }

  #unavailable(need: string, why: string, cause?: unknown): KferryError {
    return new KferryError({
      code: 'STATE_UNAVAILABLE',
      message: `kferry keeps its runs in the topic ${MOVES_TOPIC}, which cannot be ${need} on cluster ${this.#cluster.name}. ${why}`,
      remedy: 'Mend that, or add --state-file FILE to keep the run in a file. Nothing then stops two runs at once.',
      cause,
    });
  }
}
