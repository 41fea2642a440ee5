import { expect, test } from 'vitest';
import { TailMatch } from './tail-match.ts';

test.each([
  ['the one record that is alike', 'abcdef', 'bcd', 0, 3],
  ['the right one in a row of equal records', 'abxxxxxc', 'bxxx', 0, 4],
  ['the last one although the target repeats some', 'abcdef', 'cbcd', 0, 3],
  ['the first of equals, which skips nothing', 'xxxxxxxx', 'xxx', 0, 2],
  ['none before the stored position', 'xxxxxxxx', 'xxx', 5, 5],
  ['nothing for a record of another writer', 'abc', 'abz', 0, undefined],
])('a takeover finds %s', (_, source, tail, earliest, offset) => {
  const match = new TailMatch(tail.split(''), earliest);
  source.split('').forEach((print, at) => match.add(at, print));
  expect(match.best?.offset).toBe(offset);
});
