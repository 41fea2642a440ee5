import { closest, distance } from 'fastest-levenshtein';
import { usageError } from '../model/errors.ts';

/** Cluster and mirror names go into topic names, and must never read as an address. */
export const NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/;

export const NAME_RULE = 'up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit';

/** The remedy for a name that is not among the known ones: the near one, or else all of them. */
export function suggest(name: string, known: readonly string[]): string {
  if (known.length === 0) return 'Add it to the config file.';
  const typed = name.slice(0, 100).toLowerCase();
  const near = closest(typed, known);
  const isNear = distance(typed, near.toLowerCase()) <= Math.ceil(near.length / 3);
  const meant = isNear ? near : known.find((each) => each.length > 3 && typed.startsWith(each));
  return meant ? `Did you mean "${meant}"?` : `Choose from: ${known.join(', ')}.`;
}

/** Looks up a cluster or mirror that the user named. */
export function named<T>(what: 'cluster' | 'mirror', name: string, known: ReadonlyMap<string, T>): T {
  const found = known.get(name);
  if (found) return found;
  throw usageError({
    code: `UNKNOWN_${what.toUpperCase()}`,
    message: `The config has no ${what} "${name}".`,
    remedy: suggest(name, [...known.keys()]),
  });
}
