import { KferryError } from '../../model/errors.ts';
import { firstFew } from '../../model/units.ts';

export type Check =
  'connection' | 'brokers' | 'rights' | 'topics' | 'settings' | 'producer-ids' | 'clock' | 'residency' | 'schemas';

export interface Finding {
  check: Check;
  /** A `problem` stops work or breaks a promise. A `warning` weakens one, or will stop work later. */
  level: 'ok' | 'skipped' | 'warning' | 'problem';
  message: string;
  fix?: string;
}

/** The ways to report on one check. */
export function findingsOf(check: Check) {
  return {
    ok: (message: string): Finding => ({ check, level: 'ok', message }),
    skipped: (message: string, fix: string): Finding => ({ check, level: 'skipped', message, fix }),
    warning: (message: string, fix: string): Finding => ({ check, level: 'warning', message, fix }),
    problem: (message: string, fix: string): Finding => ({ check, level: 'problem', message, fix }),
  };
}

/** A check that fails is itself a finding, and the others go on. */
export async function guarded(check: Check, work: () => Finding[] | Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof KferryError)) throw error;
    return [findingsOf(check).problem(error.message, error.remedy)];
  }
}

export const MOST_NAMED = 5;

/** `topic a`, `topics a, b, c, d, e and 995 more`. */
export function some(noun: string, names: readonly (string | number)[]): string {
  return `${noun}${names.length === 1 ? '' : 's'} ${firstFew(names, MOST_NAMED)}`;
}
