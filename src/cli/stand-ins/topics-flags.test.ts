import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { KferryError } from '../../model/errors.ts';
import { parseAssignment, parseSettings, parseTopicChoice, parseTopicId } from './topics-flags.ts';

const NAMES = ['a.b', 'a-b', 'order', 'orders', '_schemas'];

test.for([
  ['orders', ['orders']],
  ['"order, a.b"', ['a.b', 'a-b', 'order']],
  ['orders*', ['order', 'orders']],
  ['\\Qa.b\\E|(?i)ORDERS', ['a.b', 'orders']],
  ['(?!\\_|a\\-).*', ['a.b', 'order', 'orders']],
  ['', []],
] as const)('--topic %s chooses %j', ([pattern, chosen]) => {
  expect(NAMES.filter((name) => parseTopicChoice(pattern).matches(name))).toEqual(chosen);
});

test('an assignment may have spaces and a last comma', () => {
  expect(parseAssignment('1 : 2 , 2:3,')).toEqual([
    [1, 2],
    [2, 3],
  ]);
});

test('any text is read or refused in words', async () => {
  const parsers = [parseAssignment, parseTopicId, parseTopicChoice, (text: string) => parseSettings([text])];
  const text = fc.string({ unit: fc.constantFrom(...'019:,=- a.*()?!\\[|"'.split('')) });
  await fc.assert(
    fc.property(text, fc.constantFrom(...parsers), (input, parse) => {
      try {
        parse(input);
      } catch (error) {
        expect(error).toBeInstanceOf(KferryError);
      }
    }),
    { seed: 5, numRuns: 400 },
  );
});
