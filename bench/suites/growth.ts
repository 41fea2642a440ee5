import assert from 'node:assert/strict';
import { commitOffsets } from '../../src/kafka/group-commit.ts';
import * as library from '../../src/index.ts';
import { kferry, startKferry } from '../../test/support/command.ts';
import { eventually } from '../../test/support/eventually.ts';
import { alternate, type Benchmark, type BenchOptions } from '../benchmark.ts';
import { flagsFor, secondsOf, succeed } from '../failover/run.ts';
import { type Rig, startRig, TOPIC } from '../mirror/rig.ts';

const USUAL_TOPICS = 20;
const PARTITIONS = 25;
const RECORDS = 5000;
const GROUPS = 10;
const PATTERN = `${TOPIC}-.*`;
const CHOSEN = ['--topics', PATTERN, '--groups', PATTERN];

async function addTopics({ source }: Rig, from: number, to: number): Promise<void> {
  using cluster = await library.connect({ name: 'source', bootstrap: source.bootstrap });
  for (let number = from; number < to; number++) {
    const topic = `${TOPIC}-${number}`;
    await source.judge.createTopic(topic, { partitions: PARTITIONS });
    await source.judge.produceNumbered(topic, RECORDS, { codec: 'lz4', properties: { 'linger.ms': 100 } });
    const commits = Array.from({ length: PARTITIONS }, (_, partition) => ({
      topic,
      partition,
      offset: 9,
      metadata: '',
    }));
    const groups = Array.from({ length: GROUPS }, (_, group) => [`${topic}-${group}`, commits] as const);
    assert.equal((await commitOffsets(cluster, new Map(groups))).size, 0);
  }
}

function tasksOf(rig: Rig, options: BenchOptions, topics: number): Record<string, () => Promise<unknown>> {
  const ends = { from: rig.source.bootstrap, to: rig.target.bootstrap, topics: [PATTERN], groups: [PATTERN] };
  const config = library.configFor(ends);
  const onSource = async (command: string) =>
    assert.equal((await kferry([command, '--bootstrap-server', rig.source.bootstrap], options)).code, 0);
  return {
    describe: () => onSource('describe'),
    snapshot: () => onSource('snapshot'),
    status: () => succeed(rig, options, 'status', ...CHOSEN),
    verify: () => succeed(rig, options, 'verify', '--topics', PATTERN),
    'failover --dry-run': () => succeed(rig, options, 'failover', ...CHOSEN, '--dry-run'),
    async 'readSnapshot() and plan()'() {
      using cluster = await library.connect({ name: 'source', bootstrap: rig.source.bootstrap });
      library.plan(await library.readSnapshot(cluster), { kind: 'balance', by: 'replicas' });
    },
    'mirrorStatus()': async () => assert.equal((await library.mirrorStatus(config)).flows[0]?.topics.length, topics),
    'translateGroups()': () => library.translateGroups(library.between(config, ends)),
    'verify()': async () =>
      assert.equal((await library.verify(library.between(config, ends))).records, topics * RECORDS),
  };
}

const growth: Benchmark = {
  name: 'growth',
  summary: 'commands and library calls on 5,000 partitions, 2,000 groups and a million records, and on a tenth of each',
  rival: 'a tenth',
  async run(options) {
    await using rig = await startRig({ codec: 'lz4' }, { ...options, sides: [] });
    const measure = async (from: number, to: number) => {
      await addTopics(rig, from, to);
      await succeed(rig, options, 'mirror', ...CHOSEN, '--until-caught-up');
      await using _mirror = startKferry(['mirror', ...flagsFor(rig), ...CHOSEN]);
      await eventually(() => succeed(rig, options, 'status', ...CHOSEN, '--check'), { everyMs: 2000 });
      return await alternate({ ...options, sides: ['kferry'] }, async () => {
        const seconds: Record<string, number> = {};
        for (const [name, task] of Object.entries(tasksOf(rig, options, to))) seconds[name] = await secondsOf(task);
        return seconds;
      });
    };
    const topics = Math.ceil(USUAL_TOPICS * options.scale);
    const [usual, tenfold] = [await measure(0, topics), await measure(topics, 10 * topics)];
    return Object.keys(tasksOf(rig, options, 0)).map((name) => ({
      ...tenfold(name, `${name}, s`, 'lower', { ratio: 0.1 }),
      rival: usual(name, name, 'lower').kferry,
    }));
  },
};

export default growth;
