import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startClusters } from '../../test/support/clusters.ts';
import { kferry } from '../../test/support/command.ts';
import { eventually } from '../../test/support/eventually.ts';
import { kafkaTool } from '../../test/support/tools.ts';
import { alternate, type Benchmark, type Side } from '../benchmark.ts';

const TOPICS = 50;
const PARTITIONS = 10;

const standIns: Benchmark = {
  name: 'stand-ins',
  summary: `each stand-in from start to exit, on 3 brokers with ${TOPICS * PARTITIONS} partitions`,
  rival: "Kafka's script",
  async run(options) {
    await using clusters = await startClusters({ cluster: { brokers: 3 } });
    const { judge, bootstrap } = clusters.cluster;
    const names = Array.from({ length: Math.ceil(TOPICS * options.scale) }, (_, index) => `topic-${index}`);
    await judge.createTopics(names.map((name) => ({ name, partitions: PARTITIONS, replicas: 1 })));
    await judge.createTopic('moved', { assignment: Array.from({ length: PARTITIONS }, () => [1, 2]) });

    using cleanup = new DisposableStack();
    const folder = cleanup.adopt(mkdtempSync(join(tmpdir(), 'kferry-bench-')), (at) => rmSync(at, { recursive: true }));
    const file = (name: string, content: object) => {
      writeFileSync(join(folder, name), JSON.stringify({ version: 1, ...content }));
      return join(folder, name);
    };
    const toMove = file('topics.json', { topics: names.map((topic) => ({ topic })) });

    const timed = async (side: Side, line: string, ...more: string[]) => {
      const [script, ...words] = [...line.split(' '), ...more, '--bootstrap-server', bootstrap];
      const startedMs = performance.now();
      const { code, stdout, stderr } = await (side === 'kferry'
        ? kferry([script, ...words], { nodeFlags: options.nodeFlags })
        : kafkaTool(script, words, { asShipped: true }));
      if (code !== 0) throw new Error(`${side}: ${line} exited ${code}.\n${stdout}${stderr}`);
      return performance.now() - startedMs;
    };

    let turn = 0;
    let rows: string[] = [];
    const figure = await alternate(options, async (side) => {
      const replicas = turn++ % 2 === 0 ? [1, 3] : [1, 2];
      const partitions = Array.from({ length: PARTITIONS }, (_, partition) => ({
        topic: 'moved',
        partition,
        replicas,
      }));
      const plan = ['--reassignment-json-file', file('plan.json', { partitions })];
      const reassign = (flags: string, ...more: string[]) => timed(side, `reassign-partitions ${flags}`, ...more);
      const ended = () =>
        eventually(async () => (await judge.assignment('moved')).every((each) => each.join() === replicas.join()));
      const times = {
        'topics --list': await timed(side, 'topics --list'),
        'topics --describe': await timed(side, 'topics --describe'),
        'topics --create': await timed(side, `topics --create --topic new-${turn}`),
        'leader-election': await timed(side, 'leader-election --election-type preferred --all-topic-partitions'),
        '--generate': await reassign('--generate --broker-list 1,2 --topics-to-move-json-file', toMove),
        '--execute --throttle': await reassign('--execute --throttle 100000000', ...plan),
        '--verify': await ended().then(() => reassign('--verify', ...plan)),
        '--cancel': await reassign('--cancel', ...plan),
        '--list': await reassign('--list'),
      };
      rows = Object.keys(times);
      return times as Record<string, number>;
    });
    return rows.map((row) => figure(row, `${row}, ms`, 'lower', { ratio: 3 }));
  },
};

export default standIns;
