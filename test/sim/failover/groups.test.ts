import { expect } from 'vitest';
import { cutover } from '../../../src/failover/cutover.ts';
import { failback } from '../../../src/failover/failback.ts';
import { failover } from '../../../src/failover/failover.ts';
import { LEASE_MS } from '../../../src/journal/format.ts';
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

story('a run that ends by itself outlasts a lease that lapses in its last sync of groups', 5, async (sites) => {
  const { world, timeline, configOf, create, write, values, catchUp } = sites;
  let cuts = 0;
  world.network.watchers.add((moment, { api }, { client }) => {
    if (moment !== 'sent' || api !== 'ListGroups' || values('b').length === 0 || cuts++ >= 2) return;
    // The lease runs out while the source is slow to list its groups, and the target is back only after that.
    for (const [index, site] of ['a', 'b'].entries()) {
      const affects = (from, { cluster }) => from === client && cluster.name === site;
      timeline.after(LEASE_MS + 500 + 1000 * index, world.network.impair({ affects, cut: 'replies' }));
    }
  });
  create('a');
  create('b');
  await write('a', 't', 'one');
  await catchUp(configOf({ m: { from: 'a', to: 'b', topics: ['t'], groups: ['.*'] } }));
  expect(cuts).toBeGreaterThan(1);
});
