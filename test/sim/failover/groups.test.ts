import { expect } from 'vitest';
import { cutover } from '../../../src/failover/cutover.ts';
import { failback } from '../../../src/failover/failback.ts';
import { failover } from '../../../src/failover/failover.ts';
import { story } from './sites.ts';

const GROUP_AUTHORIZATION_FAILED = 30;

story(
  'a group whose commits cannot be read fails a failover, its drill, a cutover and a failback',
  1,
  async (sites) => {
    const { models, configOf, create, catchUp, choice } = sites;
    const config = configOf({ m: { from: 'a', to: 'b', topics: ['t'] } });
    create('a');
    await catchUp(config);
    for (const { groups } of [models.a, models.b]) {
      const handle = groups.handle.bind(groups);
      const billing = { groupId: 'billing', groupState: 'Empty', errorCode: GROUP_AUTHORIZATION_FAILED, topics: [] };
      groups.handle = (broker, call, reply) =>
        ['ListGroups', 'OffsetFetch'].includes(call.api)
          ? reply({ throttleTimeMs: 0, errorCode: 0, groups: [billing] })
          : handle(broker, call, reply);
    }
    const named = [{ group: 'billing' }];
    const drill = { ...choice(config, 'a', 'b'), approve: () => false };
    expect(await failover(drill)).toMatchObject({ done: false, failed: named });
    expect(await failover(choice(config, 'a', 'b'))).toMatchObject({ done: true, unmoved: named, failed: named });
    expect(await cutover(choice(config, 'a', 'b'))).toMatchObject({ failed: named });
    expect(await failback(choice(config, 'b', 'a'))).toMatchObject({ failed: named });
  },
);
