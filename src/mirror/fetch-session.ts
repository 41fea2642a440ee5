import type { FetchPartition, FetchRequest, FetchResponse } from '../kafka/fetch.ts';

type Place = Pick<FetchPartition, 'topic' | 'partition'>;

const nameOf = ({ topic, partition }: Place) => topic.id + partition;

/**
 * What a broker remembers of one connection's partitions (KIP-227). Requests then name only those that changed,
 * and responses only those with news, so thousands of idle partitions cost nothing.
 */
export class FetchSession<Key> {
  readonly #wanted = new Map<Key, FetchPartition>();
  readonly #changed = new Map<Key, FetchPartition>();
  readonly #forgotten = new Map<Key, Place>();
  #id = 0;
  #epoch = 0;

  get size(): number {
    return this.#wanted.size;
  }

  get(key: Key): FetchPartition | undefined {
    return this.#wanted.get(key);
  }

  want(key: Key, partition: FetchPartition): void {
    const held = this.#wanted.get(key);
    const same = held?.offset === partition.offset && held.lastFetchedEpoch === partition.lastFetchedEpoch;
    if (same && held.leaderEpoch === partition.leaderEpoch) return;
    this.#wanted.set(key, partition);
    this.#changed.set(key, partition);
    this.#forgotten.delete(key);
  }

  forget(key: Key): void {
    const held = this.#wanted.get(key);
    if (held) this.#forgotten.set(key, held);
    this.#wanted.delete(key);
    this.#changed.delete(key);
  }

  nextRequest(): Pick<FetchRequest, 'partitions' | 'session'> {
    const full = this.#epoch === 0;
    const partitions = [...(full ? this.#wanted : this.#changed).values()];
    // A broker forgets last, so a partition that has come back under another key must not be on that list.
    const listed = new Set(this.#forgotten.size > 0 ? partitions.map(nameOf) : []);
    const forget = full ? [] : [...this.#forgotten.values()].filter((place) => !listed.has(nameOf(place)));
    const session = { id: this.#id, epoch: this.#epoch, forget };
    // A broker fills a response in the order of the request. With no session to rotate it, we do.
    const [first] = full ? this.#wanted : [];
    if (first && this.#wanted.delete(first[0])) this.#wanted.set(...first);
    this.#changed.clear();
    this.#forgotten.clear();
    return { partitions, session };
  }

  /** Takes the answer to the last request; undefined if none came. After any error the next request is a full one. */
  answered(response: FetchResponse | undefined): void {
    if (response?.errorCode !== 0) this.#epoch = 0;
    // A throttled answer is empty, and says nothing of the session.
    else if (response.sessionId === 0) this.#epoch = 0;
    else [this.#id, this.#epoch] = [response.sessionId, (this.#epoch % 0x7fff_ffff) + 1];
  }
}
