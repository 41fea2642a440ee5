import { hash } from 'node:crypto';
import type { KafkaRecord } from '../model/records.ts';
import { REPLICATOR_ID } from './transform.ts';

/** Equal for a record and another tool's copy of it. A target with LogAppendTime has times of its own. */
export function fingerprint({ timestampMs, key, value, headers }: KafkaRecord, withTime: boolean): string {
  const own = headers.filter((header) => !header.key.equals(REPLICATOR_ID));
  const parts = [key, value, ...own.flatMap((header) => [header.key, header.value])];
  return `${withTime ? timestampMs : ''} ${parts.map((part) => part && hash('sha1', part, 'base64')).join()}`;
}

/**
 * Finds the source record that a target's last record is a copy of. Records can be alike, so it takes the one whose
 * predecessors agree furthest back, and of equals the first, which can never skip a record.
 */
export class TailMatch {
  best: { offset: number; length: number } | undefined;
  readonly #tail: readonly string[];
  readonly #earliest: number;
  readonly #seen: string[] = [];

  /** `tail` is the fingerprints of the target's last records. The copy is known to have reached `earliest`. */
  constructor(tail: readonly string[], earliest: number) {
    this.#tail = tail;
    this.#earliest = earliest;
  }

  get isWhole(): boolean {
    return this.best?.length === this.#tail.length;
  }

  /** Takes the source's records in order. */
  add(offset: number, print: string): void {
    const [tail, seen] = [this.#tail, this.#seen];
    if (seen.push(print) > 2 * tail.length) seen.splice(0, tail.length);
    let length = 0;
    while (length < tail.length && seen.at(-1 - length) === tail.at(-1 - length)) length++;
    if (offset >= this.#earliest && length > (this.best?.length ?? 0)) this.best = { offset, length };
  }
}
