import assert from 'node:assert/strict';
import { alternate, type Benchmark } from '../benchmark.ts';
import { filled, oneToFiveABatch } from '../mirror/backlogs.ts';
import { startRig, TOPIC } from '../mirror/rig.ts';
import { secondsOf, succeed } from './run.ts';

const READING = new URL('Reading.java', import.meta.url);

const ROWS = [
  ['lz4', 'lz4, 1 kB records, batches that passed through', filled('lz4', 1000), 3_000_000],
  ['plain', 'uncompressed, 1 kB records, batches that were merged', filled('none', 1000), 1_000_000],
  ['small', 'lz4, one to five 200 B records a batch, which were merged', oneToFiveABatch('lz4'), 1_000_000],
] as const;

/** Java's time is that of two warm consumers at once, with no start-up. kferry's is that of the whole command. */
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
      const readBoth = async () => {
        const counts = await Promise.all(
          [rig.source, rig.target].map(({ judge }) => judge.run(READING, 'count', { topic: TOPIC })),
        );
        assert.deepEqual(counts, [count, count]);
      };
      const compare = async () =>
        assert.equal(JSON.parse(await succeed(rig, options, 'verify', '-o', 'json')).flows[0].records, count);
      await readBoth();
      const figure = await alternate(options, async (side) => ({
        rate: count / 1000 / (await secondsOf(side === 'kferry' ? compare : readBoth)),
      }));
      return [figure('rate', 'thousand records/s', 'higher', { ratio: 1 })];
    },
  }),
);
