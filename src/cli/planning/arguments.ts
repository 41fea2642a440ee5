import { InvalidArgumentError } from '@commander-js/extra-typings';
import { wholeNumber } from '../whole-number.ts';

export const parseWholeNumber = wholeNumber('Give a whole number, such as 3.', { most: 2 ** 31 - 1 });

/** `4,5`; a repeated flag adds to the list. */
export function parseIds(text: string, earlier: number[] = []): number[] {
  if (!/^\s*\d+(\s*,\s*\d+)*\s*$/.test(text))
    throw new InvalidArgumentError('Give broker ids with commas between, such as 4,5.');
  return [...new Set([...earlier, ...text.split(',').map((id) => parseWholeNumber(id.trim()))])];
}

/** `1=a,2=b`; a repeated flag adds to the list. */
export function parseRacks(text: string, earlier: { id: number; rack: string }[] = []) {
  const racks = [...earlier];
  for (const pair of text.split(',')) {
    const [, id, rack] = /^\s*(\d+)\s*[=:]\s*(\S.*)$/.exec(pair.trimEnd()) ?? [];
    if (!id || !rack) throw new InvalidArgumentError('Give ID=RACK with commas between, such as 1=east,2=west.');
    if (racks.some((other) => other.id === Number(id))) throw new InvalidArgumentError(`It gives ${id} two racks.`);
    racks.push({ id: parseWholeNumber(id), rack });
  }
  return racks;
}
