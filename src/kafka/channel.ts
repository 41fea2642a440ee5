import type { Clock } from '../model/clock.ts';
import type { Address } from './address.ts';
import type { Api } from './api.ts';

/** A connection to one broker, ready for requests. The broker serves them one at a time, in order. */
export interface Channel {
  /** False once it is closed, or its login is about to expire. */
  readonly usable: boolean;
  /**
   * Sends at once. It rejects with a `NetworkError` when no answer comes in time, and the channel is then
   * reset, so that bytes still queued never reach the broker.
   */
  call<Request, Response>(api: Api<Request, Response>, request: Request, timeoutMs: number): Promise<Response>;
  /** Sends a request that the broker does not answer. Follow it at once with a `call`, which fails if this one does. */
  post<Request>(api: Api<Request, unknown>, request: Request): void;
  /** The version that `call` would use, or undefined if the broker has none of ours. */
  versionOf(api: Pick<Api<never, unknown>, 'key' | 'versions'>): number | undefined;
  /** How much longer the broker has asked us to send nothing (KIP-219). */
  throttleMs(): number;
  /** Closes once the requests in flight are answered. */
  retire(): void;
  /** Closes now, and fails the requests in flight. */
  close(): void;
}

/** Opens a channel with one cluster's TLS settings and login. The signal gives up an attempt in progress. */
export type Dial = (address: Address, signal: AbortSignal) => Promise<Channel>;

/** What a cluster's client needs from the world. The simulator passes in its own. */
export interface Runtime {
  clock: Clock;
  /** Uniform in [0, 1). */
  random: () => number;
  dial: Dial;
}
