import type { Config } from '../config/config.ts';
import { type Flow, flowName, flowsOf } from '../config/flows.ts';
import { newHolder } from '../journal/holder.ts';
import { abortable, onAbort } from '../model/abort.ts';
import { type Clock, sleep, systemClock } from '../model/clock.ts';
import { KferryError, messageOf, usageError } from '../model/errors.ts';
import { type Log, prefixed, silentLog } from '../model/log.ts';
import { loadAddons } from '../records/addons.ts';
import type { ChoreMaker } from './chore.ts';
import { FlowRunner } from './flow.ts';
import { type OpenOptions, openFlow } from './open-flow.ts';
import type { FlowProgress } from './progress.ts';
import type { Stoppage } from './stop.ts';

/** Fetched records in memory, for all of a worker's flows together. */
const MEMORY_BYTES = 32 * 2 ** 20;
const LEAST_FLOW_MEMORY_BYTES = 4 * 2 ** 20;
const RESTART_MS = 5000;
/** A handover that takes longer is given up: the claims then run out by themselves. */
const HANDOVER_MS = 5000;

export interface MirrorOptions extends OpenOptions {
  config: Config;
  log?: Log;
  /** Some of the config's flows, in place of all. */
  flows?: readonly Flow[];
  /** Where this process runs. Only flows whose target is there are run. */
  region?: string;
  /** Ends once all that the sources hold at the start is copied, or cannot be. */
  untilCaughtUp?: boolean;
  /** Called every second, and once at the end. */
  onProgress?: (flows: FlowProgress[]) => void;
  chores?: readonly ChoreMaker[];
}

export interface MirrorResult {
  /** Whether the run ended by itself, and not by its signal. */
  finished: boolean;
  flows: FlowProgress[];
  /** What a run until caught up could not copy. */
  stopped: (Stoppage & { flow: string })[];
}

/** Runs one worker. It throws only if no flow can start; after that it retries for ever, until the signal aborts. */
export async function runMirror(options: MirrorOptions): Promise<MirrorResult> {
  const flows = flowsToRun(options);
  loadAddons();
  const runtime = options.runtimeFor?.(flows[0].target);
  const worker = new Worker(options, flows, runtime?.clock ?? systemClock, runtime?.random ?? Math.random);
  return worker.run();
}

function flowsToRun({ config, flows = flowsOf(config), region }: MirrorOptions): [Flow, ...Flow[]] {
  // Clusters given by address have no region, and then it only says where this process is, for residency.
  const anywhere = region === undefined || config.clusters.values().every((cluster) => cluster.region === undefined);
  const [first, ...rest] = flows.filter(
    ({ mirror, target }) => mirror.topics.length > 0 && (anywhere || target.region === region),
  );
  if (first) return [first, ...rest];
  const noTopics = flows.every(({ mirror }) => mirror.topics.length === 0);
  throw usageError({
    code: 'NO_FLOW',
    message: noTopics
      ? 'No topics are named, so there is nothing to copy.'
      : `No flow has its target in region ${region}.`,
    remedy: noTopics
      ? 'Give --topics REGEX, or "topics" in the config.'
      : 'Check --region, and each cluster\'s "region" in the config.',
  });
}

interface Slot {
  flow: Flow;
  log: Log;
  runner?: FlowRunner;
  /** Why it cannot start. */
  error?: unknown;
  /** Set when a run until caught up has done what it can. */
  stopped?: Stoppage[];
}

class Worker {
  readonly #options: MirrorOptions;
  readonly #slots: Slot[];
  readonly #clock: Clock;
  readonly #holder;
  readonly #end = new AbortController();

