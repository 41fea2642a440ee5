import { expect, test } from 'vitest';
import { storm } from '../chaos/storm.ts';

/** These take a minute each. `npm run chaos` has them. */
const SLOW = /unclean|topic|retention|takeover|credentials/;

test('a short storm of real faults loses and repeats nothing', { timeout: 400_000 }, async () => {
  const report = await storm({ seconds: 10, seed: 1, killable: { source: [], target: [] }, without: SLOW });

  expect(report.violations).toEqual([]);
  expect(Object.keys(report.faults).length).toBeGreaterThanOrEqual(4);
  expect(report.records).toBeGreaterThan(1000);
});
