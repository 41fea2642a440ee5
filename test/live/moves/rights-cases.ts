// A cluster of two brokers that allows everything until a topic is given ACLs.
import { expect } from 'vitest';
import { MOVES_TOPIC } from '../../../src/moves/state-topic.ts';
import { cancelRun, currentRun } from '../../../src/moves/steer.ts';
import { eventually } from '../../support/index.ts';
import { type Cases, HELD_KB, planFile, type Stage, tempPath } from './stage.ts';

async function deny({ judge }: Stage, name: string, operation: string) {
  const on = { principal: 'User:ANONYMOUS', resource: 'TOPIC', name } as const;
  const acls = [
    { ...on, operation: 'ALL' },
    { ...on, operation, deny: true },
  ];
  await judge.createAcls(acls);
  return { [Symbol.asyncDispose]: () => judge.deleteAcls(acls).then(() => {}) };
}

export const rightsCases: Cases = {
  async 'a run that may not set its throttles moves nothing and leaves nothing behind'(stage) {
    const topic = await stage.topic([[1]]);
    await using _denied = await deny(stage, topic, 'ALTER_CONFIGS');
    const { code, stderr } = await stage.run('apply', planFile({ [topic]: [[2]] }), '--yes');
    expect({ code, stderr }).toMatchObject({ code: 1, stderr: expect.stringContaining('TOPIC_AUTHORIZATION_FAILED') });
    await stage.shows(topic, [[1]]);
    expect(await stage.throttles(topic)).toEqual({});
    expect((await currentRun(stage.cluster)).run).toBeUndefined();
  },

  async 'where the state can only be read, throttle still works and a state file takes the run over'(stage) {
    const topic = await stage.topic([[1]], { kb: HELD_KB });
    await stage.pausedMove(topic, [2]);

    await using _denied = await deny(stage, MOVES_TOPIC, 'WRITE');
    expect(await stage.run('resume', '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--state-file'),
    });
    expect(await stage.run('throttle', '3kB/s')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('without recording'),
    });
    await eventually(async () => expect(Object.values(await stage.throttles())).toEqual(Array(4).fill('3000')));
    expect((await cancelRun(stage.cluster, { stateFile: tempPath('state') })).run?.moves).toMatchObject({
      reverted: 1,
    });
    expect(await stage.throttles(topic)).toEqual({});
  },
};
