import { alternate, type Benchmark, type BenchOptions, formatNumber } from '../benchmark.ts';
import { corePercent, usageOf } from '../usage.ts';
import * as rigs from './rig.ts';
import { PROBES, type Rig, TOPIC } from './rig.ts';

const SECONDS = 10;
const VALUE_BYTES = 200;
const WARM_UP = { perSecond: 20_000, seconds: 12 };

const SETTING: rigs.Setting = { codec: 'lz4', replicas: 3, tuning: { 'producer.override.linger.ms': 0 } };

/** Writes to `from`, and reads from the target. */
function latency(from: Rig['source'], { target }: Rig, perSecond: number, seconds: number) {
  const properties = {
    'bootstrap.servers': from.bootstrap,
    'compression.type': SETTING.codec,
    'linger.ms': perSecond > 1000 ? 5 : 0,
  };
  const load = { perSecond, count: Math.ceil(perSecond * seconds), valueBytes: VALUE_BYTES };
  const measured = target.judge.run(PROBES, 'latency', { topic: TOPIC, source: { properties }, ...load });
  return measured as Promise<{ p50: number; p99: number }>;
}

/** A benchmark of the time from a producer's send to a consumer's read on the target, under a steady load. */
export function steadyBenchmark(name: string, perSecond: number): Benchmark {
  const run = async (options: BenchOptions) => {
    await using rig = await rigs.startRig(SETTING, options);
    await rigs.resetTarget(rig, SETTING);
    // With no mirror in between, this warms the brokers and the probe.
    await latency(rig.target, rig, WARM_UP.perSecond, WARM_UP.seconds);
    const { p50, p99 } = await latency(rig.target, rig, perSecond, 3);
    options.note(`straight to the target, with no mirror: p50 ${formatNumber(p50)}; p99 ${formatNumber(p99)}`);

    const figure = await alternate(options, async (side) => {
      await rig.source.judge.deleteTopics(TOPIC);
      await rig.source.judge.createTopic(TOPIC, { partitions: 12 });
      await rigs.resetTarget(rig, SETTING);
      await using mirror = await rigs.startMirror(side, rig, SETTING, options);
      await latency(rig.source, rig, 100, 0.5);
      await latency(rig.source, rig, WARM_UP.perSecond, WARM_UP.seconds);
      await latency(rig.source, rig, perSecond, 2);
      const from = usageOf(mirror.pid);
      const percentiles = await latency(rig.source, rig, perSecond, SECONDS * options.scale);
      const to = usageOf(mirror.pid);
      await rigs.stopMirror(side, mirror);
      return { ...percentiles, cpu: corePercent(from, to), megabytes: to.peakMegabytes };
    });
    return [
      figure('p50', 'latency p50, ms', 'lower', { ratio: 1 }),
      figure('p99', 'latency p99, ms', 'lower', { ratio: 1 }),
      figure('cpu', 'CPU, % of a core', 'lower', { ratio: 2 }),
      figure('megabytes', 'peak memory, MB', 'lower', rigs.MEMORY_TARGET),
    ];
  };
  const summary = `a steady ${formatNumber(perSecond)} lz4 records a second, three target replicas`;
  return { name, summary, rival: rigs.RIVAL, run };
}
