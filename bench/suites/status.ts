import assert from 'node:assert/strict';
import { startClusters } from '../../test/support/clusters.ts';
import { kferry, startKferry } from '../../test/support/command.ts';
import { eventually } from '../../test/support/eventually.ts';
import { alternate, type Benchmark } from '../benchmark.ts';

const PARTITIONS_PER_TOPIC = 100;
/** The command is gone before it could be read from outside, so it tells its own usage. */
const TELL_CPU =
  "data:text/javascript,process.on('exit',()=>console.error('cpu',...Object.values(process.cpuUsage())))";

const status: Benchmark = {
  name: 'status',
  summary: '"kferry status" on a running mirror of 10,000 partitions, each with a cursor',
  async run(options) {
    const topics = Array.from({ length: Math.ceil(100 * options.scale) }, (_, index) => `wide-${index}`);
    // Each partition holds a file open, and two clusters in one process would pass a usual limit on those.
    const alone = { killable: true, properties: { 'broker.session.timeout.ms': 60_000 } };
    await using clusters = await startClusters(
      { source: alone, target: alone },
      { fullSpeed: true, jvmFlags: ['-Xmx2g'] },
    );
    const { source, target } = clusters;
    for (const name of topics) {
      await Promise.all(
        [source, target].map(({ judge }) => judge.createTopic(name, { partitions: PARTITIONS_PER_TOPIC })),
      );
      await source.judge.produceNumbered(name, PARTITIONS_PER_TOPIC);
    }
    options.note(`${topics.length} topics are filled`);
    const flags = ['--from', source.bootstrap, '--to', target.bootstrap, '--topics', 'wide-.*'];
    await using _mirror = startKferry(['mirror', ...flags]);

    const once = async () => {
      const startedMs = performance.now();
      const nodeFlags = [...options.nodeFlags, '--import', TELL_CPU];
      const { code, stdout, stderr } = await kferry(['status', ...flags, '--check', '-o', 'json'], { nodeFlags });
      const seconds = (performance.now() - startedMs) / 1000;
      const [flow] = JSON.parse(stdout).flows;
      assert.deepEqual(
        [code, flow.topics.length, flow.lagRecords],
        [0, topics.length, 0],
        JSON.stringify(flow.problems),
      );
      const [, user, system] = /cpu (\d+) (\d+)/.exec(stderr)!;
      return { seconds, cpuSeconds: (Number(user) + Number(system)) / 1e6 };
    };
    await eventually(once, { timeoutMs: 240_000, everyMs: 5000 });
    const figure = await alternate({ ...options, sides: ['kferry'] }, once);
    return [figure('seconds', 'time, s', 'lower', { atMost: 3 }), figure('cpuSeconds', 'CPU, s', 'lower')];
  },
};

export default status;
