import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { startKferry } from '../../test/support/command.ts';
import { eventually } from '../../test/support/eventually.ts';
import { startMirrorMaker } from '../../test/support/mirror-maker.ts';
import { alternate, type Benchmark, type BenchOptions, formatNumber, type Side } from '../benchmark.ts';
import { RIVAL, type Rig, startRig, TOPIC } from '../mirror/rig.ts';
import { flagsFor, succeed } from './run.ts';

const LAGS = [0, 50, 1000, 10_000, 100_000, 1_000_000];
const KINDS = ['plain', 'transactional', 'compacted'];
const COMMITTED = { isolation: 'read_committed' } as const;

/** Its own accuracy (offset.lag.max=100), with groups synced every second. */
const SYNC = {
  groups: `${TOPIC}-.*`,
  'sync.group.offsets.enabled': true,
  'sync.group.offsets.interval.seconds': 1,
  'emit.checkpoints.interval.seconds': 1,
  'consumer.isolation.level': 'read_committed',
  'sync.topic.acls.enabled': false,
};

async function fill({ source: { judge } }: Rig, kind: string, count: number): Promise<void> {
  const topic = `${TOPIC}-${kind}`;
  const options = { codec: 'lz4', valueBytes: 20 } as const;
  await judge.createTopic(topic);
  if (kind === 'plain') await judge.produceNumbered(topic, count, options);
  if (kind === 'transactional')
    await judge.produceNumbered(topic, count * 1.2, { ...options, perTransaction: 1000, abortEvery: 7 });
  if (kind !== 'compacted') return;
  await judge.produceNumbered(topic, count * 1.5, { ...options, supersedeEvery: 3 });
  await judge.alterTopicConfigs(topic, { 'cleanup.policy': 'compact', 'segment.ms': 100 });
  // The cleaner leaves the active segment alone, and only a later write rolls it.
  await judge.produceNumbered(topic, 1, { first: count * 2, keys: count * 3, ageMs: -1000 });
  const isCleaned = async () => (await judge.digest(topic))[0]!.count <= count + 2;
  await eventually(isCleaned, { timeoutMs: 240_000, everyMs: 1000 });
}

function startSide(side: Side, rig: Rig, { nodeFlags }: BenchOptions) {
  const topics = `${TOPIC}-.*`;
  if (side === 'kferry')
    return startKferry(['mirror', ...flagsFor(rig), '--topics', topics, '--groups', topics], { nodeFlags });
  return startMirrorMaker({
    from: rig.source.bootstrap,
    to: rig.target.bootstrap,
    topics,
    folder: rig.sandbox.folder,
    flow: SYNC,
  });
}

async function once(side: Side, options: BenchOptions, lags: number[]): Promise<Record<string, number>> {
  const cluster = { killable: true, properties: { 'log.cleaner.dedupe.buffer.size': 128 * 2 ** 20 } };
  await using rig = await startRig({ codec: 'lz4', partitions: 1, cluster }, options);
  const { source, target } = rig;
  const groups: { kind: string; lag: number; name: string; topic: string; numbers: number[] }[] = [];
  for (const kind of KINDS) {
    const topic = `${TOPIC}-${kind}`;
    await fill(rig, kind, Math.max(...lags) + 100_000);
    const { numbers, offsets } = (await source.judge.consumeNumbers(topic, COMMITTED))[0]!;
    for (const lag of lags) {
      const name = `${topic}-${lag}`;
      await source.judge.commitOffsets(name, [{ topic, partition: 0, offset: offsets.at(-lag - 1)! + 1 }]);
      groups.push({ kind, lag, name, topic, numbers });
    }
  }

  await using mirror = await startSide(side, rig, options);
  for (const { topic, numbers } of groups) {
    await eventually(async () => (await target.judge.endOffsets(topic))[0]! >= numbers.length, {
      timeoutMs: 240_000,
      everyMs: 500,
    });
  }
  // Both get ample time for their last sync.
  await delay(side === 'kferry' ? 5000 : 15_000);
  await source.node(1).kill();
  if (side === 'kferry') await succeed(rig, options, 'failover', '--yes');
  await mirror.kill();

  const last = 1e9;
  for (const kind of KINDS) await target.judge.produceNumbered(`${TOPIC}-${kind}`, 1, { first: last, keys: 2 * last });
  const rereads = groups.map(async ({ kind, lag, name, topic, numbers }) => {
    const [first] = await target.judge.consumeAsGroup(name, [topic], 1);
    const index = first!.number === last ? numbers.length : numbers.indexOf(first!.number);
    assert.ok(index >= 0 && index <= numbers.length - lag, `${name} skipped records.`);
    return [`${kind} ${lag}`, numbers.length - lag - index];
  });
  return Object.fromEntries(await Promise.all(rereads));
}

export const rereads: Benchmark = {
  name: 'failover/rereads',
  summary: 'records that a Java consumer reads twice after its source is killed',
  headline: true,
  rival: RIVAL,
  async run(options) {
    const lags = LAGS.filter((lag) => lag <= 1_000_000 * options.scale);
    // These are counts, which a second run would only repeat.
    const figure = await alternate({ ...options, runs: 1 }, (side) => once(side, options, lags));
    return KINDS.flatMap((kind) =>
      lags.map((lag) => figure(`${kind} ${lag}`, `${kind}, lag ${formatNumber(lag)}`, 'lower', { atMost: 0 })),
    );
  },
};
