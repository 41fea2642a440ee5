// Keeps hold of a run until it ends: through outages, and through the brief takeovers by which `throttle` steers it.

import { newHolder } from '../journal/holder.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { BrokerError, isPassing } from '../kafka/errors.ts';
import { sleep } from '../model/clock.ts';
import { hasCode, KferryError, messageOf, present } from '../model/errors.ts';
import { type Log, silentLog } from '../model/log.ts';
import { plural } from '../model/units.ts';
import { conduct } from './conduct.ts';
import type { StateOptions } from './home.ts';
import { isInFlight } from './move.ts';
import type { Progress } from './progress.ts';
import type { RunResult } from './result.ts';
import { headerEntry, isUnfinished, type Run, readHeader, readRun } from './run-format.ts';
import { RunSettings } from './run-settings.ts';
import type { Entries, OpenOptions, StateHome, Store } from './store.ts';
import { storedResult } from './stored-result.ts';
import { Watch } from './watch.ts';

const DEFAULT_PATIENCE_MS = 60_000;
/** A run outlasts this many times its patience of a cluster that does not answer. */
const OUTAGE_PATIENCES = 5;
const REOPEN_MS = 300;

export interface FollowOptions extends StateOptions {
  /** How long a move waits for a broker that is down before it is given up. */
  patienceMs?: number;
  log?: Log;
  /** Called about once a second. */
  onProgress?: (progress: Progress) => void;
}

/** What an owner tells `status` with each write. */
export type OwnerNote = Pick<Progress, 'bytesPerSecond' | 'timeLeftMs' | 'backingOff' | 'stalls'>;

interface Opening extends Pick<OpenOptions, 'ifAlive' | 'replicas'> {
  /** Checks the state under the first claim, and stores the run that is to be conducted. */
  begin: (store: Store, label: string) => Promise<Run>;
}

export class Owner {
  readonly #cluster: Cluster;
  readonly #home: StateHome;
  readonly #options: FollowOptions & { log: Log; patienceMs: number };
  readonly #holder;
  readonly #watch: Watch;
  #note: OwnerNote | undefined;
  #workedAtMs = 0;
  /** Why the run is cancelling itself. */
  #denial: unknown;

  constructor(cluster: Cluster, home: StateHome, options: FollowOptions) {
    this.#cluster = cluster;
    this.#home = home;
    this.#options = {
      ...options,
      log: options.log ?? silentLog,
      patienceMs: options.patienceMs ?? DEFAULT_PATIENCE_MS,
    };
    this.#holder = newHolder(cluster.runtime.random);
    this.#watch = new Watch(cluster);
  }

  /** Rejects with the signal's reason when it aborts, which leaves the run paused. */
  async follow({ begin, ...opening }: Opening): Promise<RunResult> {
    let store = await this.#open(opening);
    let run = await begin(store, this.#holder.label).catch((error: unknown) =>
      store.close().then(() => Promise.reject(error)),
    );
    this.#workedAtMs = this.#cluster.runtime.clock.nowMs();
    try {
      for (;;) {
        const result = await this.#attempt(store, run).finally(() => store.close());
        if (result && this.#denial) throw this.#denial;
        if (result) return result;
        const next = await this.#reopen(run, store);
        if ('complete' in next) return next;
        store = next;
        run = present(readRun(store.entries));
      }
    } catch (error) {
      if (isUnfinished(run.header)) this.#tellOfPause(run);
      throw error;
    }
  }

  #open(opening: Pick<OpenOptions, 'ifAlive' | 'replicas'>): Promise<Store> {
    return this.#home.open({ ...opening, holder: this.#holder, note: () => this.#note, signal: this.#options.signal });
  }

  /** Undefined when the run must be taken up again from what is stored. */
  async #attempt(store: Store, run: Run): Promise<RunResult | undefined> {
    const { log, patienceMs, signal } = this.#options;
    const cluster = this.#cluster;
    const onProgress = (progress: Progress) => {
      const { bytesPerSecond, timeLeftMs, backingOff, stalls } = progress;
      this.#note = { bytesPerSecond, timeLeftMs, backingOff, stalls: stalls.slice(0, 10) };
      this.#workedAtMs = cluster.runtime.clock.nowMs();
      this.#options.onProgress?.(progress);
    };
    const settings = new RunSettings(cluster, store, log);
    try {
      return await conduct({ cluster, store, settings, watch: this.#watch, patienceMs, log, onProgress, signal }, run);
    } catch (error) {
      if (signal?.aborted) store.doubt();
      const untouched = run.moves.every(({ phase }) => phase === 'pending' || phase === 'started');
      if (error instanceof BrokerError && error.denied && untouched && run.header.state === 'running') {
        // All or none: a run that lacks a right leaves nothing behind.
        this.#denial = error;
        await store.write(
          new Map([headerEntry({ ...run.header, state: 'cancelling', cancelledBy: this.#holder.label })]),
        );
      } else {
        this.#rideOut(error);
      }
      return undefined;
    }
  }

  #rideOut(error: unknown): void {
    const { log, patienceMs, signal } = this.#options;
    signal?.throwIfAborted();
    if (hasCode(error, 'CLAIM_LOST')) return log.debug(messageOf(error));
    const outageMs = this.#cluster.runtime.clock.nowMs() - this.#workedAtMs;
    if (!(isPassing(error) || hasCode(error, 'STATE_UNAVAILABLE')) || outageMs > OUTAGE_PATIENCES * patienceMs)
      throw error;
    log.warn(`${messageOf(error)} Trying again.`);
  }

  /** The store again or, if another process has cancelled or finished the run, how it stands. */
  async #reopen(run: Run, earlier: Store): Promise<Store | RunResult> {
    const { signal } = this.#options;
    const remembered = new Map(earlier.entries);
    for (;;) {
      await sleep(this.#cluster.runtime.clock, REOPEN_MS, signal);
      try {
        const entries = await this.#home.read(signal);
        if (this.#isTakenOver(run, entries)) return await storedResult(this.#cluster, entries, signal);
        const store = await this.#reclaim(run, remembered);
        if (store) return store;
      } catch (error) {
        this.#rideOut(error);
      }
    }
  }

  /** Undefined when another process got there first. A claim that is not handed on is released, or it would stay alive. */
  async #reclaim(run: Run, remembered: Entries): Promise<Store | undefined> {
    const store = await this.#open({ ifAlive: 'wait' });
    let kept = false;
    try {
      // Somebody has deleted the state.
      if (!readHeader(store.entries)) await store.write(remembered);
      kept = !this.#isTakenOver(run, store.entries);
      return kept ? store : undefined;
    } finally {
      if (!kept) await store.close();
    }
  }

  #isTakenOver(run: Run, entries: Entries): boolean {
    const header = readHeader(entries);
    if (!header) return false;
    if (header.id !== run.header.id) {
      run.header = { ...run.header, state: 'done' };
      throw new KferryError({
        code: 'RUN_REPLACED',
        message: `Another process ended this run, and ${header.startedBy} has started a new one.`,
        remedy: '"kferry status" shows it.',
      });
    }
    const ours =
      header.state === 'running' || (header.state === 'cancelling' && header.cancelledBy === this.#holder.label);
    return !ours;
  }

  #tellOfPause({ moves }: Run): void {
    const inFlight = moves.filter(({ phase }) => isInFlight(phase)).length;
    const rest = inFlight > 0 ? ` Kafka goes on with ${plural(inFlight, 'move')} in flight, at the same throttle.` : '';
    this.#options.log.warn(`The run is paused.${rest} "kferry resume" goes on, and "kferry cancel" ends it.`);
  }
}
