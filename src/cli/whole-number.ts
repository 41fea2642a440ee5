import { InvalidArgumentError } from '@commander-js/extra-typings';

/** A flag's parser for digits alone. `hint` is the sentence that anything else gets. */
export function wholeNumber(hint: string, { least = 0, most = Infinity } = {}): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(hint);
  };
}
