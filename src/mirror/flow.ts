import type { Config } from '../config/config.ts';
import type { Flow } from '../config/flows.ts';
import { type Holder, LEASE_MS } from '../journal/format.ts';
import { coalesce } from '../kafka/coalesce.ts';
import { abortable } from '../model/abort.ts';
import { sleep } from '../model/clock.ts';
import { hasCode, messageOf } from '../model/errors.ts';
import type { Log } from '../model/log.ts';
import type { Link } from '../routes/link.ts';
import { Takeover } from '../routes/takeover.ts';
import { TopicSync } from '../routes/topic-sync.ts';
import { openSchemaSync } from '../schemas/open.ts';
import type { SchemaSync } from '../schemas/sync.ts';
import { FetchBudget } from './budget.ts';
import { CatchUp } from './catch-up.ts';
import type { Chore, ChoreMaker } from './chore.ts';
import type { FlowContext, Tally } from './context.ts';
import { Crew } from './crew.ts';
import { Faults } from './faults.ts';
import { Fetcher } from './fetcher.ts';
import { FlowState } from './flow-state.ts';
import { type OpenFlow, selectorOf } from './open-flow.ts';
import { type FlowProgress, type Survey, surveyShard, surveyUnheld } from './progress.ts';
import { pruneMap } from './prune-map.ts';
import { REPORT_KEY } from './report.ts';
import { Selection } from './selection.ts';
import { Sender } from './sender.ts';
import type { Stoppage } from './stop.ts';
import { SHARDS } from './stored.ts';
import { outboxBytesFor, recentMsFor, roundTripMsTo } from './tuning.ts';
import { Turnstile } from './turnstile.ts';

const LAST_CHORE_ATTEMPTS = 5;
const REFRESH_MS = 3000;

export interface FlowOptions {
  config: Config;
  flow: Flow;
  holder: Holder;
  log: Log;
  region: string | undefined;
  /** For fetched records that the target has yet to take. */
  memoryBytes: number;
  chores: readonly ChoreMaker[];
}

/** One worker's part in one flow. */
export class FlowRunner {
  readonly #context: FlowContext;
  readonly #selection: Selection;
  readonly #crew: Crew;
  readonly #chores: Chore[];
  readonly #options: FlowOptions;
  readonly #tallies = new Map<string, Tally>();
  readonly #links = (): readonly Link[] => this.#selection.links;

  /** Throws when the flow cannot start. */
  static async start(open: OpenFlow, options: FlowOptions, signal: AbortSignal): Promise<FlowRunner> {
    const [roundTripMs, recentMs, schemas] = await Promise.all([
      roundTripMsTo(open.source, signal),
      recentMsFor(open.target, signal),
      openSchemaSync({ config: options.config, flow: options.flow, source: open.source, signal }),
    ]);
    const runner = new FlowRunner(open, options, { roundTripMs, recentMs, schemas }, signal);
    await runner.#context.refreshLinks();
    runner.#selection.throwIfAllRefused();
    await runner.#crew.ensureJournal(signal);
    return runner;
  }

  private constructor(
    open: OpenFlow,
    options: FlowOptions,
    found: { roundTripMs: number; recentMs: number; schemas: SchemaSync | undefined },
    signal: AbortSignal,
  ) {
    const { source, target, journal } = open;
    const { config, flow, log, region } = options;
    const { clock } = target.runtime;
    const faults = new Faults(target.runtime, log);
    const others = new FlowState(target);
    const ownerLives = (theirs: string, topicId: string, until?: AbortSignal) =>
      others.isServed(theirs, topicId, until);
    const takeover = flow.mirror.takeover && new Takeover(source, target, flow.mirror.takeover);
    const takeOver = takeover?.begin.bind(takeover);
    const review = found.schemas?.review.bind(found.schemas);
    const topics = new TopicSync({ flow, config, source, target, journal, region, log, ownerLives, takeOver, review });
    // A call that comes while a refresh is under way gets the next one.
    const refreshLinks = coalesce<void, void>(async (calls) => {
      this.#apply(await topics.refresh(signal));
      return calls;
    });
    this.#options = options;
    this.#selection = new Selection(log, faults);
    const budget = new FetchBudget(clock, options.memoryBytes, flow.mirror.bandwidthBytesPerSecond);
    this.#context = {
      source,
      target,
      clock,
      log,
      faults,
      refreshLinks,
      budget,
      fetcher: new Fetcher(source, budget, found.roundTripMs, faults, signal),
      sender: new Sender(target),
      syncs: new Turnstile(clock),
      outboxBytes: outboxBytesFor(found.roundTripMs),
      recentMs: found.recentMs,
      selector: selectorOf(flow),
      tallyOf: (topic) => this.#tallyOf(topic),
    };
    this.#crew = new Crew(this.#context, journal, options.holder, this.#links);
    const hasLease = () => this.#crew.shards.get(0)?.claim.hasLease() ?? false;
    const put = (key: string, value: unknown) => this.#crew.shards.get(0)?.put(key, value);
    const choreContext = { config, flow, source, target, journal, log, links: this.#links, hasLease, put };
    this.#chores = [pruneMap, ...options.chores].flatMap((make) => make(choreContext) ?? []);
  }

