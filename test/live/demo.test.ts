import { expect, test } from 'vitest';
import { kferry } from '../support/index.ts';

test('the demo grows a cluster, links three regions, checks the copies and fails over', async () => {
  const { code, stdout, stderr } = await kferry(['demo'], { env: { KFERRY_CONFIG: 'not-for-the-demo.yaml' } });
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/kferry balance[^]*now holds 36,000[^]*kferry verify[^]*kferry failover/);
  expect(stdout).toContain('billing resumes after order 36,000');
});
