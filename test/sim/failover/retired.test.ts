import { expect } from 'vitest';
import { DAY } from '../world/timeline.ts';
import { story } from './sites.ts';

const topics = ['t'];

function expectNoSkip({ resumes, exact }) {
  expect(resumes).toEqual(resumes.map((offset, at) => Math.min(offset, exact[at])));
}

story('no group skips a record after a site has left a ring', 1, async (sites) => {
  const { configOf, create, write, catchUp, retire, follow, translations, values } = sites;
  const three = configOf({ m: { ring: ['a', 'b', 'c'], topics } });
  for (const site of ['a', 'b', 'c']) create(site);
  for (const site of ['c', 'b', 'a']) {
    await write(site, 't', `${site}1`);
    await catchUp(three);
    await catchUp(three);
  }
  await retire(three, 'c');
  expectNoSkip(await translations(three, 'b', 'a'));

  const two = configOf({ m: { ring: ['a', 'b'], topics, start: 'end' } });
  await follow(two);
  for (const site of ['b', 'a']) {
    await write(site, 't', `${site}2`);
    await catchUp(two);
  }
  for (const site of ['a', 'b']) expect(values(site)).toEqual(['c1', 'b1', 'a1', 'b2', 'a2']);
  for (const { resumes, exact } of [await translations(two, 'b', 'a'), await translations(two, 'a', 'b')]) {
    expectNoSkip({ resumes, exact });
    expect(resumes.slice(3), 'from the first record of the smaller ring').toEqual([3, 4, 5]);
  }
});

story('what a retired migration brought is translated as the new cluster’s own', 1, async (sites) => {
  const { configOf, create, write, catchUp, retire, translations } = sites;
  const migration = configOf({ migration: { from: 'c', to: 'a', topics } });
  create('c');
  await write('c', 't', 'c1', 'c2');
  await catchUp(migration);
  await retire(migration, 'c');
  await write('a', 't', 'a1');
  const standby = configOf({ standby: { from: 'a', to: 'b', topics } });
  await catchUp(standby);
  expect((await translations(standby, 'b', 'a')).resumes).toEqual([0, 1, 2, 3]);
});

story('a mirror that follows a retired one from the same source is translated by its own map', 1, async (sites) => {
  const { configOf, create, write, catchUp, retire, follow, translations } = sites;
  const first = configOf({ first: { from: 'a', to: 'b', topics } });
  create('a');
  await write('a', 't', '1', '2');
  await catchUp(first);
  await retire(first, 'a');
  const second = configOf({ second: { from: 'a', to: 'b', topics, start: 'end' } });
  await follow(second);
  await write('a', 't', '3', '4');
  await catchUp(second);
  expect((await translations(second, 'a', 'b')).resumes).toEqual([0, 0, 2, 3, 4]);
});

story('no group skips a retired route’s records, though the next route saw no sign of them', 1, async (sites) => {
  const { timeline, models, configOf, create, write, catchUp, retire, translations } = sites;
  const first = configOf({ m: { from: 'a', to: 'b', topics } });
  for (const site of ['a', 'b']) create(site);
  // A new route looks at the ends of its target's log, and at the producers that the broker remembers.
  await write('b', 't', 'before'.repeat(20_000));
  await write('a', 't', '1');
  await catchUp(first);
  await retire(first, 'a');
  await write('b', 't', 'after');
  await timeline.sleep(2 * DAY);
  models.b.sweep();
  const second = configOf({ m: { from: 'a', to: 'b', topics, start: 'end' } });
  await catchUp(second);
  await write('a', 't', '2');
  await catchUp(second);
  expect((await translations(second, 'a', 'b')).resumes).toEqual([0, 3, 4]);
});
