import assert from 'node:assert/strict';
import { connect } from '../../src/config/connect.ts';
import { Site } from '../../src/failover/map/site.ts';
import { Fence } from '../../src/failover/move/fence.ts';
import { mapKey, OFFSETS_TOPIC, segmentRecord, writeSegments } from '../../src/mirror/offsets-topic.ts';
import { shardOf } from '../../src/mirror/stored.ts';
import { startKferry } from '../../test/support/command.ts';
import { eventually } from '../../test/support/eventually.ts';
import { alternate, type Benchmark, type BenchOptions } from '../benchmark.ts';
import { MEMORY_TARGET, type Rig, startRig, TOPIC } from '../mirror/rig.ts';
import { usageOf } from '../usage.ts';
import { flagsFor, secondsOf, succeed } from './run.ts';

const PARTITIONS = 12;
/** The least that a mirror writes at once, which compresses worst. */
const SEGMENT_RUNS = 128;

/**
 * Brokers would take hours over ten million transactions. So this writes the map that they would have left, with
 * the mirror's own code, at offsets below those of the real records: 1 to 20 records each, and a tenth aborted.
 */
async function age({ target: { bootstrap } }: Rig, transactions: number): Promise<void> {
  const { signal } = new AbortController();
  using cluster = await connect({ name: 'target', bootstrap });
  const inflow = (await new Site(cluster).read(signal)).liveInflows()[0]!;
  const [origin] = inflow.origins;
  await using fence = await Fence.raise(cluster, [inflow], signal);
  const sealedRuns = Math.ceil(transactions / PARTITIONS / SEGMENT_RUNS) * SEGMENT_RUNS;
  const agePartition = async (partition: number) => {
    const cursor = fence.cursor(inflow, partition)!;
    let [offset, target] = [-100 * sealedRuns, -100 * sealedRuns];
    const nextRun = () => {
      const length = 1 + Math.floor(Math.random() * 20);
      const run = { offset, target, length, origin };
      offset += length + 1 + (Math.random() < 0.1 ? 2 + Math.floor(Math.random() * 20) : 0);
      target += length;
      return run;
    };
    for (let first = 0; first < sealedRuns; first += SEGMENT_RUNS) {
      const record = segmentRecord(
        mapKey(inflow, partition, cursor),
        first,
        Array.from({ length: SEGMENT_RUNS }, nextRun),
      );
      await writeSegments(cluster, shardOf(inflow.sourceId, partition), [record], signal);
    }
    fence.set(inflow, partition, { ...cursor, sealedRuns });
  };
  await Promise.all(Array.from({ length: PARTITIONS }, (_, partition) => agePartition(partition)));
  await fence.store();
}

/** Seconds from starting a mirror until a new record is copied, and until a new commit is translated. */
async function start(rig: Rig, options: BenchOptions) {
  const { source, target } = rig;
  await source.judge.produceNumbered(TOPIC, PARTITIONS);
  const ends = await source.judge.endOffsets(TOPIC);
  await source.judge.commitOffsets(
    TOPIC,
    ends.map((end, partition) => ({ topic: TOPIC, partition, offset: end - 1 })),
  );
  await using mirror = startKferry(['mirror', ...flagsFor(rig), '--topics', TOPIC, '--groups', TOPIC], options);
  const copied = await secondsOf(() =>
    eventually(async () => String(await target.judge.endOffsets(TOPIC)) === String(ends), { everyMs: 20 }),
  );
  const isSynced = async () =>
    String((await target.judge.groupOffsets(TOPIC)).map(({ offset }) => offset + 1)) === String(ends);
  const synced = copied + (await secondsOf(() => eventually(isSynced, { timeoutMs: 300_000 })));
  const { peakMegabytes } = usageOf(mirror.pid);
  await mirror.stop();
  return { copied, synced, peakMegabytes };
}

export const map: Benchmark = {
  name: 'failover/map',
  summary: 'a mirror whose offset map holds 10 million transactions on 12 partitions',
  rival: 'new mirror',
  async run(options) {
    await using rig = await startRig({ codec: 'lz4' }, { ...options, sides: [] });
    await rig.source.judge.produceNumbered(TOPIC, PARTITIONS);
    await succeed(rig, options, 'mirror', '--topics', TOPIC, '--until-caught-up');
    const young = await alternate({ ...options, sides: ['kferry'] }, () => start(rig, options));
    await age(rig, 10_000_000 * options.scale);
    const old = await alternate({ ...options, sides: ['kferry'] }, () => start(rig, options));

    const sizes = (await rig.target.judge.replicaSizes()).filter(({ topic }) => topic === OFFSETS_TOPIC);
    const megabytes = sizes.reduce((sum, { bytes }) => sum + bytes, 0) / 1e6;
    assert.ok(megabytes > 0);
    const beside = (...args: Parameters<typeof old>) => ({ ...old(...args), rival: young(...args).kferry });
    return [
      {
        name: 'the map on disk, each replica, MB',
        kferry: [megabytes],
        better: 'lower',
        target: { atMost: 50 * options.scale },
      },
      beside('copied', 'start to first records, s', 'lower', { ratio: 0.8 }),
      beside('synced', 'start to first group sync, s', 'lower'),
      beside('peakMegabytes', 'peak memory, MB', 'lower', MEMORY_TARGET),
    ];
  },
};
