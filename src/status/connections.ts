import type { ClusterConfig } from '../config/config.ts';
import { type ConnectOptions, connect } from '../config/connect.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { abortable } from '../model/abort.ts';
import { type Clock, systemClock } from '../model/clock.ts';
import { KferryError } from '../model/errors.ts';

/** How long a cluster may take over a small request before the rest is reported without it. */
export const PATIENCE_MS = 5000;

interface Line {
  cluster?: Cluster;
  /** Why the last attempt failed. */
  failure?: KferryError;
  attempt?: Promise<Cluster | KferryError>;
}

/** Connections for those who only look, and who must go on when a cluster does not answer. */
export class Connections implements Disposable {
  readonly clock: Clock = systemClock;
  readonly #log: ConnectOptions['log'];
  readonly #lines = new Map<string, Line>();
  readonly #closing = new AbortController();
  /** Aborts when the caller's signal does, or when these are closed. */
  readonly signal: AbortSignal;

  constructor({ signal, log }: Omit<ConnectOptions, 'runtime'> = {}) {
    this.#log = log;
    this.signal = AbortSignal.any([this.#closing.signal, ...(signal ? [signal] : [])]);
  }

  /** The cluster, if it answers now. One that failed last time is tried again without being waited for. */
  async reach(config: ClusterConfig): Promise<Cluster | KferryError> {
    const line = this.#lines.getOrInsert(config.name, {});
    line.attempt ??= this.#attempt(config, line).finally(() => (line.attempt = undefined));
    line.attempt.catch(() => {});
    return line.failure ?? line.attempt;
  }

  /** Gives the work a deadline, and returns the error that an operator can act on in place of throwing it. */
  async within<T>(name: string, limitMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T | KferryError> {
    const late = new AbortController();
    const cancel = this.clock.after(limitMs, () => late.abort(silence(name, limitMs)));
    const signal = AbortSignal.any([late.signal, this.signal]);
    try {
      return await abortable(work(signal), signal);
    } catch (error) {
      this.signal.throwIfAborted();
      if (error instanceof KferryError) return error;
      throw error;
    } finally {
      cancel();
    }
  }

  [Symbol.dispose](): void {
    this.#closing.abort();
    for (const { cluster } of this.#lines.values()) cluster?.close();
  }

  async #attempt(config: ClusterConfig, line: Line): Promise<Cluster | KferryError> {
    const found = await this.within(config.name, PATIENCE_MS, async (signal) => {
      await line.cluster?.metadata([], signal);
      return (line.cluster ??= await connect(config, { signal, log: this.#log }));
    });
    line.failure = found instanceof KferryError ? found : undefined;
    if (line.failure) {
      line.cluster?.close();
      line.cluster = undefined;
    }
    return found;
  }
}

function silence(name: string, limitMs: number): KferryError {
  return new KferryError({
    code: 'CLUSTER_SILENT',
    message: `Cluster ${name} did not answer within ${limitMs / 1000}s.`,
    remedy: 'Check its brokers and the network. "kferry doctor" tries each broker.',
  });
}