  constructor(options: MirrorOptions, flows: readonly Flow[], clock: Clock, random: () => number) {
    const { log = silentLog } = options;
    this.#options = options;
    this.#slots = flows.map((flow) => ({
      flow,
      log: prefixed(log, flows.length > 1 ? `${flowName(flow)}: ` : '', { flow: flowName(flow) }),
    }));
    this.#clock = clock;
    this.#holder = newHolder(random);
  }

  async run(): Promise<MirrorResult> {
    const { signal } = this.#end;
    let flows: FlowProgress[] = [];
    const survey = () => {
      flows = this.#slots.map((slot) => slot.runner?.survey() ?? startingProgress(slot));
      this.#options.onProgress?.(flows);
    };
    // This listens first, so the last survey sees the shards before they are handed over.
    onAbort(signal, survey);
    const stopListening = onAbort(this.#options.signal, () => this.#end.abort());
    const surveys = async () => {
      while (
        await sleep(this.#clock, 1000, signal).then(
          () => true,
          () => false,
        )
      )
        survey();
    };
    await Promise.all([surveys(), ...this.#slots.map((slot) => this.#keepRunning(slot))]);
    stopListening();

    if (this.#noneCanStart()) throw this.#slots[0]?.error;
    const stopped = this.#slots.flatMap(({ flow, stopped = [] }) =>
      stopped.map((each) => ({ ...each, flow: flowName(flow) })),
    );
    return { finished: this.#slots.every((slot) => slot.stopped), flows, stopped };
  }

  #noneCanStart(): boolean {
    return this.#slots.every((slot) => slot.error !== undefined && !slot.runner);
  }

  async #keepRunning(slot: Slot): Promise<void> {
    const { signal } = this.#end;
    while (!signal.aborted) {
      try {
        return await this.#runFlow(slot);
      } catch (error) {
        if (signal.aborted) return;
        const repeated = slot.error !== undefined && messageOf(slot.error) === messageOf(error);
        slot.error = error;
        if (this.#noneCanStart()) return this.#end.abort();
        if (this.#options.untilCaughtUp) return this.#finish(slot, [failureOf(error)]);
        // The other flows may be about to fail too, and then one error says it all.
        await sleep(this.#clock, RESTART_MS, signal).catch(() => {});
        if (!repeated && !signal.aborted)
          slot.log.error(`Cannot start; retrying. ${messageOf(error)} ${failureOf(error).remedy}`);
      }
    }
  }

  async #runFlow(slot: Slot): Promise<void> {
    const { config, region, chores = [], runtimeFor, untilCaughtUp } = this.#options;
    const { signal } = this.#end;
    const { flow, log } = slot;
    const memoryBytes = Math.max(LEAST_FLOW_MEMORY_BYTES, MEMORY_BYTES / this.#slots.length);
    using open = await openFlow(flow, { signal, log, runtimeFor });
    const runner = await FlowRunner.start(
      open,
      { config, flow, holder: this.#holder, log, region, memoryBytes, chores },
      signal,
    );
    Object.assign(slot, { runner, error: undefined });

    const impatience = new AbortController();
    let cancel = () => {};
    onAbort(signal, () => (cancel = this.#clock.after(HANDOVER_MS, () => impatience.abort())));
    const running = abortable(runner.run(signal), impatience.signal).catch(() => {});
    if (untilCaughtUp) {
      const stopped = await runner.catchUp(signal).catch((error: unknown) => [failureOf(error)]);
      if (!signal.aborted) this.#finish(slot, stopped);
    }
    await running;
    cancel();
  }

  /** Flows that are done go on copying until all are, since in a ring one feeds the next. */
  #finish(slot: Slot, stopped: Stoppage[]): void {
    slot.stopped = stopped;
    if (this.#slots.every((each) => each.stopped)) this.#end.abort();
  }
}

function failureOf(error: unknown): Stoppage {
  const known = error instanceof KferryError;
  return {
    topic: '',
    code: known ? error.code : 'BUG',
    message: messageOf(error),
    remedy: known ? error.remedy : 'This is a bug in kferry.',
  };
}

function startingProgress({ flow, error }: Slot): FlowProgress {
  const names = { mirror: flow.mirror.name, source: flow.source.name, target: flow.target.name };
  const fault = error === undefined ? undefined : messageOf(error);
  return { ...names, state: 'starting', shards: 0, fetchedBytes: 0, sentBytes: 0, topics: [], stopped: [], fault };
}
