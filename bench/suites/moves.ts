import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { startClusters, type TestCluster } from '../../test/support/clusters.ts';
import { kferry } from '../../test/support/command.ts';
import { eventually } from '../../test/support/eventually.ts';
import { alternate, type Benchmark, type BenchOptions } from '../benchmark.ts';

const BROKERS = 4;
const RATE = 2 * 2 ** 20;
/** Brokers judge a throttle by the last 11 s. */
const QUOTA_WINDOW_MS = 12_000;

/** Two replicas on neighbouring brokers. Each turn moves every partition one broker on, which copies one replica. */
const ring = (partitions: number, turn: number) =>
  Array.from({ length: partitions }, (_, partition) => [0, 1].map((at) => ((partition + turn + at) % BROKERS) + 1));

const movesTo = (assignment: number[][]) =>
  assignment.map((replicas, partition) => ({ topic: 'moved', partition, replicas }));

async function apply(kafka: TestCluster, assignment: number[][], throttle: string, options: BenchOptions) {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'kferry-bench-'));
  const path = join(folder.path, 'plan.json');
  writeFileSync(path, JSON.stringify({ version: 1, partitions: movesTo(assignment) }));
  const args = ['apply', path, '--bootstrap-server', kafka.bootstrap, '--throttle', throttle, '--yes', '-o', 'json'];
  const startedMs = performance.now();
  const { code, stdout, stderr } = await kferry([...args, ...options.kferryFlags], {
    nodeFlags: options.nodeFlags,
    timeoutMs: 900_000,
  });
  const seconds = (performance.now() - startedMs) / 1000;
  if (code !== 0) throw new Error(`kferry apply exited with ${code}: ${stderr}`);
  return { seconds, estimate: JSON.parse(stdout).summary.expectedMs / 1000 };
}

function arrived({ judge }: TestCluster, assignment: number[][]) {
  return eventually(async () => JSON.stringify(await judge.assignment('moved')) === JSON.stringify(assignment));
}

const throttled: Benchmark = {
  name: 'moves/throttled',
  summary: 'how long a throttled move takes, against its estimate of 45 s',
  headline: true,
  async run(options) {
    await using clusters = await startClusters({ kafka: { brokers: BROKERS } }, { fullSpeed: true });
    const { kafka } = clusters;
    const partitions = 24;
    await kafka.judge.createTopic('moved', { assignment: ring(partitions, 0) });
    await kafka.judge.produceNumbered('moved', Math.round((options.scale * 45 * RATE * BROKERS) / 10_000), {
      valueBytes: 10_000,
    });
    const figure = await alternate({ ...options, sides: ['kferry'] }, async (_, turn) => {
      if (turn > 1) await delay(QUOTA_WINDOW_MS);
      const { seconds, estimate } = await apply(kafka, ring(partitions, turn), `${RATE}B/s`, options);
      await arrived(kafka, ring(partitions, turn));
      return { seconds, estimate, ratio: seconds / estimate };
    });
    return [
      figure('estimate', 'estimate, s', 'lower'),
      figure('seconds', 'whole command, s', 'lower', { atLeast: 40 * Math.min(1, options.scale) }),
      figure('ratio', 'time over estimate', 'lower', { atLeast: 0.9, atMost: 1.3 }),
    ];
  },
};

const small: Benchmark = {
  name: 'moves/small',
  summary: '1,000 small partitions, unthrottled, against submitting them all at once',
  headline: true,
  rival: 'all at once',
  async run(options) {
    await using clusters = await startClusters({ kafka: { brokers: BROKERS } }, { fullSpeed: true });
    const { kafka } = clusters;
    const { judge } = kafka;
    const partitions = Math.round(1000 * options.scale);
    await judge.createTopic('moved', { assignment: ring(partitions, 0) });
    await judge.produceNumbered('moved', partitions * 10, { valueBytes: 1000 });

    // The rival is a Java client that is already running, and it elects no leaders.
    const allAtOnce = async (assignment: number[][]) => {
      const startedMs = performance.now();
      await judge.reassign(movesTo(assignment));
      await eventually(async () => (await judge.reassignments()).length === 0, { timeoutMs: 900_000 });
      return { seconds: (performance.now() - startedMs) / 1000 };
    };
    let turn = 0;
    const once = async (side: string) => {
      const assignment = ring(partitions, ++turn);
      const { seconds } = await (side === 'rival' ? allAtOnce(assignment) : apply(kafka, assignment, 'off', options));
      await arrived(kafka, assignment);
      // Brokers go on deleting the old replicas for a while.
      await delay(3000);
      return { seconds };
    };
    options.note('warming the brokers up');
    await once('rival');
    return [(await alternate(options, once))('seconds', 'until all have moved, s', 'lower', { ratio: 0.5 })];
  },
};

export default [throttled, small];
