import { expect } from 'vitest';
import { mirror } from '../../src/failover/mirror.ts';
import { story } from './failover/sites.ts';
import { writesData } from './faults/fault.ts';

story('records whose answer was lost are counted as copied, once', 5, async (sites) => {
  const { world, configOf, machine, create, write, values } = sites;
  let writes = 0;
  world.network.watchers.add((moment, call, connection) => {
    if (moment === 'answered' && writesData(call) && writes++ === 0) connection.sever();
  });
  create('a');
  await write('a', 't', 'one', 'two', 'three');
  const config = configOf({ m: { from: 'a', to: 'b', topics: ['t'] } });
  const { flows } = await mirror({ config, ...machine(), untilCaughtUp: true });
  expect(values('b')).toEqual(['one', 'two', 'three']);
  expect(writes).toBe(1);
  expect(flows[0].topics).toMatchObject([{ topic: 't', records: 3 }]);
});
