/** A reader replays at most about this much, or three times the live entries, however old the journal is. */
const REPLAY_BYTES = 128 * 1024;

interface Place {
  offset: number;
  sizeBytes: number;
  /** How many bytes the journal had taken by then. */
  mark: number;
}

/** A journal's live entries, and where each was last written. */
export class Entries {
  readonly values = new Map<string, unknown>();
  /** Oldest first. */
  readonly #places = new Map<string, Place>();
  #writtenBytes = 0;
  #liveBytes = 0;

  /** An undefined value deletes the key. */
  set(key: string, value: unknown, offset: number, sizeBytes: number): void {
    this.#liveBytes -= this.#places.get(key)?.sizeBytes ?? 0;
    this.#places.delete(key);
    this.pass(sizeBytes);
    if (value === undefined) {
      this.values.delete(key);
      return;
    }
    this.values.set(key, value);
    this.#places.set(key, { offset, sizeBytes, mark: this.#writtenBytes });
    this.#liveBytes += sizeBytes;
  }

  /** Counts bytes that a reader must pass over. */
  pass(sizeBytes: number): void {
    this.#writtenBytes += sizeBytes;
  }

  /** The offset of the oldest live entry. */
  oldestOffset(): number | undefined {
    return this.#places.values().next().value?.offset;
  }

  /** Keys so far back that they should be written again, which keeps the replay short without waiting for compaction. */
  *stale(): Generator<string> {
    const oldestMark = this.#writtenBytes - Math.max(REPLAY_BYTES, 3 * this.#liveBytes);
    for (const [key, { mark }] of this.#places) {
      if (mark >= oldestMark) return;
      yield key;
    }
  }
}
