import { expect, test } from 'vitest';
import { kferry } from '../support/index.ts';

// Each of these must fail before kferry looks for a cluster.
const CLUSTERS = ['--from', 'a.invalid:9092', '--to', 'b.invalid:9092'];

test.concurrent.for([
  [['failover', '--from', 'a.invalid:9092'], 'Both --from and --to'],
  [['failback', ...CLUSTERS, '--wait', '30'], 'such as 30s'],
  [['cutover', ...CLUSTERS, '--groups', 'billing-*'], "'billing-.*'"],
  [['failover', ...CLUSTERS, '--exclude', 'orders payments'], 'no topic name does'],
  [['unpause', ...CLUSTERS, 'orders payments'], 'no topic name does'],
  [['retire', ...CLUSTERS, '--topics', 'orders;payments'], 'no topic name does'],
  [['translate', ...CLUSTERS, 'orders:1500'], 'TOPIC:PARTITION:OFFSET'],
] as const)('%j is bad usage, with the way to mend it', async ([args, remedy]) => {
  expect(await kferry([...args])).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(remedy) });
});
