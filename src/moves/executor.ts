// The loop of a run: look at the cluster, step each move, store the phases, throttle, act, and start what fits.

import { emptiedBy } from '../balance/intent.ts';
import type { Cluster } from '../kafka/cluster.ts';
import type { BrokerError } from '../kafka/errors.ts';
import { sleep } from '../model/clock.ts';
import type { Log } from '../model/log.ts';
import { partitionName } from '../model/topics.ts';
import { Disks, diskLimitOf } from './disks.ts';
import { createPartitions, type Order, perform } from './effects.ts';
import { Monitor } from './monitor.ts';
import { addedBy, copiesOf, isCopying, isInFlight, isOver, type Phase, type TrackedMove } from './move.ts';
import type { Progress } from './progress.ts';
import type { Rate } from './rate.ts';
import { headerEntry, phaseEntries, type Run } from './run-format.ts';
import type { RunSettings } from './run-settings.ts';
import { Backlog, limitsFor } from './schedule.ts';
import { type Step, stepMove, type Terms } from './step.ts';
import type { Store } from './store.ts';
import { toThrottled } from './throttles.ts';
import type { Watch } from './watch.ts';

const SURVEY_MS = 1000;
const AUDIT_MS = 2000;
const [SHORTEST_REST_MS, LONGEST_REST_MS] = [15, 250];
/** Lifting a cordon takes a moment to reach the controller, which until then refuses the earlier order. */
const REVERT_ATTEMPTS = 10;

export interface Workplace {
  cluster: Cluster;
  store: Store;
  settings: RunSettings;
  watch: Watch;
  patienceMs: number;
  log: Log;
  onProgress(progress: Progress): void;
  signal?: AbortSignal;
}

export class Executor {
  readonly #place: Workplace;
  readonly #run: Run;
  readonly #monitor: Monitor;
  readonly #backlog = new Backlog<TrackedMove>();
  /** In flight, or chosen to start. */
  readonly #active = new Set<TrackedMove>();
  /** Chosen, but unable to start. They take no slot. */
  readonly #held = new Set<TrackedMove>();
  readonly #unstored = new Set<TrackedMove>();
  readonly #refusals = new Map<TrackedMove, number>();
  readonly #emptied: number[];
  #surveyedAtMs = -Infinity;
  #auditedAtMs = -Infinity;

  constructor(place: Workplace, run: Run) {
    this.#place = place;
    this.#run = run;
    this.#monitor = new Monitor(place, run);
    const named = new Set(run.moves.flatMap(({ to }) => to));
    this.#emptied = emptiedBy(run.header.intent).filter((broker) => !named.has(broker));
  }

