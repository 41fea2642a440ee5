import { isBrokerError } from '../kafka/errors.ts';
import { findOffset } from '../kafka/offsets.ts';
import { sleep } from '../model/clock.ts';
import type { Link } from '../routes/link.ts';
import type { FlowContext } from './context.ts';
import type { Crew } from './crew.ts';
import { type Cursor, firstUnconfirmed } from './cursor.ts';
import { FlowState } from './flow-state.ts';
import type { Selection } from './selection.ts';
import { explainStop, type Stoppage } from './stop.ts';
import { SHARDS, shardOf } from './stored.ts';

const POLL_MS = 50;
/** A run that ends by itself outlasts elections and restarts, but not a cluster that stays away. */
const GIVE_UP_AFTER_MS = 45_000;
/** What is left of a partition whose position is not known yet, so that learning it counts as progress. */
const UNKNOWN_LAG = 2 ** 32;

/** The source offset that each unfinished partition of a topic must reach. */
type Goals = Map<number, number>;

/** Waits until what the source held at the start is copied, by this worker or another, or cannot be. */
export class CatchUp {
  readonly #flow: FlowContext;
  readonly #crew: Crew;
  readonly #selection: Selection;
  readonly #others: FlowState;
  /** A topic has no goals until it has a link. */
  readonly #open: Map<string, Goals | undefined>;
  readonly #failed: Stoppage[] = [];

  constructor(flow: FlowContext, crew: Crew, selection: Selection) {
    this.#flow = flow;
    this.#crew = crew;
    this.#selection = selection;
    this.#others = new FlowState(flow.target);
    const topics = [
      ...selection.links.map(({ source }) => source.name),
      ...selection.delayed,
      ...selection.blocked.keys(),
    ];
    this.#open = new Map(topics.map((topic) => [topic, undefined]));
  }

  /** Returns what could not be copied. */
  async run(signal: AbortSignal): Promise<Stoppage[]> {
    const { clock, faults } = this.#flow;
    for (let best = { left: Infinity, atMs: 0 }; ; await sleep(clock, POLL_MS, signal)) {
      const left = await this.#look(signal);
      if (this.#open.size === 0) return this.#failed;
      if (left < best.left) best = { left, atMs: clock.nowMs() };
      const fault = faults.review();
      if (fault && clock.nowMs() - best.atMs > GIVE_UP_AFTER_MS) throw fault.error;
    }
  }

  /** Closes the topics that are finished, and returns how much is left of the others. */
  async #look(signal: AbortSignal): Promise<number> {
    const { links, delayed, blocked } = this.#selection;
    const ready = links.filter(({ source }) => this.#open.has(source.name) && !delayed.has(source.name));
    const aim = async (link: Link) => this.#open.set(link.source.name, await this.#goalsOf(link, signal));
    await Promise.all(ready.filter(({ source }) => !this.#open.get(source.name)).map(aim));
    if ((this.#crew.assigned?.size ?? SHARDS) < SHARDS)
      await this.#others.catchUp(
        ready.flatMap((link) => link.journals),
        signal,
      );

    const byName = new Map(ready.map((link) => [link.source.name, link]));
    let left = 0;
    for (const [topic, goals] of this.#open) {
      const link = byName.get(topic);
      const ofTopic = delayed.has(topic) ? UNKNOWN_LAG : link && goals && !link.held ? this.#leftOf(link, goals) : 0;
      left += ofTopic;
      if (ofTopic > 0) continue;
      // A topic with no link that is not blocked either was deleted or retired.
      const stoppage = blocked.get(topic) ?? (link?.held && heldTopic(link, this.#flow.selector));
      if (stoppage) this.#failed.push(stoppage);
      this.#open.delete(topic);
    }
    return left;
  }

  async #goalsOf(link: Link, signal: AbortSignal): Promise<Goals> {
    const endOf = (partition: number) =>
      findOffset(this.#flow.source, { topic: link.source, partition }, 'committed-end', signal).catch(
        (error: unknown) => {
          // The copy meets the same refusal, and stops the partition.
          if (isBrokerError(error, 'TOPIC_AUTHORIZATION_FAILED')) return Number.MAX_SAFE_INTEGER;
          throw error;
        },
      );
    return new Map(
      (await Promise.all(Array.from({ length: link.partitions }, (_, partition) => endOf(partition)))).entries(),
    );
  }

  #leftOf(link: Link, goals: Goals): number {
    let left = 0;
    for (const [partition, end] of goals) {
      const cursor = this.#cursorOf(link, partition);
      const stop = cursor?.stop?.resumeAt === undefined ? cursor?.stop : undefined;
      const behind = cursor && !cursor.stop ? Math.max(0, end - firstUnconfirmed(cursor)) : UNKNOWN_LAG;
      if (stop) this.#failed.push(explainStop(stop, link.source.name, partition, this.#flow.selector));
      if (stop || behind === 0) goals.delete(partition);
      else left += behind;
    }
    return left;
  }

  /** Our own cursors count once they are settled, so that a stop from an earlier run gets its retry first. */
  #cursorOf(link: Link, partition: number): Cursor | undefined {
    const shard = shardOf(link.source.id, partition);
    if (this.#crew.assigned?.has(shard) === false) return this.#others.cursor(link, partition);
    const copy = this.#crew.shards.get(shard)?.copyOf(link, partition);
    return copy?.state === 'stopped' || (copy?.state === 'flowing' && !copy.cursor.stop) ? copy.cursor : undefined;
  }
}

function heldTopic({ source, held }: Link, selector: string): Stoppage {
  const remedy =
    held === 'paused'
      ? `To go on, run: kferry unpause ${selector}`
      : 'To return to this direction, run "kferry failback".';
  return {
    topic: source.name,
    code: String(held),
    message: `${source.name} is not copied, because it is ${held === 'paused' ? 'paused' : 'failed over'}.`,
    remedy,
  };
}
