import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { configOf, Fleet, NAMES, REGIONS, workersOf } from '../../test/support/fleet.ts';
import {
  adoptOrigin,
  holdFlow,
  holdRoutes,
  listRoutes,
  releaseFlow,
  releaseRoutes,
  retireFlow,
  startAfresh,
} from './changes.ts';
import { RegistryState } from './registry-state.ts';
import { storeRules } from './residency.ts';
import { select } from './select.ts';

const PII = [{ topics: ['pii'], stay_in: ['eu'] }];
const oneWay = (from, to, more = {}) => ({ from, to, topics: ['t'], ...more });

function fleetWith(...clusters) {
  const fleet = new Fleet();
  for (const cluster of clusters) fleet.write(cluster, 't', cluster);
  return fleet;
}

const anyMirror = fc
  .record({
    kind: fc.constantFrom('one', 'one', 'hub', 'spokes', 'between', 'ring'),
    clusters: fc.shuffledSubarray(NAMES, { minLength: 2, maxLength: 4 }),
    topics: fc.constantFrom(['.*'], ['t'], ['pii'], ['t', 'pii'], ['.*\\..*']),
    rename: fc.constantFrom(undefined, undefined, '{source}.{topic}', 't'),
  })
  .map(({ kind, clusters: [first, ...rest], topics, rename }) => {
    if (kind === 'between' || kind === 'ring') return { [kind]: [first, ...rest], topics };
    return {
      topics,
      rename,
      ...{ one: { from: first, to: rest[0] }, hub: { from: rest, to: first }, spokes: { from: first, to: rest } }[kind],
    };
  });

test('whatever is accepted has one route per origin and cluster, and never carries a restricted topic out', async () => {
  const seen = { accepted: 0, refused: 0 };
  const scenario = fc.record({
    mirrors: fc.array(anyMirror, { minLength: 1, maxLength: 4 }),
    apart: fc.boolean(),
    writers: fc.subarray(NAMES, { minLength: 1 }),
    order: fc.array(fc.nat(), { maxLength: 30 }),
  });
  const check = ({ mirrors, apart, writers, order }) => {
    const fleet = new Fleet();
    const named = mirrors.map((mirror, i) => [`m${i}`, mirror]);
    // Mirrors that are started apart know nothing of each other, or of the rule: that is stored where the topic is.
    const configs = apart
      ? named.map((entry) => configOf(Object.fromEntries([entry])))
      : [configOf(Object.fromEntries(named), PII)];
    if (apart)
      for (const name of ['a', 'b'])
        fleet.update(name, (state) => storeRules(state, [{ pattern: 'pii', stayIn: ['eu'] }], 'eu'));
    const workers = configs.flatMap((config) => workersOf(config));
    for (const name of writers) for (const topic of ['t', 'pii']) fleet.write(name, topic);
    for (const pick of order) fleet.step(workers[pick % workers.length]);
    const size = () =>
      fleet.clusters
        .values()
        .flatMap(({ topics }) => topics.values())
        .reduce((sum, { records }) => sum + 1 + records.length, 0);
    for (let before = -1, rounds = 0; before !== size(); rounds++) {
      expect(rounds, 'topics and logs stop growing').toBeLessThan(10);
      before = size();
      fleet.settle(workers, 2);
    }
    expect(fleet.fault()).toBeUndefined();
    seen[fleet.refusals.size > 0 ? 'refused' : 'accepted']++;
    if (fleet.refusals.size > 0 || apart || mirrors.some(({ rename }) => rename)) return;
    // Nor is anything lost: each record is wherever a chain of flows leads from its birthplace.
    const flows = workers.map(({ flow }) => flow).filter(({ mirror }) => select(mirror, 't').kind === 'selected');
    for (const writer of writers) {
      const reached = new Set([writer]);
      for (const name of reached)
        for (const { source, target } of flows) if (source.name === name) reached.add(target.name);
      for (const name of reached) expect(fleet.values(name, 't').join()).toContain(`${writer}/t#`);
    }
  };
  await fc.assert(fc.property(scenario, check), {
    seed: Number(process.env.SEED ?? 7),
    numRuns: Number(process.env.RUNS ?? 250),
  });
  expect(Math.min(seen.accepted, seen.refused)).toBeGreaterThan(50);
});

test('the checker sees a double delivery and a leak', () => {
  const [doubled, leaking] = [fleetWith('a'), new Fleet()];
  doubled.write('a', 'other', 'a');
  leaking.write('a', 'pii');
  expect(doubled.fault()).toBe('a holds a twice');
  expect(leaking.run({ m: oneWay('a', 'c', { topics: ['pii'] }) }).fault()).toMatch(/^c holds a\/pii/);
});

