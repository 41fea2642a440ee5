import type { Cluster } from '../kafka/cluster.ts';
import { BrokerError, throwOnError } from '../kafka/errors.ts';
import { FETCH_TIMEOUT_MS, type FetchResponse, fetchApi } from '../kafka/fetch.ts';
import type { Leader } from '../kafka/leaders.ts';
import { Wakeup } from '../model/wakeup.ts';
import type { FetchBudget } from './budget.ts';
import { FetchSession } from './fetch-session.ts';
import { leastFetchBytes } from './grain.ts';
import { type Intake, isHindrance } from './intake.ts';

const LEAST_PARTITION_BYTES = 128 * 1024;
/** What the codecs allocate is freed only between turns of the event loop, so one response may cause only so much work. */
const RESPONSE_WORK_BYTES = 6 * 2 ** 20;
/** A waiting fetch cannot be amended, so the wait is short after a change, and grows while nothing comes. */
const SHORTEST_WAIT_MS = 10;
const LONGEST_WAIT_MS = 500;
const SESSION_ERRORS = [70, 71, 106];
const bulkFetch = { ...fetchApi, unhurried: true };

export interface LaneContext {
  source: Cluster;
  budget: FetchBudget;
  maxBytes(): number;
  /** The intake has left the lane, and needs its leader found again. */
  evicted(intake: Intake, error: unknown): void;
  /** A response that took this long has left the intake behind. */
  trailing(intake: Intake, tookMs: number): void;
}

/** One connection's fetch loop. It runs while it has partitions. */
export class FetchLane {
  /** When the last answered fetch was sent: nothing that it left out existed then. */
  heardAtMs = 0;
  readonly #context: LaneContext;
  readonly #broker: number;
  readonly #name: string;
  readonly #leaders = new Map<Intake, Leader>();
  readonly #byPartition = new Map<string, Intake>();
  readonly #session = new FetchSession<Intake>();
  readonly #touched = new Set<Intake>();
  /** Left out until the target has taken some of their records. */
  readonly #held = new Set<Intake>();
  /** The source has more for these than they have fetched. */
  readonly #behind = new Set<Intake>();
  readonly #wakeup = new Wakeup();
  readonly #ring = () => this.#wakeup.ring();
  #waitMs = SHORTEST_WAIT_MS;
  /** The `work` of the last response that had records. */
  #work = 0;
  #running = false;

  constructor(context: LaneContext, broker: number, name: string) {
    this.#context = context;
    this.#broker = broker;
    this.#name = name;
  }

