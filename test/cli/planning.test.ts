import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, test } from 'vitest';
import { kferry } from '../support/command.ts';

const cwd = await mkdtemp(join(tmpdir(), 'kferry-planning-'));
afterAll(() => rm(cwd, { recursive: true }));

const partitions = [0, 1, 2, 3, 4, 5].map((partition) => {
  return { topic: 'orders', partition, replicas: [0, 1, 2].map((i) => ((partition + i) % 3) + 1), bytes: 2 ** 30 };
});
await writeFile(join(cwd, 'cluster.json'), JSON.stringify({ version: 1, partitions }));
const run = (words: string) => kferry([...words.split(' '), '--snapshot', 'cluster.json'], { cwd });

test.concurrent('a plan shows bars, the floor and the duration, and saves as Kafka JSON', async ({ expect }) => {
  const { code, stdout } = await run('balance --add-brokers 4,5 --throttle 1MiB/s --save plan.json');
  expect(code).toBe(0);
  expect(stdout).toMatch(/ 4 +- +0 → 3 .* · +█+/);
  expect(stdout).toContain('Copies 6 replicas (floor 6), 6 GiB (floor');
  expect(stdout).toMatch(/Expected duration: about \d+[hm].* at 1 MiB\/s/);
  const saved = JSON.parse(await readFile(join(cwd, 'plan.json'), 'utf8'));
  expect(saved).toMatchObject({ version: 1, intent: { kind: 'balance' } });
  expect(saved.partitions[0]).toMatchObject({
    topic: 'orders',
    replicas: expect.any(Array),
    before: expect.any(Array),
  });
});

test.concurrent('-o json prints one document', async ({ expect }) => {
  const { stdout } = await run('replace 3 4 --add-brokers 4 -o json');
  expect(JSON.parse(stdout)).toMatchObject({
    version: 1,
    summary: { copies: { replicas: 6 } },
    floor: { replicas: 6 },
  });
});

test.concurrent('describe --check exits 3 on trouble, and 0 without', async ({ expect }) => {
  const [bad, good] = await Promise.all([
    run('describe --check --racks 1=a,2=a,3=b --add-brokers 4 --racks 4=c'),
    run('describe --check --racks 1=a,2=b,3=c'),
  ]);
  expect([bad.code, good.code]).toEqual([3, 0]);
  expect(bad.stdout).toMatch(/Trouble: Not spread over racks.*\n +kferry balance/);
});

test.concurrent.for([
  ['drain 3', 4, /needs 3 replicas.*only 2 brokers/],
  ['drain 9', 4, /There is no broker 9/],
  ['replicas orders three', 2, /Give a whole number/],
  ['balance --racks 7=a', 2, /--add-brokers 7/],
  ['balance --save cluster.json', 2, /would overwrite/],
] as const)('"%s" exits %i with its cause', async ([words, code, message], { expect }) => {
  expect(await run(words)).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(message) });
});