test('a loop in one config is refused before anything is written, with its route', () => {
  const fleet = fleetWith('a').run({ x: oneWay('a', 'b'), y: oneWay('b', 'c'), z: oneWay('c', 'a') });
  expect(fleet.refusals.values().next().value.message).toContain('a/t -> b/t -> c/t -> a/t (mirror z)');
  expect(fleet.values('b', 't')).toBeUndefined();
});

test('of mirrors started apart, the one that would close a loop or deliver twice is refused', () => {
  const fleet = fleetWith('a')
    .run({ x: oneWay('a', 'b') })
    .run({ y: oneWay('b', 'c') });
  expect(fleet.run({ z: oneWay('c', 'a') }).codes()).toEqual(['ROUTE_LOOPS']);
  const [twice] = fleet.run({ z: oneWay('a', 'c') }).refusals.values();
  expect(twice.message).toContain('a/t -> b/t -> c/t (mirror y), and a/t -> c/t (mirror z)');
});

test('renamed topics never multiply, whatever each site calls the clusters', () => {
  const all = { topics: ['.*'], rename: '{source}.{topic}' };
  const fleet = fleetWith('a', 'b');
  fleet.clusters.set('east', fleet.clusters.get('a')).set('west', fleet.clusters.get('b'));
  const there = configOf({ y: oneWay('west', 'east', all) }, [], { east: 'eu', west: 'eu' });
  fleet.settle([...workersOf(configOf({ x: oneWay('a', 'b', all) })), ...workersOf(there)]);
  expect([...fleet.clusters.get('a').topics.keys()]).toEqual(['t', 'west.t']);
  expect([...fleet.clusters.get('b').topics.keys()]).toEqual(['t', 'a.t']);
});

test('a mesh gains a cluster while workers with the old config still run', () => {
  const [old, grown] = [
    ['a', 'b'],
    ['a', 'b', 'c'],
  ].map((between) => workersOf(configOf({ m: { between, topics: ['t'] } })));
  const fleet = fleetWith('a', 'b', 'c').settle(old);
  fleet.settle([...grown.filter(({ flow }) => flow.target.name === 'a'), ...old]).settle(grown);
  expect(fleet.codes()).toEqual([]);
  for (const name of ['a', 'b', 'c']) expect(fleet.values(name, 't')).toEqual(['a', 'b', 'c']);
});

test.for(['between', 'ring'])('a rebuilt cluster is refilled with its own records: %s', (shape) => {
  const mirror = { [shape]: ['a', 'b', 'c'], topics: ['t'] };
  const fleet = fleetWith('a', 'b', 'c').run({ m: mirror });
  fleet.rebuild('a');
  fleet.run({ m: mirror }, { only: (flow) => flow.target.name === 'a' });
  if (shape === 'ring') expect(fleet.run({ m: mirror }).codes()).toEqual(['ROUTE_COPIES_AGAIN']);
  const resumed = { m: { ...mirror, start: shape === 'ring' ? 'end' : undefined } };
  fleet.run(resumed);
  for (const name of ['a', 'c']) fleet.write(name, 't', `${name}2`);
  expect(fleet.run(resumed).codes()).toEqual([]);
  for (const name of ['a', 'b', 'c']) expect(fleet.values(name, 't')).toEqual(['a', 'a2', 'b', 'c', 'c2']);
});

test('a retired route is not copied again, unless from the end', () => {
  const fleet = fleetWith('a').run({ m: oneWay('a', 'b') });
  fleet.update('b', (state) => retireFlow(state, fleet.journal('m', 'a')));
  expect(fleet.run({ m: oneWay('a', 'b') }).codes()).toEqual(['ROUTE_COPIES_AGAIN']);
  fleet.run({ m: oneWay('a', 'b', { start: 'end' }) }).write('a', 't', 'later');
  expect(fleet.run({ m: oneWay('a', 'b', { start: 'end' }) }).values('b', 't')).toEqual(['a', 'later']);
});

test('after a migration, the way back carries only what is new', () => {
  const fleet = fleetWith('a').run({ m: oneWay('a', 'b') });
  fleet.update('b', (state) => retireFlow(state, fleet.journal('m', 'a')));
  fleet.write('b', 't', 'b');
  expect(fleet.run({ back: oneWay('b', 'a') }).values('a', 't')).toEqual(['a', 'b']);
});

