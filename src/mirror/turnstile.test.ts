import { expect, test } from 'vitest';
import { Turnstile } from './turnstile.ts';

test('a crowd goes through in order, some at a time, and work that hangs or fails gives up its place', async () => {
  const timers = new Set<() => void>();
  const after = (_ms: number, callback: () => void) => (timers.add(callback), () => timers.delete(callback));
  const turnstile = new Turnstile({ after });
  const started: PromiseWithResolvers<number>[] = [];
  const results = Array.from({ length: 1000 }, (_, index) =>
    turnstile.pass(() => (started[index] = Promise.withResolvers()).promise).catch(() => 'failed'),
  );
  const admitted = async () => (await new Promise(setImmediate), Object.keys(started).length);
  expect(await admitted()).toBe(250);

  started[0].resolve(0);
  started[1].reject(new Error());
  expect(await admitted()).toBe(252);
  expect(started).toHaveLength(252);
  expect(await Promise.all(results.slice(0, 2))).toEqual([0, 'failed']);

  timers.forEach((expire) => expire());
  expect(await admitted()).toBe(502);
  started[2].resolve(2);
  expect(await admitted()).toBe(502);
});
