// Throttles and limits. The cluster has four brokers.
import { expect } from 'vitest';
import { throttleRun } from '../../../src/moves/steer.ts';
import { eventually } from '../../support/index.ts';
import { FOLLOWER_LIST, FOLLOWER_RATE, LEADER_LIST, LEADER_RATE } from './core-cases.ts';
import { type Cases, CRAWL, HELD_KB } from './stage.ts';

export const throttleCases: Cases = {
  async "a broker's rate outlasts all but its last move, deleted lists come back, and another tool's rate is followed"(
    stage,
  ) {
    const { judge } = stage;
    const [large, small] = [await stage.topic([[1]], { kb: HELD_KB }), await stage.topic([[1]])];
    const running = stage.apply({ [small]: [[2]], [large]: [[2]] }, { throttle: CRAWL });
    await stage.moving(`${large}-0`);
    const lists = { [`${large} ${LEADER_LIST}`]: '0:1', [`${large} ${FOLLOWER_LIST}`]: '0:2' };
    const rates = [1, 2].flatMap((id) => [LEADER_RATE, FOLLOWER_RATE].map((key) => [`${id} ${key}`, '1000']));
    const expected = { ...lists, ...Object.fromEntries(rates) };
    await eventually(async () => expect(await stage.throttles(large, small)).toEqual(expected));
    await stage.shows(small, [[2]]);

    // The run may mend it before the judge has seen the change, which the judge would wait for in vain.
    judge.alterTopicConfigs(large, { [FOLLOWER_LIST]: null }).catch(() => {});
    await eventually(() => expect(stage.said()).toContain(`Something changed the throttles of topic ${large}`));
    await eventually(async () => expect(await stage.throttles(large)).toEqual(expected));

    judge.alterBrokerConfigs(2, { [LEADER_RATE]: 2 ** 27, [FOLLOWER_RATE]: 2 ** 27 }).catch(() => {});
    expect(await running).toMatchObject({ complete: true, run: { throttle: 2 ** 27 } });
    expect(await stage.throttles(large, small)).toEqual({});
  },

  async 'a throttle below the write rate is raised by it, and the rate that is needed is reported'(stage) {
    const topic = await stage.topic([[1, 2]], { kb: HELD_KB });
    await using _writes = await stage.judge.startProducer(topic, { perSecond: 100, valueBytes: 2000 });
    const running = stage.apply({ [topic]: [[1, 3]] }, { throttle: 20_000 });
    await eventually(() => expect(stage.said()).toMatch(/would use up the throttle of 19.5 KiB\/s.*Broker \d needs/));
    await eventually(async () => {
      const set = await stage.throttles();
      expect(Number(set[`3 ${FOLLOWER_RATE}`])).toBeGreaterThan(100_000);
      expect(Number(set[`1 ${LEADER_RATE}`])).toBeGreaterThan(200_000);
    });
    await throttleRun(stage.cluster, 1e8);
    expect(await running).toMatchObject({ complete: true });
  },

  async 'moves are limited for each broker, and the run backs off while another partition is out of sync'(stage) {
    const { judge } = stage;
    const behind = await stage.topic([[3, 4]], { configs: { [FOLLOWER_LIST]: '*' } });
    const topic = await stage.topic([[1], [1], [1]], { kb: HELD_KB });
    await judge.alterBrokerConfigs(4, { [FOLLOWER_RATE]: CRAWL });
    await stage.stop(4);
    await judge.produceNumbered(behind, HELD_KB, { valueBytes: 1000 });
    const running = stage.apply({ [topic]: [[2], [2], [2]] }, { throttle: 8 * CRAWL, maxMoves: 2 });
    await stage.moving(`${topic}-0`, `${topic}-1`);

    await stage.kafka.node(4).start();
    await eventually(() => expect(stage.said()).toMatch(new RegExp(`Backing off: .*${behind}-0`)));
    await eventually(async () => expect(Number((await stage.throttles())[`1 ${LEADER_RATE}`])).toBeLessThan(8 * CRAWL));
    await judge.alterBrokerConfigs(4, { [FOLLOWER_RATE]: null });
    await throttleRun(stage.cluster, 'off');
    expect(await running).toMatchObject({ complete: true });
    expect(Math.max(...stage.progress.map(({ moves }) => moves.inFlight))).toBe(2);
  },

  async "status finds a forgotten throttle and another tool's move, and throttle and cancel deal with them"(stage) {
    const { judge } = stage;
    const forgotten = await stage.topic([[1]], { configs: { [LEADER_LIST]: '0:1' } });
    const topic = await stage.topic([[1]], { kb: HELD_KB, configs: { [FOLLOWER_LIST]: '0:2' } });
    await judge.alterBrokerConfigs(2, { [FOLLOWER_RATE]: CRAWL });
    await judge.alterBrokerConfigs(3, { [LEADER_RATE]: 5 });
    await judge.reassign([{ topic, partition: 0, replicas: [2] }]);

    const status = JSON.parse((await stage.run('status', '-o', 'json')).stdout);
    expect(status.otherMoves).toMatchObject([{ topic, adding: [2], removing: [1] }]);
    expect(status.otherMoves[0].bytesLeft).toBeGreaterThan(1e6);
    expect(status.leftovers).toEqual([
      { resource: 3, key: LEADER_RATE, value: '5' },
      { resource: forgotten, key: LEADER_LIST, value: '0:1' },
    ]);
    expect(await stage.run('cancel')).toMatchObject({ code: 4 });
    expect(await stage.run('cancel', '--yes')).toMatchObject({ code: 0, stderr: expect.not.stringContaining('error') });
    await stage.shows(topic, [[1]]);
    expect((await stage.run('throttle', 'off', '--yes')).stdout).toContain('Removed 2 settings');
    expect(await stage.throttles(topic, forgotten)).toEqual({});
  },
};
