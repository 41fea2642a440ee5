import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { bootClusters, eventually, kafkaTool, kferry } from '../support/index.ts';

const { main } = await bootClusters({ main: { brokers: 4, racks: 2, logDirs: 2 } });
const { judge } = main;
const cwd = await mkdtemp(join(tmpdir(), 'kferry-planning-'));
afterAll(() => rm(cwd, { recursive: true }));

const at = ['--bootstrap-server', main.bootstrap];
const live = (words: string) => kferry([...words.split(' '), ...at], { cwd });
const countsOf = (lists: number[][]) => [1, 2, 3, 4].map((id) => lists.flat().filter((other) => other === id).length);

async function topicOnTwoBrokers(name: string) {
  await judge.createTopic(name, {
    assignment: [
      [1, 2],
      [1, 2],
      [1, 2],
      [1, 2],
    ],
  });
  await judge.produce(
    name,
    [0, 1, 2, 3].map((partition) => ({ partition, value: 'x'.repeat(10_000) })),
  );
}

test("Kafka's own tool executes a plan made from a saved snapshot, log dirs and all", async () => {
  await topicOnTwoBrokers('saved');
  await writeFile(join(cwd, 'cluster.json'), (await live('snapshot')).stdout);
  const args = 'balance --topics saved --by replicas --snapshot cluster.json --save plan.json -o json';
  const planned = JSON.parse((await kferry(args.split(' '), { cwd })).stdout);
  expect(planned.summary.copies.replicas).toBe(4);

  const executed = await kafkaTool('reassign-partitions', [
    ...at,
    '--execute',
    '--reassignment-json-file',
    join(cwd, 'plan.json'),
  ]);
  expect(executed).toMatchObject({ code: 0, stdout: expect.stringContaining('Successfully started') });
  await eventually(async () => {
    const [lists, logs] = [await judge.assignment('saved'), await judge.replicaSizes()];
    expect(countsOf(lists)).toEqual([2, 2, 2, 2]);
    for (const { partition, replicas, log_dirs = [] } of planned.partitions) {
      expect(lists[partition]).toEqual(replicas);
      log_dirs.forEach((dir: string, i: number) => {
        if (dir !== 'any')
          expect(logs).toContainEqual(expect.objectContaining({ topic: 'saved', partition, broker: replicas[i], dir }));
      });
    }
  });
});

test('with no terminal a change is refused, and with --yes it is finished on return', async () => {
  await topicOnTwoBrokers('asked');
  expect(await live('balance --topics asked --by replicas')).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('--yes'),
  });
  expect(countsOf(await judge.assignment('asked'))).toEqual([4, 4, 0, 0]);

  expect(await live('balance --topics asked --by replicas --yes')).toMatchObject({ code: 0 });
  await eventually(async () => {
    const { partitions } = await judge.describeTopic('asked');
    expect(countsOf(partitions.map(({ replicas }) => replicas))).toEqual([2, 2, 2, 2]);
    expect(countsOf(partitions.map(({ leader }) => [leader!]))).toEqual([1, 1, 1, 1]);
  });
  expect((await live('balance --topics asked --by replicas')).stdout).toContain('Nothing to do');
});

test("describe agrees with Kafka's client on racks and sizes, and sees what a rack would take down", async () => {
  await judge.createTopic('lone', { assignment: [[2]] });
  const { code, stdout } = await live('describe --check -o json');
  const { brokers, rackLoss } = JSON.parse(stdout);
  expect(code).toBe(3);
  expect(brokers).toMatchObject((await judge.brokers()).sort((a, b) => a.id - b.id));
  expect(brokers[0].bytes).toBeGreaterThan(10_000);
  expect(rackLoss).toMatchObject([
    { rack: 'a', quorum: 'lost' },
    { rack: 'b', quorum: 'survives' },
  ]);
  expect(rackLoss[1].offline).toContainEqual({ topic: 'lone', partition: 0 });
});
