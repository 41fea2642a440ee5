/**
 * How a command ends on this error.
 * - `failed`: something went wrong while working.
 * - `usage`: a flag or a file is wrong; nothing was tried.
 * - `refused`: the request is unsafe or impossible; nothing was changed.
 */
export type ErrorKind = 'failed' | 'usage' | 'refused';

export interface ErrorFacts {
  /** Stable, for programs: `CLUSTER_UNREACHABLE`. */
  code: string;
  /** What happened and where, as a sentence. */
  message: string;
  /** What to do next, as a sentence. */
  remedy: string;
  kind?: ErrorKind;
  cause?: unknown;
}

/** An error that an operator can act on. Any other error that escapes is a bug in kferry. */
export class KferryError extends Error {
  override name = 'KferryError';
  readonly code: string;
  readonly kind: ErrorKind;
  readonly remedy: string;

  constructor({ code, message, remedy, kind = 'failed', cause }: ErrorFacts) {
    super(message, { cause });
    this.code = code;
    this.kind = kind;
    this.remedy = remedy;
  }
}

export function usageError(facts: Omit<ErrorFacts, 'kind'>): KferryError {
  return new KferryError({ ...facts, kind: 'usage' });
}

export function refusal(facts: Omit<ErrorFacts, 'kind'>): KferryError {
  return new KferryError({ ...facts, kind: 'refused' });
}

export function hasCode(error: unknown, ...codes: string[]): error is KferryError {
  return error instanceof KferryError && codes.includes(error.code);
}

/** For work on several things, each of which reports its own failure. A bug is thrown on. */
export function keepKferryError(error: unknown): { error: KferryError } {
  if (error instanceof KferryError) return { error };
  throw error;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Unwraps a lookup that cannot miss unless kferry has a bug. */
export function present<T>(value: T | undefined | null, what = 'a value'): T {
  if (value === undefined || value === null) throw new Error(`Expected ${what} to be present.`);
  return value;
}
