// Brokers that are down. The cluster has five, and the first, which is the controller, stays up.
import { expect } from 'vitest';
import { ensureStateTopic } from '../../../src/journal/state-topic.ts';
import { readSnapshot } from '../../../src/moves/read-snapshot.ts';
import { MOVES_TOPIC } from '../../../src/moves/state-topic.ts';
import { clusterStatus } from '../../../src/moves/status.ts';
import { cancelRun, restoreOwed, throttleRun } from '../../../src/moves/steer.ts';
import { eventually } from '../../support/index.ts';
import { FOLLOWER_RATE } from './core-cases.ts';
import { type Cases, CRAWL, HELD_KB, planFile, type Stage, tempPath } from './stage.ts';

async function keepStateOn({ judge, cluster }: Stage, replicas: number[]) {
  if ((await judge.topics()).includes(MOVES_TOPIC)) await judge.deleteTopics(MOVES_TOPIC);
  await ensureStateTopic(cluster, { name: MOVES_TOPIC, partitions: 1, assignment: [replicas] });
}

export const sickCases: Cases = {
  async 'a broker that held the state is drained after it has died, from metadata alone'(stage) {
    await keepStateOn(stage, [5, 1, 2]);
    const topic = await stage.topic([[5, 3]], { kb: 100 });
    await stage.stop(5);
    expect((await readSnapshot(stage.cluster)).brokers.at(-1)).toEqual({ id: 5, rack: 'b', state: 'fenced' });
    const { code, stdout } = await stage.run('drain', '5', '--yes');
    expect({ code, stdout }).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Broker 5 is empty.*unregister --id 5/),
    });
    await eventually(async () =>
      expect(
        [...(await stage.judge.assignment(topic)), ...(await stage.judge.assignment(MOVES_TOPIC))].flat(),
      ).not.toContain(5),
    );
  },

  async 'the move to a destination that dies is named, cancelled and planned again, and its throttle goes when it is back'(
    stage,
  ) {
    await keepStateOn(stage, [1]);
    const topic = await stage.topic([[2]], { kb: HELD_KB });
    const draining = stage.pursue({ kind: 'drain', brokers: [2] }, { throttle: CRAWL, patienceMs: 2500 });
    await stage.moving(`${topic}-0`);
    const destination = (await stage.judge.reassignments())[0]!.adding[0]!;
    await stage.stop(destination);
    await eventually(() => expect(stage.said()).toContain('Planned again: 1 more partition'));
    expect(stage.said()).toContain(`Stalled: ${topic}-0: the destination, broker ${destination}, is down`);
    await throttleRun(stage.cluster, 'off', { log: stage.options().log });
    expect(stage.said()).toContain(`The old throttle stays on broker ${destination},`);
    expect(await draining).toMatchObject({ complete: true, unrestored: [destination], run: { troubles: [] } });

    await stage.kafka.node(destination).start();
    await eventually(async () => (await stage.cluster.metadata([])).brokers.length === 5);
    expect(await stage.throttles()).toHaveProperty([`${destination} ${FOLLOWER_RATE}`]);
    expect(await restoreOwed(stage.cluster)).toContain(destination);
    expect(await stage.throttles(topic)).toEqual({});
  },

  async 'a move is not cancelled while only its new replica is in sync, and none starts that would shrink the ISR too far'(
    stage,
  ) {
    await keepStateOn(stage, [1]);
    const thin = await stage.topic([[1, 2, 5]], { configs: { 'min.insync.replicas': 2 } });
    const topic = await stage.topic([[5]], { kb: HELD_KB });
    // Only broker 3 is slow, so broker 2 gets in sync while the move goes on.
    await stage.judge.alterBrokerConfigs(3, { [FOLLOWER_RATE]: CRAWL });
    await stage.judge.alterTopicConfigs(topic, { 'follower.replication.throttled.replicas': '0:3' });
    const pause = new AbortController();
    void stage.apply({ [topic]: [[2, 3]] }, { throttle: 'off', signal: pause.signal });
    await eventually(async () => (await stage.judge.describeTopic(topic)).partitions[0]!.isr.includes(2));
    pause.abort();
    await stage.stop(5);

    expect((await cancelRun(stage.cluster)).run?.troubles).toMatchObject([{ cause: 'cannot-cancel' }]);
    expect((await stage.judge.describeTopic(topic)).partitions[0]).toMatchObject({ leader: 2, replicas: [2, 3, 5] });
    await stage.judge.alterBrokerConfigs(3, { [FOLLOWER_RATE]: null });

    const { run } = await stage.apply({ [thin]: [[1, 5]] }, { patienceMs: 500 });
    expect(run?.troubles).toMatchObject([{ cause: 'min-isr' }]);
    await stage.shows(thin, [[1, 2, 5]]);
  },

  async 'status, throttle and cancel work without the state topic, and a run goes on from a file'(stage) {
    await keepStateOn(stage, [5]);
    const topic = await stage.topic([[1]], { kb: HELD_KB });
    await stage.pausedMove(topic, [2]);
    await stage.stop(5);

    expect(await clusterStatus(stage.cluster)).toMatchObject({
      otherMoves: [{ topic }],
      problems: [expect.stringContaining(MOVES_TOPIC)],
    });
    expect(await stage.run('throttle', '2kB/s')).toMatchObject({
      code: 0,
      stderr: expect.not.stringContaining('error'),
    });
    await eventually(async () => expect(await stage.throttles()).toMatchObject({ [`2 ${FOLLOWER_RATE}`]: '2000' }));
    expect(await stage.run('cancel', '--yes')).toMatchObject({ code: 0, stderr: expect.not.stringContaining('error') });
    await stage.shows(topic, [[1]]);
    expect(await stage.throttles(topic)).toEqual({});

    const plan = planFile({ [topic]: [[3]] });
    expect(await stage.run('apply', plan, '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--state-file FILE'),
    });
    const stateFile = tempPath('state');
    await using unfenced = stage.launch('apply', plan, '--yes', '--state-file', stateFile, '--throttle', '1kB/s');
    await stage.moving(`${topic}-0`);
    await throttleRun(stage.cluster, 1e8, { stateFile });
    expect(await unfenced.result).toMatchObject({ code: 0, stderr: expect.stringContaining('unfenced') });
    await stage.shows(topic, [[3]]);
  },
};
