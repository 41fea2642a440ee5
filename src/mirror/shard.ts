import type { Claim } from '../journal/claim.ts';
import { LEASE_MS } from '../journal/format.ts';
import { abortable } from '../model/abort.ts';
import { backoffMs, sleep } from '../model/clock.ts';
import type { Link } from '../routes/link.ts';
import type { FlowContext } from './context.ts';
import { type Keeper, PartitionCopy } from './copy.ts';
import { CursorFinder } from './find-cursor.ts';
import { mapKey, segmentRecord, writeSegments } from './offsets-topic.ts';
import { completeAtOf, type ShardNote } from './report.ts';
import { explainStop, type Stop } from './stop.ts';
import { cursorKey, SERVING_KEY, SHARDS, shardOf, storeCursor } from './stored.ts';

/** A cursor is rewritten for every promise, so the runs that it carries are kept few. */
const SEAL_AT_RUNS = 128;
const SEGMENT_RUNS = 16_384;
/** How long a handover waits for trains that are out. */
const DRAIN_MS = 1000;

const keyOf = (link: Link, partition: number) => cursorKey(link, partition, link.journals.length - 1);

/** One claimed partition of a flow's journal, and the copies whose cursors it holds. It lasts as long as its claim. */
export class Shard implements Keeper {
  readonly claim: Claim;
  readonly copies = new Map<string, PartitionCopy>();
  readonly #flow: FlowContext;
  readonly #finder: CursorFinder;
  readonly #before: ShardNote | undefined;
  #wanted = new Map<string, { link: Link; partition: number }>();
  readonly #opening = new Set<string>();
  readonly #dirty = new Set<PartitionCopy>();
  readonly #entries = new Map<string, unknown>();
  readonly #sealing = new Set<PartitionCopy>();
  readonly #announced = new WeakMap<PartitionCopy, Stop>();
  #urgent = false;
  #flushing: Promise<void> | undefined;

  /** `before` is the last owner's note. */
  constructor(flow: FlowContext, claim: Claim, before: ShardNote | undefined) {
    this.#flow = flow;
    this.claim = claim;
    this.#before = before;
    this.#finder = new CursorFinder(flow, claim);
  }

  get number(): number {
    return this.claim.journal.partition;
  }

  copyOf(link: Link, partition: number): PartitionCopy | undefined {
    return this.copies.get(keyOf(link, partition));
  }

