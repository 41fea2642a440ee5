// Checking a plan, owning a run, and what others do meanwhile. The cluster has four brokers in two racks.
import { expect } from 'vitest';
import { applyPlan, resumeRun } from '../../../src/moves/run.ts';
import { headerEntry, type RunHeader } from '../../../src/moves/run-format.ts';
import { StateFile } from '../../../src/moves/state-file.ts';
import { clusterStatus } from '../../../src/moves/status.ts';
import { throttleRun } from '../../../src/moves/steer.ts';
import { undoRun } from '../../../src/moves/undo.ts';
import { eventually, hasSamples, samplePath } from '../../support/index.ts';
import { type Cases, CRAWL, HELD_KB, planFile, planOf, type Stage, tempPath } from './stage.ts';

/** A state file with a run of no moves. */
async function storedRun({ cluster }: Stage, facts: Pick<RunHeader, 'state' | 'intent'>) {
  const path = tempPath('state');
  const store = await new StateFile(path, cluster.id, async () => new Map()).open({});
  const start = { id: 'stored', startedBy: 'another', startedAtMs: 0, absent: [], rounds: 0, moveCount: 0 };
  await store.write(new Map([headerEntry({ ...start, rate: 'off', ...facts })]));
  return path;
}

export const runCases: Cases = {
  async 'a plan with any fault is refused whole, before even the state topic is made'(stage) {
    const topic = await stage.topic([[1, 2]], { configs: { 'min.insync.replicas': 2 } });
    const missing = await stage.run(
      'apply',
      planFile({
        [topic]: [
          [3, 4],
          [1, 2],
        ],
      }),
      '--yes',
    );
    expect(missing).toMatchObject({ code: 4, stderr: expect.stringMatching(/-1 does not exist[^]*kferry partitions/) });

    const good = planOf({ [topic]: [[3, 4]] });
    const faults = {
      WRONG_CLUSTER: { ...good, clusterId: 'another' },
      PLAN_OUTDATED: { ...good, changes: [{ ...good.changes[0]!, before: [2, 1] }] },
      BROKER_UNFIT: planOf({ [topic]: [[1, 9]] }),
      BELOW_MIN_ISR: planOf({ [topic]: [[1]] }),
      LOG_DIR_UNFIT: planOf({ [topic]: [{ replicas: [1, 3], dirs: ['any', '/nowhere'] }] }),
    };
    for (const [code, plan] of Object.entries(faults)) {
      await expect(applyPlan(stage.cluster, plan)).rejects.toMatchObject({ code, kind: 'refused' });
    }
    await stage.shows(topic, [[1, 2]]);
    expect(await stage.judge.topics()).toEqual([topic]);
  },

  async 'one run owns the cluster, Ctrl-C pauses it, and other processes throttle and resume it'(stage) {
    const topic = await stage.topic([[1], [1]], { kb: HELD_KB });
    await using first = stage.launch('apply', planFile({ [topic]: [[2], [2]] }), '--yes', '--throttle', '1kB/s');
    await stage.moving(`${topic}-0`);
    await expect(stage.apply({ [topic]: [undefined, [3]] })).rejects.toMatchObject({ code: 'RUN_UNFINISHED' });
    expect(await stage.run('resume', '--yes')).toMatchObject({
      code: 4,
      stderr: expect.stringContaining('not paused'),
    });
    expect((await stage.run('status')).stdout).toMatch(
      /running on .*\(pid \d+\)\nStarted by [^]*MiB left[^]*In flight/,
    );

    expect(await first.stop()).toMatchObject({ code: 130, stderr: expect.stringContaining('The run is paused') });
    expect((await clusterStatus(stage.cluster)).run).toMatchObject({ state: 'paused' });
    expect((await stage.run('throttle', '100MiB/s')).stdout).toContain('now 100 MiB/s a broker');
    await stage.moving();
    const resumed = await stage.run('resume', '--yes', '-o', 'json');
    expect(JSON.parse(resumed.stdout)).toMatchObject({ version: 1, complete: true, run: { moves: { done: 2 } } });
    await stage.shows(topic, [[2], [2]]);
  },

  async "a deleted topic and another tool's moves end only their own, and are reported"(stage) {
    const { judge } = stage;
    const [deleted, cancelled, taken, kept] = await Promise.all(
      [1, 2, 3, 4].map((id) => stage.topic([[id]], { kb: HELD_KB })),
    );
    const targets = { [deleted]: [[2]], [cancelled]: [[3]], [taken]: [[4]], [kept]: [[1]] };
    const running = stage.apply(targets, { throttle: CRAWL });
    await stage.moving(...Object.keys(targets).map((topic) => `${topic}-0`));
    await eventually(() => stage.progress.length > 0);
    await judge.deleteTopics(deleted);
    await judge.reassign([
      { topic: cancelled, partition: 0, replicas: null },
      { topic: taken, partition: 0, replicas: [2] },
    ]);
    await eventually(() => stage.progress.at(-1)?.moves.halted === 3);
    await throttleRun(stage.cluster, 'off');

    const { complete, run } = await running;
    expect(complete).toBe(false);
    expect(run?.troubles.map(({ cause, partitions }) => [cause, ...partitions])).toEqual([
      ['deleted', `${deleted}-0`],
      ['cancelled-by-other', `${cancelled}-0`],
      ['overtaken', `${taken}-0`],
    ]);
    await stage.shows(cancelled, [[2]]);
    await stage.shows(kept, [[1]]);
    expect(await stage.throttles(cancelled, taken, kept)).toEqual({});
  },

  async 'undo in mid-move cancels first, and so does not get stuck'(stage) {
    const topic = await stage.topic(
      [
        [3, 1],
        [2, 1],
      ],
      { kb: HELD_KB },
    );
    const running = stage.apply(
      {
        [topic]: [
          [4, 1],
          [1, 2],
        ],
      },
      { throttle: CRAWL },
    );
    await eventually(() => stage.progress.at(-1)?.moves.done === 1);
    expect(await undoRun(stage.cluster)).toMatchObject({ complete: true });
    await running.catch(() => {});
    await stage.shows(topic, [
      [3, 1],
      [2, 1],
    ]);
  },

  async 'resuming a drain that has ended does not call it complete while the broker holds a replica'(stage) {
    await stage.topic([[1]]);
    const stateFile = await storedRun(stage, { state: 'done', intent: { kind: 'drain', brokers: [1] } });
    expect(await resumeRun(stage.cluster, { stateFile })).toMatchObject({ complete: false, emptied: [{ id: 1 }] });
  },

  async 'undo ends a run that has changed nothing yet, and touches no run but the one that was shown'(stage) {
    const stateFile = await storedRun(stage, { state: 'running' });
    await expect(undoRun(stage.cluster, { stateFile, runId: 'earlier' })).rejects.toMatchObject({ kind: 'refused' });
    expect(await stage.run('undo', '--yes', '--state-file', stateFile)).toMatchObject({ code: 0 });
    expect((await clusterStatus(stage.cluster, { stateFile })).run).toMatchObject({ state: 'cancelled' });
  },

  async 'four replicas on two racks go two and two, and an internal topic gains replicas in one command'(stage) {
    const { judge } = stage;
    const topic = await stage.topic([[1]], { kb: 1 });
    await judge.commitOffsets('readers', [{ topic, partition: 0, offset: 1 }]);
    await judge.reassign([0, 1].map((partition) => ({ topic: '__consumer_offsets', partition, replicas: [1] })));
    await stage.shows('__consumer_offsets', [[1], [1]]);

    expect(await stage.pursue({ kind: 'replicas', topics: `__consumer_offsets|${topic}`, count: 4 })).toMatchObject({
      complete: true,
    });
    await eventually(async () => {
      const lists = [...(await judge.assignment('__consumer_offsets')), ...(await judge.assignment(topic))];
      expect(lists.map((replicas) => replicas.toSorted((a, b) => a - b).join())).toEqual(Array(3).fill('1,2,3,4'));
    });
    expect(await judge.groupOffsets('readers')).toMatchObject([{ offset: 1 }]);
  },

  ...(hasSamples &&
    ({
      async 'a plan saved on Windows gets as far as a clean one'(stage) {
        await stage.judge.createTopic('node_log');
        const saved = await stage.run('apply', samplePath('as-saved', 'plan-from-windows.json'), '--yes');
        expect(saved).toEqual(await stage.run('apply', planFile({ node_log: [[0, 1, 2]] }), '--yes'));
        expect(saved.stderr).toContain('node_log-0 is to move to broker 0');
      },
    } satisfies Cases)),
};