  /** Copies until the signal aborts, and then hands over. */
  async run(signal: AbortSignal): Promise<void> {
    const { clock, refreshLinks } = this.#context;
    const refresh = async () => {
      await sleep(clock, REFRESH_MS, signal);
      await abortable(refreshLinks(), signal);
    };
    const chores = this.#chores.map((chore) =>
      this.#context.faults.repeat(chore.activity, signal, async () => {
        const mine = this.#crew.shards.has(0);
        if (mine) await chore.run(signal);
        await sleep(clock, mine ? chore.everyMs : 500, signal);
      }),
    );
    await Promise.all([
      this.#crew.run(this.#options.flow.mirror, signal),
      this.#context.faults.repeat('reading its topics and routes', signal, refresh),
      ...chores,
    ]);
  }

  /** Beside `run`: waits until what the source holds now is copied, and returns what could not be. */
  async catchUp(signal: AbortSignal): Promise<Stoppage[]> {
    const stopped = await new CatchUp(this.#context, this.#crew, this.#selection).run(signal);
    await Promise.all(this.#crew.shards.values().map((shard) => shard.flush()));
    for (let attempt = 1; ; attempt++) {
      try {
        await this.#lastChores(signal);
        return stopped;
      } catch (error) {
        // A slow target lets the lease lapse, and the next heartbeat that it answers renews it.
        if (!hasCode(error, 'CLAIM_LOST') || attempt === LAST_CHORE_ATTEMPTS) throw error;
        await sleep(this.#context.clock, LEASE_MS, signal);
      }
    }
  }

  /** Call it every second: it also stores the cursors that have moved, and what `status` reads. */
  survey(): FlowProgress {
    const { flow } = this.#options;
    const { shards, notes, assigned } = this.#crew;
    const lasting = this.#context.faults.review();
    const fault = lasting && messageOf(lasting.error);
    const survey: Survey = { topics: new Map(), stopped: [...this.#selection.report.blocked] };
    const capped = this.#context.budget.delayMs() > 0;
    for (const [number, shard] of shards) {
      notes.set(number, { ...surveyShard(this.#context, shard.copies.values(), survey, capped), fault });
      void shard.flush();
    }
    const unheld = [...(assigned ?? [])].flatMap((number) => (shards.has(number) ? [] : (notes.get(number) ?? [])));
    surveyUnheld(survey, this.#tallies, unheld, this.#context.clock.wallMs());
    this.#context.budget.share = (assigned?.size || SHARDS) / SHARDS;
    return {
      mirror: flow.mirror.name,
      source: flow.source.name,
      target: flow.target.name,
      state: assigned ? 'running' : 'starting',
      shards: shards.size,
      fetchedBytes: this.#context.budget.fetchedBytes,
      sentBytes: this.#context.sender.sentBytes,
      topics: [...survey.topics.values()],
      stopped: survey.stopped,
      bottleneck: shards
        .keys()
        .map((number) => notes.get(number)?.bottleneck)
        .find(Boolean),
      fault,
    };
  }

  /** Where another worker owns shard 0, groups are its to translate, and it gets the time for that. */
  async #lastChores(signal: AbortSignal): Promise<void> {
    const { clock } = this.#context;
    const chores = this.#chores.filter((chore) => chore.beforeExit);
    const waitMs =
      this.#options.flow.mirror.groups.length > 0 ? 3 * Math.max(0, ...chores.map((chore) => chore.everyMs)) : 0;
    const deadlineMs = clock.nowMs() + waitMs;
    const isComing = () => clock.nowMs() < deadlineMs || (waitMs > 0 && (this.#crew.assigned?.has(0) ?? true));
    while (!this.#crew.shards.has(0) && isComing()) await sleep(clock, 50, signal);
    for (const chore of this.#crew.shards.has(0) ? chores : []) await chore.run(signal);
  }

  #apply(found: Awaited<ReturnType<TopicSync['refresh']>>): void {
    this.#selection.update(found);
    this.#context.fetcher.review();
    for (const shard of this.#crew.shards.values()) shard.serve(this.#links());
    this.#crew.shards.get(0)?.put(REPORT_KEY, this.#selection.report);
  }

  #tallyOf(topic: string): Tally {
    return this.#tallies.getOrInsertComputed(topic, () => ({ records: 0, bytes: 0, droppedBytes: 0 }));
  }
}