test.for(['a', 'b'])('a topic recreated on %s stops until it is started afresh', (side) => {
  const fleet = fleetWith('a').run({ m: oneWay('a', 'b') });
  fleet.create(side, 't');
  fleet.write('a', 't', 'later');
  const [error] = fleet.run({ m: oneWay('a', 'b') }).refusals.values();
  expect(error.remedy).toContain('kferry recover t --afresh');
  const [a, b] = ['a', 'b'].map((name) => fleet.clusters.get(name));
  fleet.update('b', (state) =>
    startAfresh(
      state,
      { clusterId: a.id, topic: 't', topicId: a.topics.get('t').id },
      { name: 't', id: b.topics.get('t').id },
    ),
  );
  expect(fleet.run({ m: oneWay('a', 'b') }).values('b', 't')).toEqual(['a', 'later']);
});

test('a route passes to another mirror only when its owner is gone, and keeps its hold', () => {
  const fleet = fleetWith('a').run({ old: oneWay('a', 'b') });
  fleet.update('b', (state) => holdFlow(state, 'paused', fleet.journal('old', 'a')));
  expect(fleet.run({ next: oneWay('a', 'b') }).codes()).toEqual(['ROUTE_OWNED']);
  const [{ route, held }] = fleet.run({ next: oneWay('a', 'b') }, { ownerLives: false }).update('b', listRoutes);
  expect([route.journals, held]).toEqual([[fleet.journal('old', 'a'), fleet.journal('next', 'a')], 'paused']);
});

test('unpausing one topic leaves the others paused, and never lifts a failover', () => {
  const fleet = fleetWith('a');
  fleet.write('a', 'u');
  fleet.run({ m: oneWay('a', 'b', { topics: ['t', 'u'] }) });
  const journal = fleet.journal('m', 'a');
  const isT = ({ target }) => target.name === 't';
  const holdsAfter = (change) => (fleet.update('b', change), fleet.update('b', listRoutes).map(({ held }) => held));
  expect(holdsAfter((state) => holdFlow(state, 'paused', journal))).toEqual(['paused', 'paused']);
  expect(holdsAfter((state) => releaseRoutes(state, 'paused', isT))).toEqual([undefined, 'paused']);
  expect(holdsAfter((state) => holdRoutes(state, 'failed-over', isT))).toEqual(['failed-over', 'paused']);
  expect(holdsAfter((state) => releaseFlow(state, 'paused', journal))).toEqual(['failed-over', undefined]);
});

test('an origin that no registry lists stops the copy until it is adopted', () => {
  const fleet = fleetWith('a').run({ m: oneWay('a', 'b') });
  fleet.clusters.get('b').entries.clear();
  expect(fleet.run({ n: oneWay('b', 'c') }).values('c', 't')).toEqual([]);
  const [{ origin }] = fleet.clusters.get('b').topics.get('t').records;
  fleet.update('c', (state) => adoptOrigin(state, () => true, origin));
  expect(fleet.run({ n: oneWay('b', 'c') }).values('c', 't')).toEqual(['a']);
});

test('a compacted topic is kept from several writing sites, and from a target with keys of its own', () => {
  const fleet = new Fleet();
  for (const name of ['a', 'b']) {
    fleet.create(name, 't', true);
    fleet.write(name, 't', name);
  }
  expect(fleet.run({ m: oneWay('a', 'b') }).codes()).toEqual(['TARGET_HOLDS_KEYS']);
  const pair = { between: ['a', 'b'], topics: ['t'] };
  expect(fleet.run({ m: pair }).values('b', 't')).toEqual(['b']);
  expect(fleet.run({ m: { ...pair, one_writer_per_key: true } }).values('b', 't')).toEqual(['a', 'b']);
});

test('a restricted topic needs a process in its region, and a target whose stored region agrees', () => {
  const fleet = new Fleet();
  fleet.write('a', 'pii');
  const to = (target) => ({ m: oneWay('a', target, { topics: ['pii'] }) });
  expect(fleet.run(to('b'), { residency: PII, region: 'us' }).codes()).toEqual(['PROCESS_OUTSIDE_REGION']);
  fleet.run(to('c'), { residency: PII }).run(to('c'), { residency: PII, regions: { ...REGIONS, c: 'eu' } });
  expect([fleet.values('b', 'pii'), fleet.values('c', 'pii')]).toEqual([undefined, undefined]);
});

test('a registry from a later release is refused', () => {
  expect(() => new RegistryState(new Map([['cluster', { version: 2 }]]))).toThrow(/format version 2/);
});
