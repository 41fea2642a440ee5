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
