import { describe, expect, test } from 'vitest';
import { hasSamples, kferry, samplePath } from '../support/index.ts';

// No cluster is given, so each of these must fail before kferry looks for one.
const apply = (name: string, ...flags: string[]) => kferry(['apply', samplePath('as-saved', name), '--yes', ...flags]);

describe.concurrent.skipIf(!hasSamples)('apply, given a plan as an operator saved it (needs ../shared/samples)', () => {
  test('names the line of a missing comma', async () => {
    const stderr = expect.stringMatching(/plan-missing-comma.json:3:\d+: a comma is missing/);
    expect(await apply('plan-missing-comma.json')).toMatchObject({ code: 2, stderr });
  });

  test('says how to pick one of the two plans that --generate prints', async () => {
    const stderr = expect.stringMatching(/holds two plans[^]*Keep only/);
    expect(await apply('plan-pasted-with-headings.txt')).toMatchObject({ code: 2, stderr });
  });

  test('refuses a throttle without a unit', async () => {
    const stderr = expect.stringContaining('100MiB/s');
    expect(await apply('plan-from-windows.json', '--throttle', '5000')).toMatchObject({ code: 2, stderr });
  });
});
