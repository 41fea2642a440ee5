import type { Claim } from '../journal/claim.ts';
import { Journal } from '../journal/journal.ts';
import { findOffset } from '../kafka/offsets.ts';
import { sourceOffset } from '../model/offsets.ts';
import type { Link } from '../routes/link.ts';
import { newProducerIdHigh } from '../routes/origin.ts';
import type { FlowContext } from './context.ts';
import { type Cursor, newCursor } from './cursor.ts';
import { seizeShard } from './seize.ts';
import { cursorKey, loadCursor } from './stored.ts';

/** Finds where a partition of one shard goes on: in its journal, in that of a mirror that had the topic before, or at the start. */
export class CursorFinder {
  readonly #flow: FlowContext;
  readonly #claim: Claim;
  readonly #inherited = new Map<string, Promise<Journal>>();

  constructor(flow: FlowContext, claim: Claim) {
    this.#flow = flow;
    this.#claim = claim;
  }

  async find(link: Link, partition: number): Promise<{ cursor: Cursor; isNew: boolean }> {
    for (const [tenure, name] of [...link.journals.entries()].reverse()) {
      const journal = name === this.#claim.journal.topic ? this.#claim.journal : await this.#fenced(name, link);
      const stored = journal.entries.get(cursorKey(link, partition, tenure));
      if (stored) return { cursor: loadCursor(stored, journal.where), isNew: false };
    }
    const { source } = this.#flow;
    const start =
      link.startOffsets[partition] ??
      (await findOffset(source, { topic: link.source, partition }, 'start', this.#claim.ended));
    return { cursor: newCursor(sourceOffset(start), newProducerIdHigh(source.runtime.random)), isNew: true };
  }

  #fenced(name: string, link: Link): Promise<Journal> {
    const key = `${name} ${link.source.id} ${link.journals.length}`;
    const fenced = this.#inherited.getOrInsertComputed(key, () => this.#fence(name));
    fenced.catch(() => this.#inherited.delete(key));
    return fenced;
  }

  /** The registry already names us, so the earlier mirror leaves this topic out when it claims its shard back. */
  async #fence(name: string): Promise<Journal> {
    const ours = this.#claim;
    const journal = new Journal(this.#flow.target, name, ours.journal.partition);
    await journal.catchUp(ours.ended);
    if (journal.topicId === undefined) return journal;
    const theirs = await seizeShard(journal, ours.holder, ours.ended);
    ours.settledAtMs = Math.max(ours.settledAtMs, theirs.settledAtMs);
    await theirs.release();
    return journal;
  }
}
