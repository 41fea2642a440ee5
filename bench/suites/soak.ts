import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { startKferry } from '../../test/support/command.ts';
import { eventually } from '../../test/support/eventually.ts';
import { type Benchmark, formatNumber } from '../benchmark.ts';
import { flagsFor } from '../failover/run.ts';
import { MEMORY_TARGET, startRig, TOPIC } from '../mirror/rig.ts';
import { usageOf } from '../usage.ts';

const PERIODS = 6;
const SAMPLES_EACH = 30;
const SMALL = `${TOPIC}-small`;

const soak: Benchmark = {
  name: 'soak',
  summary: 'memory over 30 minutes of writes: batches that pass through, small transactions, and group sync',
  async run(options) {
    await using rig = await startRig({ codec: 'lz4' }, { ...options, sides: [] });
    const { judge } = rig.source;
    await judge.createTopic(SMALL, { partitions: 12 });
    const large = { valueBytes: 1000, perSecond: 2000, properties: { 'linger.ms': 100 } };
    const producers = [
      await judge.startProducer(TOPIC, { codec: 'lz4', ...large }),
      await judge.startProducer(SMALL, { codec: 'lz4', perSecond: 500, perTransaction: 100, abortEvery: 10 }),
    ];
    const chosen = ['--topics', `${TOPIC}.*`, '--groups', TOPIC];
    await using mirror = startKferry(['mirror', ...flagsFor(rig), ...chosen], options);

    const means: number[] = [];
    for (let period = 1; period <= PERIODS; period++) {
      let sum = 0;
      for (let sample = 0; sample < SAMPLES_EACH; sample++) {
        await delay(10_000 * options.scale);
        const ends = await judge.endOffsets(SMALL, 'read_committed');
        await judge.commitOffsets(
          TOPIC,
          ends.map((offset, partition) => ({ topic: SMALL, partition, offset })),
        );
        sum += usageOf(mirror.pid).megabytes;
      }
      means.push(sum / SAMPLES_EACH);
      options.note(`sixth ${period}: ${formatNumber(sum / SAMPLES_EACH)} MB`);
    }
    await Promise.all(producers.map((producer) => producer.stop()));
    for (const topic of [TOPIC, SMALL]) {
      await eventually(async () => {
        assert.deepEqual(
          await rig.target.judge.digest(topic),
          await judge.digest(topic, { isolation: 'read_committed' }),
        );
        return true;
      });
    }
    return [
      { name: 'mean memory in the second sixth, MB', kferry: [means[1]!], better: 'lower' },
      {
        name: 'mean memory in the last, MB',
        kferry: means.slice(-1),
        better: 'lower',
        target: { atMost: Math.round(1.1 * means[1]!) },
      },
      { name: 'peak memory, MB', kferry: [usageOf(mirror.pid).peakMegabytes], better: 'lower', target: MEMORY_TARGET },
    ];
  },
};

export default soak;