  /** Returns when no move is left to start or to wait for. */
  async runMoves(): Promise<void> {
    const { cluster, signal } = this.#place;
    await this.#addPartitions();
    for (const move of this.#run.moves) if (isInFlight(move.phase)) this.#active.add(move);
    if (!this.#cancelling) this.#backlog.add(this.#run.moves.filter(({ phase }) => phase === 'pending'));
    await this.#monitor.checkHealth(this.#active);
    let changed = true;
    for (let restMs = 0; this.#active.size + this.#held.size + this.#backlog.size > 0;) {
      const survey = this.#nowMs() - this.#surveyedAtMs >= SURVEY_MS;
      if (!((changed || survey) && this.#startMore())) await sleep(cluster.runtime.clock, restMs, signal);
      const startedMs = this.#nowMs();
      changed = await this.#round(survey);
      // Resting as long as a round took keeps a large run from hogging the controller.
      const leastMs = Math.max(SHORTEST_REST_MS, changed ? 0 : this.#nowMs() - startedMs);
      restMs = Math.min(LONGEST_REST_MS, changed ? leastMs : Math.max(leastMs, restMs * 1.2));
    }
    this.#monitor.report([]);
  }

  get #cancelling(): boolean {
    return this.#run.header.state === 'cancelling';
  }

  get #rate(): Rate {
    const { rate } = this.#run.header;
    return rate === 'off' ? rate : Math.ceil(rate / this.#monitor.slowdown);
  }

  #nowMs(): number {
    return this.#place.cluster.runtime.clock.nowMs();
  }

  async #addPartitions(): Promise<void> {
    const { cluster, store, signal } = this.#place;
    const additions = this.#run.moves.filter(({ from, phase }) => from.length === 0 && phase === 'pending');
    for (const [topic, moves] of Map.groupBy(this.#cancelling ? [] : additions, (move) => move.topic)) {
      const error = await createPartitions(cluster, store, topic, moves, signal);
      const step: Step = error ? refusedBy(error, 'halted') : { phase: 'arrived' };
      for (const move of moves) this.#advance(move, step);
      await this.#storePhases();
    }
  }

  #startMore(): boolean {
    const limits = limitsFor(this.#rate, this.#run.header.maxMoves, this.#monitor.slowdown > 1);
    const chosen = this.#backlog.take([...this.#active].filter(isCopying), limits, this.#place.watch.leaderOf);
    for (const move of chosen) this.#active.add(move);
    return chosen.length > 0;
  }

  /** Returns whether any move changed phase. A survey also measures, and looks at the moves that are held. */
  async #round(survey: boolean): Promise<boolean> {
    const { cluster, store, signal } = this.#place;
    await store.hold();
    // A slow look must not make what it saw at its start seem to have stood for long.
    const lookedAtMs = this.#nowMs();
    await this.#look(survey);
    const orders = this.#decide(survey, lookedAtMs);
    const changed = this.#unstored.size > 0;
    await this.#storePhases();
    const unreached = await this.#throttle();
    const ready = orders.filter(({ move }) => !this.#lacksThrottle(move, unreached));
    const { accepted, refused } = await perform(cluster, store, ready, signal).catch((error: unknown) => {
      store.doubt();
      throw error;
    });
    for (const move of accepted) if (move.phase === 'started') this.#advance(move, { phase: 'copying' });
    for (const [move, error] of refused) this.#takeRefusal(move, error);
    await this.#storePhases();
    if (survey) this.#monitor.report([...this.#active, ...this.#held]);
    return changed;
  }

  async #look(survey: boolean): Promise<void> {
    const { watch, signal } = this.#place;
    const active = [...this.#active];
    await watch.readMoves(signal);
    const undecided = active.filter((move) => move.phase !== 'copying' || !watch.listed.has(partitionName(move)));
    await watch.readTopics(survey ? [...active, ...this.#held] : undecided, signal);
    const needsDisks = (move: TrackedMove) =>
      move.toDirs !== undefined || (move.phase === 'pending' && addedBy(move).some((id) => !watch.dirsOf(id)));
    if (survey || undecided.some(needsDisks))
      await watch.readSizes(survey ? [...active, ...this.#held] : active, signal);
    if (!survey) return;
    this.#monitor.measure(active.filter((move) => isCopying(move) && move.phase !== 'reverting'));
    await this.#monitor.checkHealth(this.#active);
    this.#surveyedAtMs = this.#nowMs();
  }

  #decide(survey: boolean, nowMs: number): Order[] {
    const { watch, store, patienceMs } = this.#place;
    const running = [...this.#active].filter((move) => move.phase !== 'pending' && isCopying(move));
    const terms: Terms = {
      nowMs,
      patienceMs,
      cancelling: this.#cancelling,
      settled: store.unsettledMs() === 0,
      busy: running.length + this.#backlog.size > 0,
    };
    const disks = new Disks(watch.dirsOf, diskLimitOf(this.#run.header.intent));
    for (const move of running) disks.reserve(move, (broker) => watch.copiedTo(move, broker) ?? 0);
    const stepOf = (move: TrackedMove) =>
      stepMove(move, watch.seen(move, move.phase === 'pending' ? disks.lacksRoom(move) : disks.overflows(move)), terms);

    for (const move of survey ? this.#held : []) {
      const step = stepOf(move);
      const freed = step.phase !== 'pending' && !isOver(step.phase);
      this.#advance(move, freed ? { phase: 'pending' } : step);
      if (freed) this.#backlog.add([move]);
      if (step.phase !== 'pending') this.#held.delete(move);
    }
    const orders: Order[] = [];
    for (const move of this.#active) {
      const step = stepOf(move);
      if (move.phase === 'pending' && isInFlight(step.phase)) disks.reserve(move);
      this.#advance(move, step);
      for (const effect of step.effects ?? []) orders.push({ move, effect });
      if (step.phase === 'pending') this.#held.add(move);
      if (!isInFlight(step.phase)) this.#active.delete(move);
    }
    return orders;
  }

  #advance(move: TrackedMove, { phase, trouble, wait }: Step): void {
    if (phase !== move.phase) this.#unstored.add(move);
    const sinceMs = phase === move.phase && wait?.cause === move.wait?.cause ? move.wait?.sinceMs : undefined;
    move.wait = wait && { ...wait, sinceMs: sinceMs ?? this.#nowMs() };
    // A move that ended before it could be reverted has had no trouble after all.
    move.trouble = trouble ?? (phase === 'arrived' ? undefined : move.trouble);
    move.phase = phase;
  }

  async #storePhases(): Promise<void> {
    const moves = [...this.#unstored];
    if (moves.length === 0) return;
    await this.#place.store.write(new Map(phaseEntries(this.#run, moves)));
    this.#unstored.clear();
    this.#monitor.tellOfEnded(moves.filter(({ phase }) => isOver(phase)));
    const deleted = moves.filter(({ trouble }) => trouble?.cause === 'deleted');
    await this.#place.settings.forgetTopics(deleted.map(({ topic }) => topic));
  }

  async #throttle(): Promise<Set<number>> {
    const { settings, store, watch, signal } = this.#place;
    if (this.#cancelling) return settings.cordon([], signal).then(() => new Set());
    if (this.#nowMs() - this.#auditedAtMs >= AUDIT_MS) {
      const rate = await settings.audit(signal);
      this.#auditedAtMs = this.#nowMs();
      if (rate !== undefined)
        await store.write(new Map([headerEntry((this.#run.header = { ...this.#run.header, rate }))]));
    }
    const active = [...this.#active];
    // Kafka refuses any replica list that names a cordoned broker, and so the earlier order of a reverted move.
    const reverting = active.some(({ phase }) => phase === 'reverting');
    await settings.cordon(reverting ? [] : this.#emptied.filter((id) => watch.downMs(id) === undefined), signal);
    const copying = active.filter((move) => isCopying(move) && watch.partitionOf(move));
    const moves = copying.map((move) => toThrottled(move, watch.leaderOf(move), this.#monitor.inflow(move)));
    return settings.throttle(moves, this.#rate, signal);
  }

  #lacksThrottle(move: TrackedMove, unreached: ReadonlySet<number>): boolean {
    if (move.phase === 'reverting' || move.phase === 'arrived' || this.#rate === 'off') return false;
    const copies = copiesOf(move, this.#place.watch.leaderOf(move));
    return copies.some(({ from, to }) => unreached.has(from) || unreached.has(to));
  }

  #takeRefusal(move: TrackedMove, error: BrokerError): void {
    const attempts = (this.#refusals.get(move) ?? 0) + 1;
    this.#refusals.set(move, attempts);
    if (move.phase === 'started' || move.phase === 'copying') this.#advance(move, refusedBy(error, 'reverting'));
    else if (attempts >= REVERT_ATTEMPTS) this.#advance(move, refusedBy(error, 'halted'));
  }
}

function refusedBy({ message }: BrokerError, phase: Phase): Step {
  return { phase, trouble: { cause: 'refused', detail: message } };
}
