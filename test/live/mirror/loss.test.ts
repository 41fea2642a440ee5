import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { bootClusters, eventually, freshName } from '../../support/index.ts';
import { route, texts } from './route.ts';

const manualLeaders = { 'auto.leader.rebalance.enable': false };
const { a, b } = await bootClusters({ a: { brokers: 3, properties: manualLeaders }, b: {} });
const [ab, ba] = [route(a, b), route(b, a)];

/** A topic whose first two records are copied. */
async function copiedTopic(name: string, spec = {}, { source, path } = { source: a, path: ab }) {
  const topic = freshName(name);
  await source.judge.createTopic(topic, { partitions: 2, ...spec });
  await source.judge.produce(topic, [
    { key: 'a', value: 'one' },
    { key: 'b', value: 'two' },
  ]);
  await path.catchUp(topic);
  return topic;
}

async function expectStop(path, topic: string, message: RegExp) {
  const { code, stderr } = await path.tryCatchUp(topic);
  expect({ code, stderr }).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  return stderr;
}

describe.concurrent('loss is announced, and stops only the partition concerned', () => {
  test('when retention overtakes the mirror', async () => {
    const topic = await copiedTopic('overtaken');
    await a.judge.produce(topic, [...texts('lost', 'lost', 'kept'), { partition: 1, value: 'elsewhere' }]);
    await a.judge.deleteRecords(topic, 0, 4);
    const stderr = await expectStop(
      ab,
      topic,
      /-0 is stopped: the source deleted offsets 2 to 3 before they were copied/,
    );
    expect([await ab.values(topic), await ab.values(topic, 1)]).toEqual([['one', 'two'], ['elsewhere']]);
    await ab.recover(stderr, 'accept-gap');
    await ab.catchUp(topic);
    expect(await ab.values(topic)).toEqual(['one', 'two', 'kept']);
  });

  test('when a record is too large: those before it arrive, and a running mirror obeys a skip', async () => {
    const topic = freshName('oversized');
    await a.judge.createTopic(topic);
    await b.judge.createTopic(topic, { configs: { 'max.message.bytes': 20_000 } });
    await a.judge.produce(topic, [...texts('one'), { value: randomBytes(50_000) }, ...texts('three')]);
    await using mirror = ab.start(topic);
    await mirror.waitFor(/is stopped: a record is too large at offset 1/);
    expect(await ab.values(topic)).toEqual(['one']);
    await ab.recover(mirror.stderr, 'skip');
    await eventually(async () => (await ab.values(topic)).join() === 'one,three');
  });

  test('when a compacted target meets a null key, until the cause is gone', async () => {
    const topic = freshName('keyless');
    await a.judge.createTopic(topic);
    await b.judge.createTopic(topic, { configs: { 'cleanup.policy': 'compact' } });
    const records = Array.from({ length: 40 }, (_, n) => ({
      key: n === 27 ? null : `k${n}`,
      value: randomBytes(1000),
    }));
    await a.judge.produce(topic, records, { codec: 'lz4', properties: { 'batch.size': 100_000 } });
    await expectStop(ab, topic, /has no key at offset 27/);
    expect(await b.judge.endOffsets(topic)).toEqual([27]);
    await b.judge.alterTopicConfigs(topic, { 'cleanup.policy': 'delete' });
    await ab.catchUp(topic);
    await ab.expectCopied(topic);
  });

  test('when the source topic is recreated', async () => {
    const topic = await copiedTopic('reborn');
    await a.judge.deleteTopics(topic);
    await a.judge.createTopic(topic, { partitions: 2 });
    await a.judge.produce(topic, texts('x', 'y', 'z'));
    const stderr = await expectStop(ab, topic, /recreated/);
    expect(await ab.values(topic)).toEqual(['one', 'two']);
    await ab.recover(stderr, 'afresh');
    await ab.catchUp(topic);
    expect(await ab.values(topic)).toEqual(['one', 'two', 'x', 'y', 'z']);
  });

  test('when the target topic is recreated', async () => {
    const topic = await copiedTopic('wiped');
    await b.judge.deleteTopics(topic);
    await b.judge.createTopic(topic, { partitions: 2 });
    await ab.recover(await expectStop(ab, topic, /recreated/), 'afresh');
    await ab.catchUp(topic);
    await ab.expectCopied(topic);
  });

  test('when the journal is lost while the target holds the copy', async () => {
    const topic = await copiedTopic('amnesia');
    await b.judge.deleteTopics(
      ...(await b.judge.topics()).filter((name) => name.startsWith(`_kferry-journal-${topic}`)),
    );
    await ab.recover(await expectStop(ab, topic, /does not account for/), 'accept-gap');
    await a.judge.produce(topic, texts('three'));
    await ab.catchUp(topic);
    expect(await ab.values(topic)).toEqual(['one', 'two', 'three']);
  });
});

test('an unclean election is announced on either side, and the lost records can be copied again', async () => {
  const spec = { partitions: undefined, assignment: [[2, 3]], configs: { 'min.insync.replicas': 1 } };
  const inbound = freshName('cut-target');
  await a.judge.createTopic(inbound, spec);
  await b.judge.createTopic(inbound);
  await b.judge.produce(inbound, texts('one', 'two'));
  const [outbound] = await Promise.all([copiedTopic('cut-source', spec), ba.catchUp(inbound)]);

  await a.node(3).stop();
  await Promise.all([a.judge.produce(outbound, texts('doomed')), b.judge.produce(inbound, texts('three'))]);
  await Promise.all([ab.catchUp(outbound), ba.catchUp(inbound)]);
  await a.node(2).stop();
  await a.node(3).start();
  for (const topic of [inbound, outbound])
    await eventually(() => a.judge.elect(topic, 0, { unclean: true }).then(() => true));
  await a.node(2).start();
  // The log grows past our position again, so that only the leader epoch shows the cut.
  await a.judge.produce(outbound, texts('new', 'newer'));

  await Promise.all([
    (async () => {
      await ab.recover(
        await expectStop(ab, outbound, /source's log was truncated, and no longer holds offset 2/),
        'accept-gap',
      );
      await ab.catchUp(outbound);
      expect(await ab.values(outbound)).toEqual(['one', 'two', 'doomed', 'new', 'newer']);
    })(),
    (async () => {
      await ba.recover(await expectStop(ba, inbound, /target's log was truncated at its offset 2/), 'afresh');
      await ba.catchUp(inbound);
      await ba.expectCopied(inbound);
    })(),
  ]);
});
