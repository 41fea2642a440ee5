import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import type { Running } from '../../test/support/command.ts';
import type { Judge } from '../../test/support/judge.ts';
import { ballast } from '../ballast.ts';
import { alternate, type Benchmark, type BenchOptions, formatNumber, type Side } from '../benchmark.ts';
import { corePercent, usageOf } from '../usage.ts';
import * as rigs from './rig.ts';
import { PROBES, type Rig, TOPIC } from './rig.ts';

/** Start-up and most of the warming of either JIT fall before this share of the backlog. */
const MEASURE_FROM = 0.2;
const WATCH_EVERY_MS = 20;
const STALL_MS = 90_000;
const IDLE_MS = 10_000;
const IDLE_TOPIC_PARTITIONS = 100;

export interface DrainRow extends rigs.Setting, Pick<Benchmark, 'name' | 'summary' | 'headline'> {
  records: number;
  /** Writes the backlog to TOPIC. */
  load: (judge: Judge, records: number) => Promise<unknown>;
  /** Empty partitions to mirror as well. The mirror's CPU is then also measured at rest. */
  idlePartitions?: number;
  /** Times the rival's rate, and its records per CPU-second. */
  targets: { rate?: number; cpu: number };
}

interface Backlog {
  digests: Awaited<ReturnType<Judge['digest']>>;
  bytes: number;
}

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);

/** A benchmark in which each mirror drains the same backlog. */
export function drainBenchmark(row: DrainRow): Benchmark {
  const { name, summary, headline, targets, idlePartitions, link } = row;
  const run = async (options: BenchOptions) => {
    await using rig = await rigs.startRig(row, options);
    const backlog = await prepare(rig, row, options);
    const figure = await alternate(options, (side, run) => drain(side, rig, row, options, backlog, run === 1));
    const startTarget = idlePartitions || link ? undefined : { atMost: 1.5 };
    return [
      figure('rate', 'records a second', 'higher', { ratio: targets.rate }),
      figure('perCpu', 'records per CPU-second', 'higher', { ratio: targets.cpu }),
      figure('megabytes', 'peak memory, MB', 'lower', rigs.MEMORY_TARGET),
      figure('start', 'start to first record, s', 'lower', startTarget),
      ...(idlePartitions ? [figure('idle', 'CPU at rest, % of a core', 'lower', { atMost: 3 })] : []),
    ];
  };
  return { name, summary, headline, rival: rigs.RIVAL, run };
}

/** Writing and reading the backlog also warms the JIT of both clusters, which share a JVM. */
async function prepare({ source, target }: Rig, row: DrainRow, options: BenchOptions): Promise<Backlog> {
  for (let made = 0; made < (row.idlePartitions ?? 0); made += IDLE_TOPIC_PARTITIONS) {
    const spec = { partitions: IDLE_TOPIC_PARTITIONS };
    await Promise.all([source, target].map(({ judge }) => judge.createTopic(`${TOPIC}-idle-${made}`, spec)));
  }
  await row.load(source.judge, Math.round(row.records * options.scale));
  if (row.replicas) {
    await target.judge.createTopic('warm-up', { replicas: row.replicas });
    await target.judge.produceNumbered('warm-up', 300_000, { codec: row.codec, valueBytes: 1000 });
  }
  // A group's first member would otherwise pay for the making of the offsets topic.
  await Promise.all([source, target].map(({ judge }) => judge.groupOffsets('warm-up')));
  const digests = await source.judge.digest(TOPIC, { isolation: 'read_committed' });
  const bytes = sum((await source.judge.replicaSizes()).map((each) => (each.topic === TOPIC ? each.bytes : 0)));
  options.note(
    `backlog: ${formatNumber(sum(digests.map(({ count }) => count)))} records, ${formatNumber(bytes / 1e6)} MB`,
  );
  return { digests, bytes };
}

async function drain(side: Side, rig: Rig, row: DrainRow, options: BenchOptions, backlog: Backlog, compare: boolean) {
  const { judge } = rig.target;
  const counts = backlog.digests.map(({ count }) => count);
  const total = sum(counts);
  await rigs.resetTarget(rig, row);
  const release = ballast(backlog.bytes * (row.replicas ?? 1));
  await using watch = await watchTarget(judge, (count) => release(count / total));

  await using mirror = await rigs.startMirror(side, rig, row, options);
  const began = performance.now() / 1000;
  const first = await watch.until(1, mirror);
  const from = await watch.until(total * MEASURE_FROM, mirror);
  const to = await watch.until(total, mirror);
  assert.ok(from.count < total / 2, 'The backlog is too small to time. Raise --scale.');
  const atRest: Record<string, number> = row.idlePartitions ? { idle: await idlePercent(mirror) } : {};
  const { peakMegabytes } = usageOf(mirror.pid);
  await rigs.stopMirror(side, mirror);

  assert.deepEqual(await judge.endOffsets(TOPIC), counts, `The copy by ${side} has the wrong number of records.`);
  if (compare)
    assert.deepEqual(await judge.digest(TOPIC), backlog.digests, `The copy by ${side} differs from the source.`);
  return {
    rate: (total - from.count) / (to.atSeconds - from.atSeconds),
    perCpu: (total - from.count) / (to.cpuSeconds - from.cpuSeconds),
    megabytes: peakMegabytes,
    start: first.atSeconds - began,
    ...atRest,
  } as Record<'rate' | 'perCpu' | 'megabytes' | 'start' | 'idle', number>;
}

async function watchTarget(judge: Judge, onCount: (count: number) => void) {
  const handle = await judge.run(PROBES, 'watch', { topic: TOPIC });
  const countNow = (): Promise<number> => judge.run(PROBES, 'count', { handle });
  await countNow();
  return {
    /** The mirror's usage at the moment when the target is seen to hold `wanted` records, and how many it then holds. */
    async until(wanted: number, mirror: Running) {
      for (let last = -1, movedAtMs = 0; ; await delay(WATCH_EVERY_MS)) {
        const count = await countNow();
        onCount(count);
        if (count > last) [last, movedAtMs] = [count, performance.now()];
        const stuck = mirror.ended || performance.now() - movedAtMs > STALL_MS;
        if (stuck) throw new Error(`The mirror stopped at ${count} records:\n${mirror.stderr.slice(-3000)}`);
        if (count >= wanted) return { count, ...usageOf(mirror.pid) };
      }
    },
    [Symbol.asyncDispose]: () => judge.run(PROBES, 'unwatch', { handle }),
  };
}

async function idlePercent(mirror: Running): Promise<number> {
  await delay(IDLE_MS / 2);
  const from = usageOf(mirror.pid);
  await delay(IDLE_MS);
  return corePercent(from, usageOf(mirror.pid));
}
