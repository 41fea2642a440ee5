// What must hold on every supported version of Kafka. The cluster has four brokers.
import { expect } from 'vitest';
import { resumeRun } from '../../../src/moves/run.ts';
import { cancelRun, throttleRun } from '../../../src/moves/steer.ts';
import { undoRun } from '../../../src/moves/undo.ts';
import { eventually } from '../../support/index.ts';
import { type Cases, CRAWL, HELD_KB } from './stage.ts';

export const LEADER_RATE = 'leader.replication.throttled.rate';
export const FOLLOWER_RATE = 'follower.replication.throttled.rate';
export const LEADER_LIST = 'leader.replication.throttled.replicas';
export const FOLLOWER_LIST = 'follower.replication.throttled.replicas';

export const coreCases: Cases = {
  async "a paused run resumes, elects its leaders, and restores the operator's own and default throttles"(stage) {
    const { judge, cluster } = stage;
    const topic = await stage.topic(
      [
        [1, 2],
        [1, 2],
      ],
      { kb: HELD_KB, configs: { [LEADER_LIST]: '7:1' } },
    );
    await judge.alterBrokerConfigs('default', { [LEADER_RATE]: 9e8 });
    await judge.alterBrokerConfigs(1, { [FOLLOWER_RATE]: 8e8 });
    const before = await stage.throttles(topic);

    const pause = new AbortController();
    const paused = stage.apply(
      {
        [topic]: [
          [3, 1],
          [3, 2],
        ],
      },
      { throttle: CRAWL, signal: pause.signal },
    );
    await stage.moving(`${topic}-0`);
    await eventually(async () =>
      expect(await stage.throttles(topic)).toMatchObject({
        [`${topic} ${LEADER_LIST}`]: '7:1,0:1,0:2',
        [`${topic} ${FOLLOWER_LIST}`]: '0:3',
        [`1 ${LEADER_RATE}`]: '1000',
        [`3 ${FOLLOWER_RATE}`]: '1000',
      }),
    );
    pause.abort();
    await expect(paused).rejects.toThrow();

    expect(await resumeRun(cluster, stage.options({ throttle: 1e8 }))).toMatchObject({ complete: true });
    await stage.shows(topic, [
      [3, 1],
      [3, 2],
    ]);
    expect(await stage.throttles(topic)).toEqual(before);
    await judge.alterBrokerConfigs('default', { [LEADER_RATE]: null });
    await judge.alterBrokerConfigs(1, { [FOLLOWER_RATE]: null });
  },

  async 'cancel restores the order of a move and of a rise in replicas, and undo the leaders of finished ones'(stage) {
    const [moved, raised] = [
      await stage.topic([[3, 1, 2]], { kb: HELD_KB }),
      await stage.topic([[2, 1]], { kb: HELD_KB }),
    ];
    const quick = await stage.topic([[1, 2]]);
    await stage.judge.reassign([{ topic: quick, partition: 0, replicas: [2, 1] }]);
    await stage.shows(quick, [[2, 1]], [1]);

    const running = stage.apply({ [quick]: [[2]], [moved]: [[4, 2, 1]], [raised]: [[1, 2, 3]] }, { throttle: CRAWL });
    await stage.moving(`${moved}-0`, `${raised}-0`);
    await eventually(() => stage.progress.at(-1)?.moves.done === 1);
    expect((await cancelRun(stage.cluster)).run?.moves).toMatchObject({ done: 1, reverted: 2 });
    expect(await running).toMatchObject({ complete: false });
    await stage.shows(moved, [[3, 1, 2]]);
    await stage.shows(raised, [[2, 1]]);
    await stage.shows(quick, [[2]]);
    expect(await stage.throttles(moved, raised, quick)).toEqual({});

    expect(await undoRun(stage.cluster)).toMatchObject({ complete: true });
    await stage.shows(quick, [[2, 1]], [1]);
  },

  async 'a dead replica that stays is warned of and named, and a throttled replacement of it works'(stage) {
    const topic = await stage.topic([[1, 2, 4]], { kb: 100 });
    await stage.stop(4);
    const { complete, run } = await stage.apply({ [topic]: [[1, 3, 4]] }, { patienceMs: 1500 });
    expect(stage.said()).toMatch(/broker 4 is down and keeps its replica.*kferry replace 4 NEW/);
    // Kafka 3.9 waits for the dead replica; older and newer versions do not.
    expect(complete).toBe(!stage.kafka.version.startsWith('3.9'));
    if (!complete) expect(run?.troubles).toMatchObject([{ cause: 'replica-down', broker: 4 }]);
    await stage.moving();

    expect(await stage.apply({ [topic]: [[3, 2, 1]] })).toMatchObject({ complete: true, unrestored: [] });
    expect(stage.said()).toContain('broker 4 is down, so only the others are throttled');
    await stage.shows(topic, [[3, 2, 1]]);
    expect(await stage.throttles(topic)).toEqual({});
  },
};

export const drainCase: Cases = {
  async 'a drain takes leaders too, keeps new topics off or moves them, and then says that the broker is empty'(stage) {
    const { judge, cluster } = stage;
    const topic = await stage.topic([[4, 1]], { kb: HELD_KB });
    const draining = stage.pursue({ kind: 'drain', brokers: [4] }, { throttle: CRAWL });
    await eventually(async () => (await judge.reassignments()).length > 0);
    if (stage.kafka.version.startsWith('3')) await stage.topic([[4, 2]]);
    else await eventually(async () => expect(await stage.throttles()).toMatchObject({ '4 cordoned.log.dirs': '*' }));

    await throttleRun(cluster, 'off');
    expect(await draining).toMatchObject({ complete: true, emptied: [{ id: 4, replicasLeft: 0, running: true }] });
    await eventually(async () => {
      const topics = await judge.describeTopics(await judge.topics());
      expect(topics.flatMap(({ partitions }) => partitions.flatMap(({ replicas }) => replicas))).not.toContain(4);
    });
    expect(await stage.throttles(topic)).toEqual({});
  },
};
