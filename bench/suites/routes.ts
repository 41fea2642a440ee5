import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type Running, startKferry } from '../../test/support/command.ts';
import { alternate, type Benchmark, type BenchOptions } from '../benchmark.ts';
import { filled } from '../mirror/backlogs.ts';
import * as rigs from '../mirror/rig.ts';
import { type Rig, TOPIC } from '../mirror/rig.ts';
import { usageOf } from '../usage.ts';

const SETTING = { codec: 'lz4' } as const;
const BACKLOG = filled('lz4', 1000);
const MEASURE_FROM = 0.2;
/**
 * Under a steady load a mirror's CPU follows the time more than the records, so both sides must be written to at the
 * same rate. A slow machine cannot hold a higher one, and then slows a pair's writers more than one way's.
 */
const WRITES_PER_SECOND = 4000;

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
const lengthOf = async (...clusters: Rig['source'][]) =>
  sum((await Promise.all(clusters.map(({ judge }) => judge.endOffsets(TOPIC)))).flat());

function startWith(
  { source, target, sandbox }: Rig,
  mirror: object,
  { nodeFlags, kferryFlags }: BenchOptions,
): Running {
  const file = join(sandbox.folder, 'kferry.yaml');
  const clusters = { a: { bootstrap: source.bootstrap }, b: { bootstrap: target.bootstrap } };
  writeFileSync(file, JSON.stringify({ clusters, mirrors: { bench: { ...mirror, topics: TOPIC } } }));
  return startKferry(['mirror', '--config', file, ...kferryFlags], { nodeFlags });
}

/** How far `progress` rises for each CPU-second of the mirror, from a fifth of `total` to all of it. */
async function perCpuSecond(mirror: Running, progress: () => Promise<number>, total: number): Promise<number> {
  const until = async (wanted: number) => {
    for (; !mirror.ended; await delay(100)) {
      const count = await progress();
      if (count >= wanted) return { count, ...usageOf(mirror.pid) };
    }
    throw new Error(`The mirror ended early:\n${mirror.stderr.slice(-3000)}`);
  };
  const from = await until(total * MEASURE_FROM);
  const to = await until(total);
  assert.equal(to.count, total, 'The copy has too many records.');
  assert.ok(from.count < total / 2, 'The backlog is too small to time. Raise --scale.');
  return (total - from.count) / (to.cpuSeconds - from.cpuSeconds);
}

/** Writers run meanwhile, so that in active-active the two origins interleave as they do in use. */
const activeActive: Benchmark = {
  name: 'routes/active-active',
  summary: 'lz4, 1 kB records, two writers: one at each site, or both at the source of a one-way mirror',
  rival: 'one way',
  async run(options) {
    const count = Math.round(160_000 * options.scale);
    const figure = await alternate(options, async (side) => {
      await using rig = await rigs.startRig(SETTING, { ...options, sides: [] });
      await rigs.resetTarget(rig, SETTING);
      const { source, target } = rig;
      const isPair = side === 'kferry';
      await using mirror = startWith(rig, isPair ? { between: ['a', 'b'] } : { from: 'a', to: 'b' }, options);
      await mirror.waitFor('Copying');
      const { load } = filled('lz4', 1000, undefined, { perSecond: WRITES_PER_SECOND });
      const beganMs = performance.now();
      // Each flow fetches the whole of its source's log, and in a pair drops half of that.
      const [fetched] = await Promise.all([
        isPair
          ? perCpuSecond(mirror, () => lengthOf(source, target), 4 * count)
          : perCpuSecond(mirror, () => lengthOf(target), 2 * count),
        load(source.judge, count),
        load((isPair ? target : source).judge, count),
      ]);
      const seconds = (performance.now() - beganMs) / 1000;
      return { fetched, copied: isPair ? fetched / 2 : fetched, written: (2 * count) / seconds };
    });
    return [
      figure('fetched', 'fetched records per CPU-second', 'higher', { ratio: 0.77 }),
      figure('copied', 'copied records per CPU-second', 'higher'),
      figure('written', 'records written a second', 'higher'),
    ];
  },
};

/** Half of every batch goes, so every batch is opened, thinned and compressed again. */
const filter: Benchmark = {
  name: 'routes/filter',
  summary: 'lz4, 1 kB records, a filter on a JSON field that keeps half, against a plain copy',
  rival: rigs.RIVAL,
  async run(options) {
    const records = Math.round(150_000 * options.scale) * 10;
    await using rig = await rigs.startRig(SETTING, options);
    await BACKLOG.load(rig.source.judge, records);
    const filters = [{ keep: { field: 'n', matches: '.*[0-4]' } }];
    const figure = await alternate(options, async (side) => {
      await rigs.resetTarget(rig, SETTING);
      const share = side === 'kferry' ? 0.5 : 1;
      await using mirror =
        side === 'kferry'
          ? startWith(rig, { from: 'a', to: 'b', filters }, options)
          : await rigs.startMirror(side, rig, SETTING, options);
      const written = await perCpuSecond(mirror, () => lengthOf(rig.target), records * share);
      await rigs.stopMirror(side, mirror);
      return { read: written / share };
    });
    return [figure('read', 'source records per CPU-second', 'higher', { ratio: 2 })];
  },
};

export default [activeActive, filter];
