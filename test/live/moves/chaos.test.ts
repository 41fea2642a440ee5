import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { currentRun } from '../../../src/moves/steer.ts';
import { bootClusters, eventually } from '../../support/index.ts';
import { FOLLOWER_LIST, LEADER_RATE } from './core-cases.ts';
import { planFile, stageOn } from './stage.ts';

const { kafka } = await bootClusters({ kafka: { brokers: 4, killable: [3, 4] } });

const seed = Number(process.env.KFERRY_TEST_SEED ?? 1 + Math.floor(Math.random() * 1e6));

test(`no record is lost and the plan is met, with kferry and brokers killed at random (KFERRY_TEST_SEED=${seed})`, async () => {
  let state = seed;
  const random = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  await using stage = await stageOn(kafka);
  const { judge } = stage;
  const ringFrom = (first: number) => [0, 1, 2].map((step) => ((first + step) % 4) + 1);
  const before = Array.from({ length: 16 }, (_, partition) => ringFrom(partition));
  const after = before.map((_, partition) => ringFrom(partition + 1 + Math.floor(random() * 3)));
  const topic = await stage.topic(before, { configs: { 'min.insync.replicas': 2, [FOLLOWER_LIST]: '0:9' } });
  await judge.produceNumbered(topic, 8000, { valueBytes: 1000 });
  await judge.alterBrokerConfigs(3, { [LEADER_RATE]: 7e8 });
  const throttles = await stage.throttles(topic);

  await using producer = await judge.startProducer(topic, { first: 8000, perSecond: 50, properties: { acks: 'all' } });
  await using consumer = await judge.joinGroup('readers', [topic], { commit: false });
  const killBrokers = async () => {
    for (const id of random() < 0.5 ? [3, 4] : [4, 3]) {
      await delay(random() * 1500);
      await kafka.node(id).kill();
      await kafka.node(id).start();
      await eventually(async () => (await judge.describeTopic(topic)).partitions.every(({ isr }) => isr.length >= 3));
    }
  };

  let owner = stage.launch('apply', planFile({ [topic]: after }), '--yes', '--throttle', '1MiB/s', '--max-moves', '1');
  await eventually(async () => (await currentRun(stage.cluster)).run !== undefined);
  const killing = killBrokers();
  let kills = 0;
  for (; kills < 4 && !owner.ended; kills++) {
    // A successor first waits out the lease, which takes three seconds.
    await delay((kills > 0 ? 3500 : 0) + random() * 2500);
    await owner.kill();
    owner = stage.launch('resume', '--yes');
  }
  const [{ code, stderr }] = await Promise.all([owner.result, killing]);
  expect(code, stderr).toBe(0);
  expect(kills).toBeGreaterThan(1);

  // A broker that was killed after the run had ended has lost its leaders since.
  expect(await stage.pursue({ kind: 'elect', topics: topic })).toMatchObject({ complete: true });
  await stage.shows(topic, after);
  expect(await stage.throttles(topic)).toEqual(throttles);
  const { acked } = await producer.stop();
  const written = [...Array(8000).keys(), ...acked];
  const stored = new Set((await judge.consumeNumbers(topic)).flatMap(({ numbers }) => numbers));
  expect(acked.length).toBeGreaterThan(100);
  expect(written.filter((number) => !stored.has(number))).toEqual([]);
  await eventually(async () => (await consumer.progress()).count >= stored.size);
  const read = new Set((await consumer.leave()).map(({ number }) => number));
  expect(written.filter((number) => !read.has(number))).toEqual([]);
});
