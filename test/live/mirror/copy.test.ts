import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { bootClusters, eventually, freshName, kferry } from '../../support/index.ts';
import { CODECS, expectFaithful, expectSurvivesKills, writeAwkwardTopics } from './fidelity.ts';
import { KEEP, route, texts } from './route.ts';

const { a, b } = await bootClusters({ a: {}, b: { brokers: 3 } });
const ab = route(a, b);
const WEEK_MS = 7 * 86_400_000;

describe('partition, order, key, value, headers and timestamp are kept', () => {
  let topics;
  beforeAll(async () => {
    const written = await writeAwkwardTopics(a, CODECS);
    topics = written.topics;
    await ab.catchUp(written.pattern);
  });

  test.concurrent.for(['plain', 'stamped', 'transactional', 'compacted', 'trimmed'])(
    'for a %s source, in every codec',
    async (kind) => {
      const ofKind = topics.filter((topic) => topic.kind === kind);
      expect(ofKind).toHaveLength(CODECS.length);
      await Promise.all(ofKind.map((topic) => expectFaithful(a, b, topic)));
    },
  );

  test('compressed batches land compressed, at their size in the source', async () => {
    const sizes = async (cluster, topic) =>
      (await cluster.judge.replicaSizes()).find((r) => r.topic === topic && r.partition === 2).bytes;
    const { topic } = topics.find(({ kind, codec }) => kind === 'plain' && codec === 'zstd');
    expect((await sizes(b, topic)) / (await sizes(a, topic))).toBeLessThan(1.1);
  });
});

describe.concurrent('a running mirror', () => {
  test('delivers each record once after kill -9 at random moments', () => expectSurvivesKills(a, b, 3));

  test('does so for week-old, transactional records too', () =>
    expectSurvivesKills(a, b, 2, { ageMs: WEEK_MS, perTransaction: 50, abortEvery: 4, codec: 'lz4' }));

  test('creates a new topic with its partitions and settings, and follows added partitions', async () => {
    const prefix = freshName('late');
    await using mirror = ab.start(`${prefix}.*`);
    await mirror.waitFor('matches no topic');
    const topic = `${prefix}-orders`;
    const configs = { 'cleanup.policy': 'compact', 'retention.ms': '123456789', 'max.message.bytes': '2000000' };
    await a.judge.createTopic(topic, { partitions: 2, configs });
    await a.judge.produceNumbered(topic, 100, { keys: 100 });
    await ab.untilCopied(topic);
    expect(await b.judge.topicConfigs(topic)).toMatchObject({
      'cleanup.policy': 'compact',
      'retention.ms': '123456789',
    });
    await a.judge.growTopic(topic, 5);
    await a.judge.produce(topic, [{ partition: 4, key: 'k', value: 'late' }]);
    await ab.untilCopied(topic);
    expect((await mirror.stop('SIGTERM')).code).toBe(0);
  });

  test('copies nothing behind an open transaction until it commits', async () => {
    const topic = freshName('open');
    await a.judge.createTopic(topic);
    await a.judge.produce(topic, texts('before'));
    await using producer = await a.judge.openProducer({ transactional: true });
    await producer.begin();
    await producer.send(topic, texts('inside'));
    await a.judge.produce(topic, texts('after'));
    await ab.catchUp(topic);
    expect(await ab.values(topic)).toEqual(['before']);
    await producer.commit();
    await eventually(async () => (await a.judge.endOffsets(topic, 'read_committed'))[0] === 4);
    await ab.catchUp(topic);
    expect(await ab.values(topic)).toEqual(['before', 'inside', 'after']);
  });

  test('goes on where it was after moving from flags to a file under another name', async () => {
    const topic = freshName('renamed');
    await a.judge.createTopic(topic, { partitions: 3, configs: KEEP });
    await a.judge.produceNumbered(topic, 1000);
    await ab.catchUp(topic);
    await a.judge.produceNumbered(topic, 500, { first: 1000 });
    const cwd = mkdtempSync(join(tmpdir(), 'kferry-'));
    const clusters = `clusters:\n  a: { bootstrap: "${a.bootstrap}" }\n  b: { bootstrap: "${b.bootstrap}" }\n`;
    writeFileSync(join(cwd, 'kferry.yaml'), `${clusters}mirrors:\n  standby: { from: a, to: b, topics: [${topic}] }\n`);
    const { code, stdout, stderr } = await kferry(['mirror', '--until-caught-up'], { cwd });
    expect(code, stderr).toBe(0);
    expect(stdout).toContain('Copied 500 records');
    await ab.expectCopied(topic);
  });

  test('refuses a source that is the target, under another address', async () => {
    const same = route(a, a, [
      a.bootstrap,
      a.bootstrap.replace(/^[^:]+/, (host) => (host === 'localhost' ? '127.0.0.1' : 'localhost')),
    ]);
    const { code, stderr } = await same.tryCatchUp('orders');
    expect({ code, stderr }).toMatchObject({ code: 4, stderr: expect.stringContaining('are the same cluster') });
    expect((await a.judge.topics()).filter((topic) => topic.startsWith('_kferry-journal'))).toEqual([]);
  });
});