  add(intake: Intake, leader: Leader): void {
    this.#leaders.set(intake, leader);
    this.#byPartition.set(leader.topic.id + leader.partition, intake);
    this.#waitMs = SHORTEST_WAIT_MS;
    this.touch(intake);
    if (!this.#running) void this.#run();
  }

  remove(intake: Intake): void {
    if (!this.#leaders.delete(intake)) return;
    this.#byPartition.delete(intake.topic.id + intake.partition);
    this.#behind.delete(intake);
    this.touch(intake);
  }

  /** The intake's position or appetite has changed. */
  touch(intake: Intake): void {
    this.#touched.add(intake);
    this.#wakeup.ring();
  }

  /** Whether the last answer covered this partition at its present position. */
  covers(intake: Intake): boolean {
    return this.#session.get(intake)?.offset === intake.fetchAt;
  }

  async #run(): Promise<void> {
    this.#running = true;
    try {
      while (this.#leaders.size > 0) await this.#step();
    } catch (error) {
      this.#session.answered(undefined);
      for (const intake of this.#leaders.keys()) this.#evict(intake, error);
    }
    this.#running = false;
  }

  async #step(): Promise<void> {
    const { source, budget } = this.#context;
    const { clock } = source.runtime;
    const channel = await source.channel(this.#broker, this.#name);
    this.#updateSession();
    if (this.#leaders.size === 0) return;
    if (this.#session.size === 0 || !budget.hasRoom(this.#ring)) return this.#wakeup.wait(clock, LONGEST_WAIT_MS);
    if (budget.delayMs() > 0) return this.#wakeup.wait(clock, budget.delayMs());

    // A held partition must not wait behind idle ones, so then we do the waiting, where it can be cut short.
    const polling = this.#held.size > 0;
    const [sentAtMs, sentAtWallMs] = [clock.nowMs(), clock.wallMs()];
    const limits = { maxWaitMs: polling ? 0 : this.#waitMs, maxBytes: this.#maxBytes(), readCommitted: true };
    // While we open batches the socket fills by itself.
    const api = this.#work > 0 ? fetchApi : bulkFetch;
    const response = await channel.call(api, { ...limits, ...this.#session.nextRequest() }, FETCH_TIMEOUT_MS);
    this.#session.answered(response);
    if (SESSION_ERRORS.includes(response.errorCode)) return;
    throwOnError(response.errorCode, `read from cluster ${source.name}`);
    if (response.throttleTimeMs === 0) this.heardAtMs = sentAtWallMs;

    if (this.#deliver(response, sentAtMs) > 0) return;
    this.#waitMs = Math.min(LONGEST_WAIT_MS, this.#waitMs * 2);
    if (polling && this.#touched.size === 0) await this.#wakeup.wait(clock, SHORTEST_WAIT_MS);
  }

  #maxBytes(): number {
    return Math.ceil(Math.min(this.#context.maxBytes(), RESPONSE_WORK_BYTES / this.#work));
  }

  #updateSession(): void {
    // A Produce request takes one batch of each partition, so it is fullest when all partitions advance together.
    const shareBytes = Math.max(LEAST_PARTITION_BYTES, this.#maxBytes() / Math.max(1, this.#behind.size));
    for (const intake of this.#touched) {
      const leader = this.#leaders.get(intake);
      const appetite = leader ? intake.appetite : 'none';
      if (appetite === 'soon') this.#held.add(intake);
      else this.#held.delete(intake);
      if (!leader || appetite !== 'now') {
        this.#session.forget(intake);
        continue;
      }
      const { topic, partition, leaderEpoch } = leader;
      const { fetchAt: offset, lastFetchedEpoch, grain } = intake;
      const maxBytes = Math.floor(Math.min(Math.max(shareBytes, leastFetchBytes(grain)), this.#context.maxBytes()));
      this.#session.want(intake, { topic, partition, leaderEpoch, offset, lastFetchedEpoch, maxBytes });
    }
    this.#touched.clear();
  }

  /** Returns the size of the records. */
  #deliver({ partitions, frame }: FetchResponse, sentAtMs: number): number {
    const sizeBytes = partitions.reduce((sum, { records }) => sum + records.length, 0);
    const tookMs = this.#context.source.runtime.clock.nowMs() - sentAtMs;
    const load = this.#context.budget.hold([frame], sizeBytes);
    this.#context.budget.fetched(sizeBytes, sentAtMs);
    let workBytes = 0;
    try {
      for (const fetched of partitions) {
        const intake = this.#byPartition.get(fetched.topicId + fetched.partition);
        if (!intake) continue;
        this.#touched.add(intake);
        if (fetched.errorCode !== 0 && !isHindrance(fetched.errorCode)) {
          const doing = `read ${intake.topic.name}-${intake.partition} on cluster ${this.#context.source.name}`;
          this.#evict(intake, new BrokerError(fetched.errorCode, doing));
        } else if (intake.appetite === 'now' && this.covers(intake)) {
          intake.accept(fetched, load, this.heardAtMs);
          workBytes += intake.grain.work * fetched.records.length;
          this.#behind.delete(intake);
          if (intake.fetchAt >= fetched.lastStableOffset) continue;
          this.#behind.add(intake);
          if (fetched.records.length > 0) this.#context.trailing(intake, tookMs);
        }
      }
    } finally {
      load.release();
    }
    if (sizeBytes > 0) this.#work = workBytes / sizeBytes;
    return sizeBytes;
  }

  #evict(intake: Intake, error: unknown): void {
    this.remove(intake);
    this.#context.evicted(intake, error);
  }
}
