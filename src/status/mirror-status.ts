import type { Config } from '../config/config.ts';
import type { ConnectOptions } from '../config/connect.ts';
import { type Flow, flowsOf } from '../config/flows.ts';
import { sleep } from '../model/clock.ts';
import { KferryError, present } from '../model/errors.ts';
import { Connections } from './connections.ts';
import { assessFlow, unknownFlow, unstartedFlow } from './flows/assess.ts';
import { type Sample, Sampler, type Subject } from './flows/sample.ts';
import type { FlowStatus, MirrorStatus } from './flows/shapes.ts';
import { entriesFrom, READ_LIMIT_MS, routesOf, storesIn } from './flows/target.ts';

export type * from './flows/shapes.ts';

const DEFAULT_MAX_LAG_MS = 60_000;
/** Rates are taken between samples that are at least this far apart, and over about `RATE_WINDOW_MS` once there are such. */
const LEAST_SPAN_MS = 1000;
const RATE_WINDOW_MS = 6000;
/** After a longer gap, a write that is new to us may still be a dead worker's. */
const LONGEST_GAP_MS = 10_000;

export interface FlowChoice {
  /** Some of the config's flows, in place of all. */
  flows?: readonly Flow[];
  /** Reports every mirror that has run between each flow's two clusters, whatever its name. */
  anyMirror?: boolean;
  /** A flow with more lag than this is `behind`, and not healthy. The default is a minute. */
  maxLagMs?: number;
}

export interface StatusOptions extends FlowChoice, Omit<ConnectOptions, 'runtime'> {}

/** Reads each flow's state from its clusters. It writes nothing, takes about a second, and reports a cluster that is down. */
export async function mirrorStatus(config: Config, options: StatusOptions = {}): Promise<MirrorStatus> {
  using connections = new Connections(options);
  return await new StatusReader(config, connections, options).read();
}

/** For reading again and again: later readings are quick, and their rates steadier. Call it one at a time. */
export class StatusReader {
  readonly #connections: Connections;
  readonly #flows: readonly Flow[];
  readonly #choice: FlowChoice;
  /** By target and journal. */
  readonly #series = new Map<string, { sampler: Sampler; target: Subject['target']; samples: Sample[] }>();

  constructor(config: Config, connections: Connections, choice: FlowChoice = {}) {
    this.#connections = connections;
    this.#flows = choice.flows ?? flowsOf(config);
    this.#choice = choice;
  }

  async read(): Promise<MirrorStatus> {
    const flows = (await Promise.all(this.#flows.map((flow) => this.#readFlow(flow)))).flat();
    return { atMs: this.#connections.clock.wallMs(), healthy: flows.every(({ healthy }) => healthy), flows };
  }

  async #readFlow(flow: Flow): Promise<FlowStatus[]> {
    const connections = this.#connections;
    const [source, target] = await Promise.all([connections.reach(flow.source), connections.reach(flow.target)]);
    if (target instanceof KferryError) return [unknownFlow(flow, target)];
    const found = await connections.within(target.name, READ_LIMIT_MS, async (signal) => {
      const state = await storesIn(target).registry.read(signal);
      const known = entriesFrom(state, flow.source, source);
      const entries = known.filter(({ mirror }) => this.#choice.anyMirror || mirror === flow.mirror.name);
      if (entries.length === 0) {
        const others = known.map(({ mirror }) => mirror);
        return [unstartedFlow(flow, others, source instanceof KferryError ? source : undefined)];
      }
      const statuses = entries.map((entry) => {
        const named = { ...flow, mirror: { ...flow.mirror, name: entry.mirror } };
        const routes = routesOf(state, flow, entry);
        return this.#assess({ flow: named, journal: entry.journal, routes, source, target }, signal);
      });
      return Promise.all(statuses);
    });
    return found instanceof KferryError ? [unknownFlow(flow, found)] : found;
  }

  async #assess(subject: Subject, signal: AbortSignal): Promise<FlowStatus> {
    const { clock } = this.#connections;
    const { flow, target, journal } = subject;
    const key = `${target.name} ${journal}`;
    let series = this.#series.get(key);
    if (series?.target !== target || clock.nowMs() - present(series.samples.at(-1)).nowMs > LONGEST_GAP_MS) {
      const sampler = new Sampler(this.#connections);
      series = { sampler, target, samples: [await sampler.take(subject, false, signal)] };
      this.#series.set(key, series);
    }
    const { sampler, samples } = series;
    while (samples[1] && clock.nowMs() - samples[1].nowMs >= RATE_WINDOW_MS) samples.shift();
    const then = present(samples[0]);
    await sleep(clock, Math.max(0, then.nowMs + LEAST_SPAN_MS - clock.nowMs()), signal);
    const now = await sampler.take(subject, true, signal);
    samples.push(now);
    return assessFlow(flow, now, then, this.#choice.maxLagMs ?? DEFAULT_MAX_LAG_MS);
  }
}
