import { type ErrorFacts, KferryError } from '../model/errors.ts';
import { grantCommand, grantFor } from './grants.ts';
import { protocolErrors, protocolErrorsCodesById } from './library.ts';

/** Passing, so `Cluster.retry` asks again: for a log that does not show yet what it must hold. */
export const OFFSET_NOT_AVAILABLE = 78;

/** A request that the broker answered with an error code. */
export class BrokerError extends KferryError {
  override name = 'BrokerError';
  readonly errorCode: number;
  /** Whether the same request can succeed later with nobody stepping in. */
  readonly retriable: boolean;
  /** The broker's own words. */
  readonly reason: string;

  /**
   * `doing` completes "Cannot …", as in `read orders-3 on cluster eu`; grants.ts tells from it which right was missing.
   * `code` is Kafka's name for the error.
   */
  constructor(errorCode: number, doing: string, brokerSays?: string | null) {
    const known = Object.hasOwn(protocolErrorsCodesById, errorCode)
      ? protocolErrors[protocolErrorsCodesById[errorCode] ?? '']
      : undefined;
    const code = known?.id ?? `ERROR_${errorCode}`;
    const reason = brokerSays || known?.message || 'the broker gave an error that kferry does not know';
    super({
      code,
      message: `Cannot ${doing}: ${reason.replace(/\.$/, '')} (${code}).`,
      remedy: remedyFor(code, doing),
    });
    this.reason = reason;
    this.errorCode = errorCode;
    this.retriable = known?.canRetry ?? false;
  }

  get denied(): boolean {
    return this.code.endsWith('_AUTHORIZATION_FAILED');
  }
}

function remedyFor(code: string, doing: string): string {
  if (!code.endsWith('_AUTHORIZATION_FAILED'))
    return "Check the cluster's health and the broker's log, then try again.";
  const grant = grantFor(code, doing);
  const all = '"kferry doctor" lists every missing right.';
  if (!grant) return `Grant the missing right. ${all}`;
  return `Grant ${grant.operations.join()} on the ${grant.resource} (${grantCommand(grant)}). ${all}`;
}

/** A request that got no answer. Unless it was never sent, the broker may have carried it out, or may yet. */
export class NetworkError extends KferryError {
  override name = 'NetworkError';
  readonly sent: boolean;

  constructor(facts: ErrorFacts & { sent: boolean }) {
    super(facts);
    this.sent = facts.sent;
  }
}

/** A connection that TLS or the login turned down. It counts as passing, since credentials are renewed while a mirror runs. */
export class AccessError extends NetworkError {
  override name = 'AccessError';

  constructor(facts: ErrorFacts) {
    super({ ...facts, sent: false });
  }
}

/** Errors that a broker returns after it has appended, or while the controller may still act. */
const UNDECIDED = new Set([
  'REQUEST_TIMED_OUT',
  'NOT_ENOUGH_REPLICAS_AFTER_APPEND',
  'NOT_LEADER_OR_FOLLOWER',
  'KAFKA_STORAGE_ERROR',
  'UNKNOWN_SERVER_ERROR',
]);

/** What became of a write that failed. */
export function outcomeOf(error: unknown): 'refused' | 'unknown' {
  if (error instanceof NetworkError) return error.sent ? 'unknown' : 'refused';
  return error instanceof BrokerError && !UNDECIDED.has(error.code) ? 'refused' : 'unknown';
}

/** Whether waiting may mend it. */
export function isPassing(error: unknown): boolean {
  return error instanceof NetworkError || (error instanceof BrokerError && error.retriable);
}

export function isBrokerError(error: unknown, ...codes: string[]): error is BrokerError {
  return error instanceof BrokerError && codes.includes(error.code);
}

export function throwOnError(errorCode: number, doing: string, brokerSays?: string | null): void {
  if (errorCode !== 0) throw new BrokerError(errorCode, doing, brokerSays);
}
