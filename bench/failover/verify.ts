import assert from 'node:assert/strict';
import { Judge } from '../../test/support/judge.ts';
import { JudgeProcess } from '../../test/support/judge-process.ts';
import { alternate, type Benchmark } from '../benchmark.ts';
import { filled, oneToFiveABatch } from '../mirror/backlogs.ts';
import { startRig, TOPIC } from '../mirror/rig.ts';
import { secondsOf, succeed } from './run.ts';

const READING = new URL('Reading.java', import.meta.url);

const ROWS = [
  ['lz4', 'lz4, 1 kB records, batches that passed through', filled('lz4', 1000), 3_000_000],
  ['plain', 'uncompressed, 1 kB records, 16 kB batches', filled('none', 1000), 1_000_000],
  ['small', 'lz4, one to five 200 B records a batch, which were merged', oneToFiveABatch('lz4'), 1_000_000],
] as const;

/** Both sides are timed from the start of their process. Java's has two consumers, which read at once. */
export const verify = ROWS.map(
  ([name, summary, backlog, records]): Benchmark => ({
    name: `failover/verify-${name}`,
    summary: `verify: ${summary}`,
    rival: 'Java consumer',
    async run(options) {
      const count = Math.round(records * options.scale);
      await using rig = await startRig(backlog, { ...options, sides: [] });
      await backlog.load(rig.source.judge, count);
      await succeed(rig, options, 'mirror', '--topics', TOPIC, '--until-caught-up');
      const readBoth = async (judges: Judge[]) => {
        const counts = await Promise.all(judges.map((judge) => judge.run(READING, 'count', { topic: TOPIC })));
        assert.deepEqual(counts, [count, count]);
      };
      const readWarm = () => readBoth([rig.source.judge, rig.target.judge]);
      const readAfresh = async () => {
        await using java = await JudgeProcess.start({ fullSpeed: true, jvmFlags: ['-XX:+UseParallelGC'] });
        const clients = [rig.source, rig.target].map(({ bootstrap }) => ({ 'bootstrap.servers': bootstrap }));
        return await secondsOf(() => readBoth(clients.map((client) => new Judge(java, client))));
      };
      const compare = async () =>
        assert.equal(JSON.parse(await succeed(rig, options, 'verify', '-o', 'json')).flows[0].records, count);
      await readWarm();
      const figure = await alternate(options, async (side) => {
        const seconds = await (side === 'kferry' ? secondsOf(compare) : readAfresh());
        const warmSeconds = side === 'kferry' ? seconds : await secondsOf(readWarm);
        return { rate: count / seconds, warm: count / warmSeconds };
      });
      return [
        figure('rate', 'records a second', 'higher', { ratio: 1 }),
        figure('warm', 'the same, with Java running and warm', 'higher'),
      ];
    },
  }),
);
