import assert from 'node:assert/strict';
import { connect } from '../../src/config/connect.ts';
import { commitOffsets } from '../../src/kafka/group-commit.ts';
import { fetchCommits } from '../../src/kafka/groups.ts';
import { startKferry } from '../../test/support/command.ts';
import { eventually } from '../../test/support/eventually.ts';
import { alternate, type Benchmark, type BenchOptions } from '../benchmark.ts';
import { MEMORY_TARGET, startRig, TOPIC } from '../mirror/rig.ts';
import { usageOf } from '../usage.ts';
import { flagsFor, secondsOf, succeed } from './run.ts';

const PARTITIONS = 12;

async function once(options: BenchOptions, count: number) {
  await using rig = await startRig({ codec: 'lz4', cluster: { killable: true } }, { ...options, sides: [] });
  await rig.source.judge.produceNumbered(TOPIC, 12_000);
  using source = await connect({ name: 'source', bootstrap: rig.source.bootstrap });
  using target = await connect({ name: 'target', bootstrap: rig.target.bootstrap });
  const names = Array.from({ length: count }, (_, index) => `group-${index}`);
  const commitAll = async (offset: number) => {
    const commits = Array.from({ length: PARTITIONS }, (_, partition) => ({
      topic: TOPIC,
      partition,
      offset,
      metadata: '',
    }));
    assert.equal((await commitOffsets(source, new Map(names.map((name) => [name, commits])))).size, 0);
  };
  const untilAll = async (offset: number) => {
    for (let left = names; left.length > 0;) {
      // Looking at one group while waiting leaves the cores to the mirror.
      const isAt = (commits: any) =>
        commits.length === PARTITIONS && commits.every((commit: any) => commit.offset === offset);
      const last = left.at(-1)!;
      await eventually(async () => isAt((await fetchCommits(target, [last])).get(last)), { timeoutMs: 600_000 });
      const found = await fetchCommits(target, left);
      left = left.filter((name) => !isAt(found.get(name)));
    }
  };

  await commitAll(100);
  const chosen = ['--topics', TOPIC, '--groups', 'group-.*'];
  const first = await secondsOf(() => succeed(rig, options, 'mirror', ...chosen, '--until-caught-up'));
  await untilAll(100);
  await using mirror = startKferry(['mirror', ...flagsFor(rig), ...chosen], options);
  await mirror.waitFor('Translating', { timeoutMs: 600_000 });
  mirror.signal('SIGSTOP');
  await commitAll(200);
  mirror.signal('SIGCONT');
  const again = await secondsOf(() => untilAll(200));
  const { peakMegabytes } = usageOf(mirror.pid);

  await rig.source.node(1).kill();
  const failover = await secondsOf(() => succeed(rig, options, 'failover', '--yes'));
  const [commit] = await rig.target.judge.groupOffsets(names.at(-1)!);
  assert.deepEqual([commit!.offset, commit!.metadata], [200, '']);
  return { first, again, peakMegabytes, failover };
}

export const groups: Benchmark = {
  name: 'failover/groups',
  summary: '4,000 groups, each on 12 partitions',
  async run(options) {
    const count = Math.round(4000 * options.scale);
    const figure = await alternate({ ...options, sides: ['kferry'] }, () => once(options, count));
    return [
      figure('first', 'first sync, from start to exit, s', 'lower', { atMost: 10 * options.scale }),
      figure('again', 'sync after every commit has changed, s', 'lower', { atMost: 10 * options.scale }),
      figure('failover', 'failover with the source killed, s', 'lower', { atMost: 30 * options.scale }),
      figure('peakMegabytes', "the mirror's peak memory, MB", 'lower', options.scale <= 1 ? MEMORY_TARGET : undefined),
    ];
  },
};
