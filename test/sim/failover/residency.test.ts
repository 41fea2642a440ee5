import { expect } from 'vitest';
import { failback } from '../../../src/failover/failback.ts';
import { failover } from '../../../src/failover/failover.ts';
import { story } from './sites.ts';

story('records that a failback sets aside stay under the rule of their topic', 1, async (sites) => {
  const { models, configOf, create, write, catchUp, choice, values } = sites;
  const residency = [{ topics: ['t'], stay_in: ['a', 'b'] }];
  const config = configOf({ m: { from: 'a', to: 'b', topics: ['t'] } }, { residency });
  create('a', 't', 1, [['cleanup.policy', 'compact']]);
  await catchUp(config, { region: 'b' });
  await failover(choice(config, 'a', 'b'));
  await write('a', 't', 'stranded');
  await failback({ ...choice(config, 'b', 'a'), region: 'b' });
  expect(values('b', 't.stranded')).toEqual(['stranded']);

  create('b', 'open');
  await catchUp(configOf({ onward: { from: 'b', to: 'c', topics: ['.*'] } }));
  expect([...models.c.controller.image.topics.keys()].filter((name) => !name.startsWith('_'))).toEqual(['open']);
});
