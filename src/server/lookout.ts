import type { ClusterConfig, Config } from '../config/config.ts';
import type { Flow } from '../config/flows.ts';
import { systemClock } from '../model/clock.ts';
import { KferryError } from '../model/errors.ts';
import type { Log } from '../model/log.ts';
import { readLayoutFacts, readMoveFacts } from '../status/cluster-facts.ts';
import { Connections } from '../status/connections.ts';
import { type FlowNotes, readFlowNotes } from '../status/flows/notes.ts';
import { type FlowChoice, StatusReader } from '../status/mirror-status.ts';
import { History } from './history.ts';
import { OnDemand } from './on-demand.ts';

/** Longer than the usual gap between scrapes. */
const IDLE_MS = 120_000;
const FRESH_MS = 1000;
const LAYOUT_FRESH_MS = 10_000;

export interface LookoutOptions extends FlowChoice {
  config: Config;
  log?: Log;
}

interface Visit {
  connections: Connections;
  values: Map<object, Map<string, OnDemand<unknown>>>;
}

/** Reads the clusters when a request needs it, and lets go of them when none has come for a while. */
export class Lookout implements Disposable {
  readonly history = new History();
  readonly #options: LookoutOptions;
  #visit: Visit | undefined;
  #cancelIdle = () => {};
  #isClosed = false;

  constructor(options: LookoutOptions) {
    this.#options = options;
  }

  mirrors(patienceMs: number) {
    const { config } = this.#options;
    return this.#value(config, 'mirrors', FRESH_MS, (connections) => {
      const reader = new StatusReader(config, connections, this.#options);
      return async () => this.history.add(await reader.read());
    }).get(patienceMs);
  }

  /** While the target cannot tell, what it last told stands. */
  notes(flow: Flow, patienceMs: number) {
    return this.#value(flow, 'notes', FRESH_MS, (connections) => {
      let last: FlowNotes | undefined;
      return async () => (last = (await readFlowNotes(connections, flow)) ?? last);
    }).get(patienceMs);
  }

  /** Why the cluster does not answer, or null if it does. */
  failure(cluster: ClusterConfig, patienceMs: number) {
    return this.#value(cluster, 'failure', FRESH_MS, (connections) => async () => {
      const found = await connections.reach(cluster);
      return found instanceof KferryError ? found : null;
    }).get(patienceMs);
  }

  layout(cluster: ClusterConfig, patienceMs: number) {
    const reader = (connections: Connections) => () => readLayoutFacts(connections, cluster);
    return this.#value(cluster, 'layout', LAYOUT_FRESH_MS, reader).get(patienceMs);
  }

  moves(cluster: ClusterConfig, patienceMs: number) {
    const reader = (connections: Connections) => () => readMoveFacts(connections, cluster);
    return this.#value(cluster, 'moves', 3 * FRESH_MS, reader).get(patienceMs);
  }

  [Symbol.dispose](): void {
    this.#isClosed = true;
    this.#leave();
  }

  #value<T>(of: object, kind: string, freshMs: number, reader: (connections: Connections) => () => Promise<T>) {
    if (this.#isClosed) throw new DOMException('The server has closed.', 'AbortError');
    this.#cancelIdle();
    this.#cancelIdle = systemClock.after(IDLE_MS, () => this.#leave());
    this.#visit ??= { connections: new Connections({ log: this.#options.log }), values: new Map() };
    const { connections, values } = this.#visit;
    const kinds = values.getOrInsertComputed(of, () => new Map());
    const value = kinds.getOrInsertComputed(kind, () => new OnDemand(connections.clock, freshMs, reader(connections)));
    return value as OnDemand<T>;
  }

  #leave(): void {
    this.#cancelIdle();
    this.#visit?.connections[Symbol.dispose]();
    this.#visit = undefined;
  }
}
