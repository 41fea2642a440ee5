import * as fc from 'fast-check';
import { RE2JS } from 're2js';
import { expect, test } from 'vitest';
import { parsePattern } from './patterns.ts';

test('a pattern matches whole names', () => {
  expect(['orders', 'orders-eu', 'my-orders'].filter(parsePattern('orders').matches)).toEqual(['orders']);
});

test.each([
  ['*', '.*'],
  ['pii-*', 'pii-.*'],
  ['*-eu', '.*-eu'],
  ['a|logs*', 'a|logs.*'],
  ['pii\\.*', 'pii\\..*'],
])('the glob %s is refused, with the regex to write', (glob, regex) => {
  expect(() => parsePattern(glob)).toThrow(expect.objectContaining({ kind: 'usage', remedy: `Write '${regex}'.` }));
});

test.each(['.*', 'a.*', 't\\d*', 't[a-z*]*', '(ab)*', 'orders?'])('%s is a regular expression', (source) => {
  expect(parsePattern(source).source).toBe(source);
});

test.each([
  ['orders(', /missing closing/],
  ['(?!a).*', /lookahead/],
  ['', /empty/],
])('"%s" is refused with its cause', (source, cause) => {
  expect(() => parsePattern(source)).toThrow(cause);
});

test('every pattern matches exactly what RE2 matches, whichever engine runs it', async () => {
  const pieces = 'a b 1 - . . \\. \\\\. \\d \\w [a-b] [^a] [a.] [a|] .* .* .+ a+ [^b]* \\d* | | (a|b) $'.split(' ');
  const joined = (parts: string[], maxLength: number) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength }).map((chosen) => chosen.join(''));
  const characters = ' a a b 1 - . | \\ \n \r \u2028 é 😀 \ud800'.split(' ');
  const texts = fc.array(joined(characters, 3), { minLength: 30, maxLength: 30 });
  let matched = 0;
  const check = (source: string, names: string[]) => {
    const wanted = names.filter((name) => RE2JS.matches(source, name));
    expect(names.filter(parsePattern(source).matches)).toEqual(wanted);
    matched += wanted.length;
  };
  await fc.assert(fc.property(joined(pieces, 4), texts, check), { seed: 1, numRuns: 1000 });
  expect(matched).toBeGreaterThan(1000);
});

test.each(['.*.*.*.*.*.*.*.*b', '(a+)+b', 'a+a+a+a+a+a+a+a+b'])('%s does not backtrack for ever', (source) => {
  expect(parsePattern(source).matches('a'.repeat(999))).toBe(false);
});