  /** Copies this shard's partitions of these links, and no others. */
  serve(links: readonly Link[]): void {
    this.#wanted = new Map();
    for (const link of links) {
      const first = (this.number - shardOf(link.source.id, 0) + SHARDS) % SHARDS;
      for (let partition = first; partition < link.partitions; partition += SHARDS) {
        this.#wanted.set(keyOf(link, partition), { link, partition });
      }
    }
    for (const [key, copy] of this.copies) {
      const wanted = this.#wanted.get(key);
      if (wanted) copy.review(wanted.link);
      else if (copy.state !== 'closed') void this.#retire(key, copy);
    }
    for (const key of this.#wanted.keys()) if (!this.copies.has(key) && !this.#opening.has(key)) void this.#open(key);
    this.put(SERVING_KEY, [...new Set(this.#wanted.values().map(({ link }) => link.source.id))]);
  }

  /** Stores an entry beside the cursors, if it has changed. */
  put(key: string, value: unknown): void {
    if (JSON.stringify(this.#entries.get(key) ?? this.claim.entries.get(key)) === JSON.stringify(value)) return;
    this.#entries.set(key, value);
    void this.flush();
  }

  save(copy: PartitionCopy, when: 'now' | 'soon'): void {
    this.#dirty.add(copy);
    if (when === 'now') void this.flush();
  }

  /** Resolves when all that has changed is stored, or the claim has ended. */
  flush(): Promise<void> {
    this.#urgent ||= this.#dirty.size > 0 || this.#entries.size > 0;
    if (this.#urgent) this.#flushing ??= this.#writeWhileUrgent();
    return this.#flushing ?? Promise.resolve();
  }

  /** Hands the shard over: the next owner finds every cursor as it is now. */
  async close(): Promise<void> {
    const { clock } = this.#flow;
    this.#wanted.clear();
    const closed = Promise.all(this.copies.values().map((copy) => copy.close()));
    const impatience = new AbortController();
    const cancel = clock.after(DRAIN_MS, () => impatience.abort());
    await abortable(closed, impatience.signal).catch(() => {
      this.claim.settledAtMs = clock.nowMs() + 2 * LEASE_MS;
    });
    cancel();
    await this.flush();
    await this.claim.release();
  }

  async #open(key: string): Promise<void> {
    const { clock, faults, syncs, target } = this.#flow;
    const { ended } = this.claim;
    this.#opening.add(key);
    for (let attempt = 0, wanted = this.#wanted.get(key); wanted && !ended.aborted; wanted = this.#wanted.get(key)) {
      try {
        const { link, partition } = wanted;
        const { cursor, isNew } = await syncs.pass(() => this.#finder.find(link, partition));
        const latest = this.#wanted.get(key);
        if (!latest || ended.aborted) break;
        const completeAtMs =
          this.#before && !isNew ? completeAtOf(this.#before, latest.link.source.name) : clock.wallMs();
        const copy = new PartitionCopy(this.#flow, this, { ...latest, cursor, completeAtMs });
        this.copies.set(key, copy);
        if (!isNew && !this.claim.entries.has(key)) this.save(copy, 'now');
        break;
      } catch (error) {
        if (!ended.aborted) faults.failed('finding where to start', error);
        await sleep(clock, backoffMs(attempt++, target.runtime.random), ended).catch(() => {});
      }
    }
    this.#opening.delete(key);
  }

  /** The key stays taken until the cursor is stored, so that a copy which comes back starts from it. */
  async #retire(key: string, copy: PartitionCopy): Promise<void> {
    await copy.close();
    await this.flush();
    this.copies.delete(key);
  }

  async #writeWhileUrgent(): Promise<void> {
    // The other partitions of the same fetch are about to ask too.
    await Promise.resolve();
    try {
      while (this.#urgent) {
        this.#urgent = false;
        const changes = new Map(this.#entries);
        const afterwards = [...this.#dirty].map((copy) => this.#checkpoint(copy, changes));
        this.#dirty.clear();
        this.#entries.clear();
        await this.claim.write(changes);
        for (const stored of afterwards) stored();
      }
    } catch (error) {
      this.claim.abandon(error);
    }
    this.#flushing = undefined;
  }

  /** Adds the copy's cursor to the changes, and returns what follows from its being durable. */
  #checkpoint(copy: PartitionCopy, changes: Map<string, unknown>): () => void {
    const { cursor } = copy;
    const { stop, idHigh } = cursor;
    const finishedRuns = cursor.sealedRuns + cursor.runs.length - 1;
    const promised = copy.outbox.promising();
    changes.set(keyOf(copy.link, copy.partition), storeCursor(cursor));
    return () => {
      promised();
      this.#announce(copy, stop);
      const count = Math.min(SEGMENT_RUNS, finishedRuns - cursor.sealedRuns);
      if (count >= SEAL_AT_RUNS && idHigh === cursor.idHigh && !this.#sealing.has(copy)) void this.#seal(copy, count);
      copy.advance();
    };
  }

  /** Only a stored stop is announced: a worker that has been replaced may see its successor's work as a fault. */
  #announce(copy: PartitionCopy, stop: Stop | undefined): void {
    const { log, selector } = this.#flow;
    const { link, partition } = copy;
    const before = this.#announced.get(copy);
    if (stop?.reason === before?.reason && stop?.offset === before?.offset) return;
    const fields = { topic: link.source.name, partition };
    if (stop) {
      const { message, remedy, code } = explainStop(stop, link.source.name, partition, selector);
      log.error(`${message} ${remedy.replaceAll('\n', ' ; ')}`, { ...fields, code });
      this.#announced.set(copy, stop);
    } else {
      log.info(`${link.source.name}-${partition} is copying again.`, fields);
      this.#announced.delete(copy);
    }
  }

  /** Moves runs that are already durable in the cursor to the offsets topic, so every owner numbers them alike. */
  async #seal(copy: PartitionCopy, count: number): Promise<void> {
    const { cursor, link, partition } = copy;
    const { idHigh } = cursor;
    this.#sealing.add(copy);
    try {
      const record = segmentRecord(mapKey(link, partition, cursor), cursor.sealedRuns, cursor.runs.copy(count));
      await writeSegments(this.#flow.target, this.number, [record], this.claim.ended);
      // A resync replaces the cursor's fields with its own copy of them.
      if (copy.state === 'flowing' && idHigh === cursor.idHigh) {
        cursor.runs.drop(count);
        cursor.sealedRuns += count;
      }
    } catch (error) {
      if (!this.claim.ended.aborted) this.#flow.faults.failed('storing the offset map', error);
    }
    this.#sealing.delete(copy);
    if (copy.state === 'flowing') this.save(copy, 'soon');
    copy.advance();
  }
}
