import { randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import type { TestCluster } from '../../support/clusters.ts';
import { eventually, freshName } from '../../support/index.ts';
import { KEEP, route } from './route.ts';

export const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;
const DAY_MS = 86_400_000;

function awkwardRecords() {
  const now = Date.now();
  return [
    { key: null, value: null },
    { key: '', value: '' },
    { key: 'k', value: null },
    { key: null, value: Buffer.from([0, 255, 128]) },
    {
      value: 'headers',
      headers: [
        ['h', 'a'],
        ['h', 'b'],
        ['null', null],
        ['', ''],
        ['h', Buffer.from([255])],
      ],
    },
    { value: 'no time', timestamp: -1 },
    { value: 'a month ago', timestamp: now - 30 * DAY_MS },
    { value: 'now', timestamp: now },
  ] as any[];
}

/** One topic for each kind of source, all under one prefix, so that one run of the mirror copies them. */
export async function writeAwkwardTopics(source: TestCluster, codecs: readonly (typeof CODECS)[number][]) {
  const { judge } = source;
  const prefix = freshName('fidelity');
  const compact = { 'cleanup.policy': 'compact', 'segment.ms': 100, 'min.cleanable.dirty.ratio': 0.01 };
  const kinds = {
    // Whole batches, batches of one that get merged, a huge record, and ordinary large batches.
    async plain(topic: string, codec) {
      await judge.createTopic(topic, { partitions: 3, configs: KEEP });
      await judge.produce(topic, awkwardRecords(), { codec });
      await judge.produce(topic, awkwardRecords(), { codec, batchEach: true });
      await judge.produce(topic, [{ partition: 1, value: randomBytes(900_000) }], { codec });
      await judge.produceNumbered(topic, 3000, { codec, valueBytes: 300, run: 500 });
    },
    async stamped(topic: string, codec) {
      await judge.createTopic(topic, { configs: { 'message.timestamp.type': 'LogAppendTime' } });
      await judge.produce(topic, awkwardRecords(), { codec });
      await judge.produceNumbered(topic, 500, { codec, ageMs: DAY_MS });
    },
    async transactional(topic: string, codec) {
      await judge.createTopic(topic, { partitions: 2 });
      await judge.produceNumbered(topic, 120, { codec, perTransaction: 10, abortEvery: 3 });
      await eventually(
        async () => (await judge.endOffsets(topic, 'read_committed')).join() === (await judge.endOffsets(topic)).join(),
      );
    },
    async compacted(topic: string, codec) {
      await judge.createTopic(topic, { configs: compact });
      const keyed = Array.from({ length: 300 }, (_, n) => ({
        key: `k${n % 3 === 0 ? n : n % 7}`,
        value: n % 30 === 0 ? null : `v${n}`,
      }));
      await judge.produce(topic, keyed, { codec });
      let roll = 0;
      await eventually(
        async () => {
          await judge.produce(topic, [{ key: `roll${roll++}`, value: '' }]);
          return (await judge.digest(topic))[0]!.count < 200;
        },
        { everyMs: 500 },
      );
    },
    async trimmed(topic: string, codec) {
      await judge.createTopic(topic);
      await judge.produce(
        topic,
        Array.from({ length: 100 }, (_, n) => ({ value: `v${n}` })),
        { codec },
      );
      await judge.deleteRecords(topic, 0, 37);
    },
  };
  const topics = Object.keys(kinds).flatMap((kind) =>
    codecs.map((codec) => ({ kind, codec, topic: `${prefix}.${kind}.${codec}` })),
  );
  await Promise.all(topics.map(({ kind, codec, topic }) => kinds[kind](topic, codec)));
  return { pattern: `${prefix}\\..*`, topics };
}

export async function expectFaithful(source: TestCluster, target: TestCluster, { kind, topic }) {
  await route(source, target).expectCopied(topic);
  if (kind !== 'plain') return;
  // The source is dense from 0, so even the offsets are equal.
  expect(await target.judge.endOffsets(topic)).toEqual(await source.judge.endOffsets(topic));
  const first = { partition: 0, to: 16 };
  expect(await target.judge.consume(topic, first)).toEqual(await source.judge.consume(topic, first));
}

/** Kills the mirror at random moments while it is copying, and expects each acknowledged record once and in order. */
export async function expectSurvivesKills(source: TestCluster, target: TestCluster, kills: number, options = {}) {
  const topic = freshName('killed');
  const path = route(source, target);
  await source.judge.createTopic(topic, { partitions: 4, configs: KEEP });
  await using producer = await source.judge.startProducer(topic, { perSecond: 1000, ...options });
  const copied = async () =>
    (await target.judge.topics()).includes(topic) ? (await target.judge.endOffsets(topic)).reduce((a, b) => a + b) : 0;
  for (let kill = 0; kill < kills; kill++) {
    const before = await copied();
    await using mirror = path.start(topic);
    await eventually(async () => (await copied()) > before, { everyMs: 50 });
    await new Promise((resolve) => setTimeout(resolve, Math.random() * 300));
    await mirror.kill();
  }
  const { acked } = await producer.stop();
  await path.catchUp(topic);
  await path.expectCopied(topic);
  const numbers = (await target.judge.consumeNumbers(topic)).flatMap((partition) => partition.numbers);
  expect(numbers.sort((a, b) => a - b)).toEqual(acked);
}
