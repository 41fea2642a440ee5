import { describe, expect, test } from 'vitest';
import { API, bootClusters, eventually, freshName, kafkaTool } from '../support/index.ts';

const { main } = await bootClusters({ main: { brokers: 2, racks: 2, killable: [2], proxy: true } });
const { judge, proxy } = main;

async function topicOnBroker1(partitions = 1) {
  const topic = freshName();
  await judge.createTopic(topic, { assignment: Array.from({ length: partitions }, () => [1]) });
  return topic;
}

describe.concurrent('the judge', () => {
  test('reads back exactly the records that it was told to write', async () => {
    const topic = await topicOnBroker1();
    const records = [
      { key: null, value: '', timestamp: -1, headers: [] },
      { key: '', value: null, timestamp: 5, headers: ['é', null].map((value) => ['h', value] as [string, string]) },
      { key: Buffer.from([0xff, 0]), value: 'text', timestamp: Date.now(), headers: [] },
    ];
    await judge.alterTopicConfigs(topic, { 'retention.ms': -1 });
    expect(await judge.produce(topic, records, { codec: 'zstd' })).toEqual([0, 1, 2]);
    expect(await judge.consume(topic)).toMatchObject(records);
    expect(await judge.consume(topic, { from: 1, to: 2 })).toMatchObject([{ offset: 1 }]);
  });

  test('gives digests that differ when one header does', async () => {
    const now = Date.now();
    const digestWith = async (header: string | null) => {
      const topic = await topicOnBroker1();
      await judge.produce(topic, [{ value: 'v', timestamp: now, headers: [['h', header]] }]);
      return judge.digest(topic);
    };
    const [one, same, other] = await Promise.all(['', '', null].map(digestWith));
    expect(same).toEqual(one);
    expect(other).not.toEqual(one);
  });

  test('leaves aborted and hanging transactions in the log, unseen by read_committed', async () => {
    const topic = await topicOnBroker1();
    const { acked, aborted } = await judge.produceNumbered(topic, 6, { perTransaction: 2, abortEvery: 2 });
    await judge.produce(topic, [{ value: 'open' }], { transaction: 'hang' });
    expect({ acked, aborted }).toEqual({ acked: [0, 1, 4, 5], aborted: [2, 3] });
    await eventually(async () => {
      expect(await judge.consumeNumbers(topic, { isolation: 'read_committed' })).toMatchObject([{ numbers: acked }]);
    });
    expect(await judge.consumeNumbers(topic)).toMatchObject([{ numbers: [0, 1, 2, 3, 4, 5, -1] }]);
  });

  test.for(['classic', 'consumer'] as const)('commits just what a %s group has read', async (protocol) => {
    const topic = await topicOnBroker1();
    await judge.produceNumbered(topic, 50);
    expect(await judge.consumeAsGroup(topic, [topic], 20, { protocol })).toHaveLength(20);
    expect(await judge.groupOffsets(topic)).toMatchObject([{ topic, offset: 20 }]);
  });

  test("runs Kafka's scripts", async () => {
    const topic = await topicOnBroker1();
    const { stdout } = await kafkaTool('topics', ['--bootstrap-server', main.bootstrap, '--list']);
    expect(stdout).toContain(topic);
  });
});

describe('the proxy', () => {
  const once = { 'enable.idempotence': false, retries: 0, 'request.timeout.ms': 2000 };
  const write = (topic: string) =>
    judge.with({ 'bootstrap.servers': main.proxied }).produce(topic, [{ value: 'v' }], { properties: once });

  test('loses a reply after the write has landed', async () => {
    const topic = await topicOnBroker1();
    const lost = proxy.loseReply(API.produce);
    await expect(write(topic)).rejects.toThrow('NetworkException');
    await lost;
    expect(await judge.endOffsets(topic)).toEqual([1]);
  });

  test('delivers a held request after its client has gone', async () => {
    const topic = await topicOnBroker1();
    const held = proxy.holdRequest(API.produce);
    await expect(write(topic)).rejects.toThrow('TimeoutException');
    expect(await judge.endOffsets(topic)).toEqual([0]);
    (await held).release();
    await eventually(async () => expect(await judge.endOffsets(topic)).toEqual([1]));
  });

  test('passes nothing back during a one-way cut, and everything after it, on a narrow link', async () => {
    const topic = await topicOnBroker1(2);
    await judge.produceNumbered(topic, 500, { valueBytes: 1000 });
    proxy.shape = { roundTripMs: 10, windowBytes: 50_000, bytesPerSecond: 5e6 };
    proxy.cut({ only: 'replies' });
    const before = { ...proxy.bytes };
    const digest = judge.with({ 'bootstrap.servers': main.proxied }).digest(topic);
    await eventually(() => proxy.bytes.requests > before.requests);
    expect(proxy.bytes.replies).toBe(before.replies);
    proxy.heal();
    expect(await digest).toEqual(await judge.digest(topic));
    expect(proxy.bytes.replies - before.replies).toBeGreaterThan(500_000);
  });
});

test('a killed broker comes back with its data, and a new one joins', async () => {
  const topic = freshName();
  const live = async () => (await judge.brokers()).map(({ id, rack }) => `${id}${rack}`);
  await judge.createTopic(topic, { assignment: [[2]] });
  await judge.produceNumbered(topic, 10);
  await main.node(2).kill();
  await main.addBrokers(1);
  await eventually(async () => expect(await live()).toEqual(['1a', '3a']));
  await Promise.all([main.node(2).start(), main.node(3).restart()]);
  await eventually(async () => expect(await live()).toEqual(['1a', '2b', '3a']));
  expect(await judge.digest(topic)).toMatchObject([{ count: 10 }]);
});
