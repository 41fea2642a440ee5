// The walk-through of docs/grow-a-cluster.md, one command a step.
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bootClusters, eventually } from '../../support/index.ts';
import { stageOn, tempPath } from './stage.ts';

const { kafka } = await bootClusters({ kafka: { brokers: 3, properties: { 'auto.leader.rebalance.enable': false } } });

test('a cluster grows from three brokers to five, is reshaped, and is rolled back', async () => {
  await using stage = await stageOn(kafka);
  const { judge } = stage;
  const step = async (...args: string[]) => {
    const { code, stdout, stderr } = await stage.run(...args, '--yes');
    expect({ code, stderr }, stdout).toMatchObject({ code: 0 });
    return stdout;
  };
  const layout = async (topic: string) => (await judge.describeTopic(topic)).partitions;
  const isPreferred = async (topic: string) => (await layout(topic)).map((each) => each.leader === each.replicas[0]);
  const replicaCounts = (topic: string, counts: number[]) =>
    eventually(async () => expect((await layout(topic)).map(({ replicas }) => replicas.length)).toEqual(counts));

  await judge.createTopic('orders', { partitions: 6, replicas: 3 });
  await judge.createTopic('node_log', { assignment: [[1]] });
  await Promise.all([
    judge.produceNumbered('orders', 3000),
    judge.produceNumbered('node_log', 500),
    kafka.addBrokers(2),
  ]);
  const [first, digest] = [await judge.assignment('orders'), await judge.digest('orders')];
  const saved = tempPath('before');
  writeFileSync(saved, (await stage.run('snapshot')).stdout);

  expect(await step('balance', '--topics', 'orders', '--by', 'replicas')).toContain('Copies 6 replicas (floor 6)');
  await eventually(async () => {
    const held = (await judge.assignment('orders')).flat();
    expect([1, 2, 3, 4, 5].map((id) => held.filter((each) => each === id).length)).toEqual([4, 4, 4, 3, 3]);
    expect(await isPreferred('orders')).not.toContain(false);
  });

  await step('replicas', 'node_log', '3');
  await replicaCounts('node_log', [3]);
  await step('partitions', 'node_log', '6');
  await replicaCounts('node_log', [3, 3, 3, 3, 3, 3]);
  const threefold = await judge.assignment('node_log');
  await step('replicas', 'node_log', '2');
  await replicaCounts('node_log', [2, 2, 2, 2, 2, 2]);

  await step('undo');
  await stage.shows('node_log', threefold);

  // A new order leaves each partition with a leader that is not its first replica, as a restart does.
  const rotated = (await layout('orders')).map(({ partition, replicas }) => ({
    topic: 'orders',
    partition,
    replicas: [...replicas.slice(1), replicas[0]!],
  }));
  await judge.reassign(rotated);
  await eventually(async () => expect(await isPreferred('orders')).not.toContain(true));
  await step('elect', '--topics', 'orders', '--partition', '0');
  await eventually(async () => expect(await isPreferred('orders')).toEqual([true, false, false, false, false, false]));
  await step('elect');
  await eventually(async () => expect(await isPreferred('orders')).not.toContain(false));

  await step('apply', saved);
  await stage.shows('orders', first);
  expect((await judge.assignment('node_log'))[0]).toEqual([1]);
  expect(await judge.digest('orders')).toEqual(digest);
  expect((await judge.consumeNumbers('node_log'))[0]!.numbers).toHaveLength(500);
  expect(await stage.throttles('orders', 'node_log')).toEqual({});
});
