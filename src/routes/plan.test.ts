import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { flowsOf, targetTopicName } from '../config/flows.ts';
import { parseConfig } from '../config/parse.ts';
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
import { planTopic } from './plan.ts';
import { RegistryState } from './registry-state.ts';
import { RuleMatcher, rulesOf, storeRules } from './residency.ts';
import { originAt } from './route.ts';
import { select } from './select.ts';
import { Tracer } from './trace.ts';

const REGIONS = { a: 'eu', b: 'eu', c: 'us', d: 'us', e: undefined };
const NAMES = Object.keys(REGIONS);

function configOf(mirrors, residency = [], regions = REGIONS) {
  const clusters = Object.fromEntries(
    Object.entries(regions).map(([name, region]) => [name, { bootstrap: `${name}:1`, region }]),
  );
  return parseConfig(JSON.stringify({ clusters, mirrors, residency }), 'kferry.yaml', {});
}

/** Clusters as lists of records, copied as the planned routes say. It knows nothing of how they are planned. */
class World {
  clusters = new Map();
  refusals = new Map();
  #cursors = new Map();
  #made = 0;

  constructor() {
    for (const name of NAMES) this.rebuild(name);
  }

  rebuild(name) {
    this.clusters.set(name, { id: `${name}${++this.#made}`, topics: new Map(), entries: new Map() });
  }

  create(cluster, name, compacted = false) {
    const { topics } = this.clusters.get(cluster);
    return topics.set(name, { id: `t${++this.#made}`, records: [], compacted }).get(name);
  }

  write(cluster, name, value = `${cluster}/${name}#${++this.#made}`) {
    const { id, topics } = this.clusters.get(cluster);
    const topic = topics.get(name) ?? this.create(cluster, name);
    topic.records.push({ value, origin: originAt({ clusterId: id, topicId: topic.id }) });
  }

  values = (cluster, name) =>
    this.clusters
      .get(cluster)
      .topics.get(name)
      ?.records.map(({ value }) => value)
      .sort();
  codes = () => [...new Set(this.refusals.values().map((error) => error.code))];
  journal = (mirror, source) => `${mirror}@${this.clusters.get(source).id}`;

  /** Through JSON, as the registry stores it. */
  update(cluster, change) {
    const { entries } = this.clusters.get(cluster);
    const state = new RegistryState(entries);
    const result = change(state);
    for (const [key, value] of state.changes) {
      if (value === undefined) entries.delete(key);
      else entries.set(key, JSON.parse(JSON.stringify(value)));
    }
    return result;
  }

  step({ config, flow, region = flow.target.region, ownerLives = true }) {
    const [source, target] = [flow.source, flow.target].map(({ name }) => this.clusters.get(name));
    const journal = this.journal(flow.mirror.name, flow.source.name);
    const sourceState = new RegistryState(source.entries);
    const shared = {
      flow,
      journal,
      region,
      sourceState,
      targetClusterId: target.id,
      matcher: MATCHER,
      tracer: new Tracer(config),
    };
    for (const [name, topic] of [...source.topics].filter(([each]) => select(flow.mirror, each).kind === 'selected')) {
      const targetName = targetTopicName(flow, name);
      const plan = (state, owner?) => {
        storeRules(state, rulesOf(config), flow.target.region);
        state.setFlow({ ...state.flow(journal), journal, mirror: flow.mirror.name, source: { clusterId: source.id } });
        const copy = target.topics.get(targetName);
        const startOffsets = flow.mirror.start === 'end' ? [topic.records.length] : [];
        const facts = {
          source: { clusterId: source.id, cluster: flow.source.name, topicId: topic.id, topic: name },
          sourceCompacted: topic.compacted,
          target: copy && { id: copy.id, compacted: copy.compacted, hasSettings: () => true },
          isFirstLook: true,
          opening: { startOffsets, targetIsEmpty: !copy?.records.length },
          settings: {},
          owner,
        };
        const verdict = planTopic({ ...shared, rules: [...state.rules(), ...sourceState.rules()] }, facts, state);
        return verdict.kind === 'ask' ? plan(state, { journal: verdict.journal, lives: ownerLives }) : verdict;
      };
      const verdict = this.update(flow.target.name, plan);
      const key = `${journal} ${target.id} ${name}`;
      this.refusals.delete(key);
      if (verdict.kind === 'blocked') this.refusals.set(key, verdict.error);
      if (verdict.kind !== 'routed') continue;
      if (target.topics.has(targetName)) this.copy(topic, target.topics.get(targetName), verdict.route);
      else this.create(flow.target.name, targetName, topic.compacted);
    }
  }

  copy(from, to, { carries, drops, startOffsets }) {
    const key = `${from.id} ${to.id} ${startOffsets}`;
    let next = this.#cursors.get(key) ?? startOffsets[0] ?? 0;
    for (const record of from.records.slice(next)) {
      if (carries.some(({ origin }) => origin === record.origin)) to.records.push(record);
      else if (!drops.includes(record.origin)) break;
      next++;
    }
    this.#cursors.set(key, next);
  }

  settle(workers, rounds = 12) {
    for (let round = 0; round < rounds; round++) for (const worker of workers) this.step(worker);
    return this;
  }

  run(mirrors, { residency = [], regions = REGIONS, only = () => true, ...more } = {}) {
    this.refusals.clear();
    return this.settle(workersOf(configOf(mirrors, residency, regions), more).filter(({ flow }) => only(flow)));
  }

  /** The first broken promise, if any. */
  fault() {
    for (const [name, { topics }] of this.clusters) {
      const values = topics
        .values()
        .flatMap(({ records }) => records.map(({ value }) => value))
        .toArray();
      const twice = values.find((value, i) => values.indexOf(value) !== i);
      if (twice) return `${name} holds ${twice} twice`;
      const leaked = values.find((value) => /^[ab]\/pii/.test(value));
      if (leaked && REGIONS[name] !== 'eu') return `${name} holds ${leaked}`;
    }
    return undefined;
  }
}

const MATCHER = new RuleMatcher();
const PII = [{ topics: ['pii'], stay_in: ['eu'] }];
const workersOf = (config, more = {}) => flowsOf(config).map((flow) => ({ config, flow, ...more }));
const oneWay = (from, to, more = {}) => ({ from, to, topics: ['t'], ...more });

function worldWith(...clusters) {
  const world = new World();
  for (const cluster of clusters) world.write(cluster, 't', cluster);
  return world;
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
    const world = new World();
    const named = mirrors.map((mirror, i) => [`m${i}`, mirror]);
    // Mirrors that are started apart know nothing of each other, or of the rule: that is stored where the topic is.
    const configs = apart
      ? named.map((entry) => configOf(Object.fromEntries([entry])))
      : [configOf(Object.fromEntries(named), PII)];
    if (apart)
      for (const name of ['a', 'b'])
        world.update(name, (state) => storeRules(state, [{ pattern: 'pii', stayIn: ['eu'] }], 'eu'));
    const workers = configs.flatMap((config) => workersOf(config));
    for (const name of writers) for (const topic of ['t', 'pii']) world.write(name, topic);
    for (const pick of order) world.step(workers[pick % workers.length]);
    const size = () =>
      world.clusters
        .values()
        .flatMap(({ topics }) => topics.values())
        .reduce((sum, { records }) => sum + 1 + records.length, 0);
    for (let before = -1, rounds = 0; before !== size(); rounds++) {
      expect(rounds, 'topics and logs stop growing').toBeLessThan(10);
      before = size();
      world.settle(workers, 2);
    }
    expect(world.fault()).toBeUndefined();
    seen[world.refusals.size > 0 ? 'refused' : 'accepted']++;
    if (world.refusals.size > 0 || apart || mirrors.some(({ rename }) => rename)) return;
    // Nor is anything lost: each record is wherever a chain of flows leads from its birthplace.
    const flows = workers.map(({ flow }) => flow).filter(({ mirror }) => select(mirror, 't').kind === 'selected');
    for (const writer of writers) {
      const reached = new Set([writer]);
      for (const name of reached)
        for (const { source, target } of flows) if (source.name === name) reached.add(target.name);
      for (const name of reached) expect(world.values(name, 't').join()).toContain(`${writer}/t#`);
    }
  };
  await fc.assert(fc.property(scenario, check), {
    seed: Number(process.env.SEED ?? 7),
    numRuns: Number(process.env.RUNS ?? 250),
  });
  expect(Math.min(seen.accepted, seen.refused)).toBeGreaterThan(50);
});

test('the checker sees a double delivery and a leak', () => {
  const [doubled, leaking] = [worldWith('a'), new World()];
  doubled.write('a', 'other', 'a');
  leaking.write('a', 'pii');
  expect(doubled.fault()).toBe('a holds a twice');
  expect(leaking.run({ m: oneWay('a', 'c', { topics: ['pii'] }) }).fault()).toMatch(/^c holds a\/pii/);
});

test('a loop in one config is refused before anything is written, with its route', () => {
  const world = worldWith('a').run({ x: oneWay('a', 'b'), y: oneWay('b', 'c'), z: oneWay('c', 'a') });
  expect(world.refusals.values().next().value.message).toContain('a/t -> b/t -> c/t -> a/t (mirror z)');
  expect(world.values('b', 't')).toBeUndefined();
});

test('of mirrors started apart, the one that would close a loop or deliver twice is refused', () => {
  const world = worldWith('a')
    .run({ x: oneWay('a', 'b') })
    .run({ y: oneWay('b', 'c') });
  expect(world.run({ z: oneWay('c', 'a') }).codes()).toEqual(['ROUTE_LOOPS']);
  const [twice] = world.run({ z: oneWay('a', 'c') }).refusals.values();
  expect(twice.message).toContain('a/t -> b/t -> c/t (mirror y), and a/t -> c/t (mirror z)');
});

test('renamed topics never multiply, whatever each site calls the clusters', () => {
  const all = { topics: ['.*'], rename: '{source}.{topic}' };
  const world = worldWith('a', 'b');
  world.clusters.set('east', world.clusters.get('a')).set('west', world.clusters.get('b'));
  const there = configOf({ y: oneWay('west', 'east', all) }, [], { east: 'eu', west: 'eu' });
  world.settle([...workersOf(configOf({ x: oneWay('a', 'b', all) })), ...workersOf(there)]);
  expect([...world.clusters.get('a').topics.keys()]).toEqual(['t', 'west.t']);
  expect([...world.clusters.get('b').topics.keys()]).toEqual(['t', 'a.t']);
});

test('a mesh gains a cluster while workers with the old config still run', () => {
  const [old, grown] = [
    ['a', 'b'],
    ['a', 'b', 'c'],
  ].map((between) => workersOf(configOf({ m: { between, topics: ['t'] } })));
  const world = worldWith('a', 'b', 'c').settle(old);
  world.settle([...grown.filter(({ flow }) => flow.target.name === 'a'), ...old]).settle(grown);
  expect(world.codes()).toEqual([]);
  for (const name of ['a', 'b', 'c']) expect(world.values(name, 't')).toEqual(['a', 'b', 'c']);
});

test.for(['between', 'ring'])('a rebuilt cluster is refilled with its own records: %s', (shape) => {
  const mirror = { [shape]: ['a', 'b', 'c'], topics: ['t'] };
  const world = worldWith('a', 'b', 'c').run({ m: mirror });
  world.rebuild('a');
  world.run({ m: mirror }, { only: (flow) => flow.target.name === 'a' });
  if (shape === 'ring') expect(world.run({ m: mirror }).codes()).toEqual(['ROUTE_COPIES_AGAIN']);
  const resumed = { m: { ...mirror, start: shape === 'ring' ? 'end' : undefined } };
  world.run(resumed);
  for (const name of ['a', 'c']) world.write(name, 't', `${name}2`);
  expect(world.run(resumed).codes()).toEqual([]);
  for (const name of ['a', 'b', 'c']) expect(world.values(name, 't')).toEqual(['a', 'a2', 'b', 'c', 'c2']);
});

test('a retired route is not copied again, unless from the end', () => {
  const world = worldWith('a').run({ m: oneWay('a', 'b') });
  world.update('b', (state) => retireFlow(state, world.journal('m', 'a')));
  expect(world.run({ m: oneWay('a', 'b') }).codes()).toEqual(['ROUTE_COPIES_AGAIN']);
  world.run({ m: oneWay('a', 'b', { start: 'end' }) }).write('a', 't', 'later');
  expect(world.run({ m: oneWay('a', 'b', { start: 'end' }) }).values('b', 't')).toEqual(['a', 'later']);
});

test('after a migration, the way back carries only what is new', () => {
  const world = worldWith('a').run({ m: oneWay('a', 'b') });
  world.update('b', (state) => retireFlow(state, world.journal('m', 'a')));
  world.write('b', 't', 'b');
  expect(world.run({ back: oneWay('b', 'a') }).values('a', 't')).toEqual(['a', 'b']);
});

test.for(['a', 'b'])('a topic recreated on %s stops until it is started afresh', (side) => {
  const world = worldWith('a').run({ m: oneWay('a', 'b') });
  world.create(side, 't');
  world.write('a', 't', 'later');
  const [error] = world.run({ m: oneWay('a', 'b') }).refusals.values();
  expect(error.remedy).toContain('kferry recover t --afresh');
  const [a, b] = ['a', 'b'].map((name) => world.clusters.get(name));
  world.update('b', (state) =>
    startAfresh(
      state,
      { clusterId: a.id, topic: 't', topicId: a.topics.get('t').id },
      { name: 't', id: b.topics.get('t').id },
    ),
  );
  expect(world.run({ m: oneWay('a', 'b') }).values('b', 't')).toEqual(['a', 'later']);
});

test('a route passes to another mirror only when its owner is gone, and keeps its hold', () => {
  const world = worldWith('a').run({ old: oneWay('a', 'b') });
  world.update('b', (state) => holdFlow(state, 'paused', world.journal('old', 'a')));
  expect(world.run({ next: oneWay('a', 'b') }).codes()).toEqual(['ROUTE_OWNED']);
  const [{ route, held }] = world.run({ next: oneWay('a', 'b') }, { ownerLives: false }).update('b', listRoutes);
  expect([route.journals, held]).toEqual([[world.journal('old', 'a'), world.journal('next', 'a')], 'paused']);
});

test('unpausing one topic leaves the others paused, and never lifts a failover', () => {
  const world = worldWith('a');
  world.write('a', 'u');
  world.run({ m: oneWay('a', 'b', { topics: ['t', 'u'] }) });
  const journal = world.journal('m', 'a');
  const isT = ({ target }) => target.name === 't';
  const holdsAfter = (change) => (world.update('b', change), world.update('b', listRoutes).map(({ held }) => held));
  expect(holdsAfter((state) => holdFlow(state, 'paused', journal))).toEqual(['paused', 'paused']);
  expect(holdsAfter((state) => releaseRoutes(state, 'paused', isT))).toEqual([undefined, 'paused']);
  expect(holdsAfter((state) => holdRoutes(state, 'failed-over', isT))).toEqual(['failed-over', 'paused']);
  expect(holdsAfter((state) => releaseFlow(state, 'paused', journal))).toEqual(['failed-over', undefined]);
});

test('an origin that no registry lists stops the copy until it is adopted', () => {
  const world = worldWith('a').run({ m: oneWay('a', 'b') });
  world.clusters.get('b').entries.clear();
  expect(world.run({ n: oneWay('b', 'c') }).values('c', 't')).toEqual([]);
  const [{ origin }] = world.clusters.get('b').topics.get('t').records;
  world.update('c', (state) => adoptOrigin(state, () => true, origin));
  expect(world.run({ n: oneWay('b', 'c') }).values('c', 't')).toEqual(['a']);
});

test('a compacted topic is kept from several writing sites, and from a target with keys of its own', () => {
  const world = new World();
  for (const name of ['a', 'b']) {
    world.create(name, 't', true);
    world.write(name, 't', name);
  }
  expect(world.run({ m: oneWay('a', 'b') }).codes()).toEqual(['TARGET_HOLDS_KEYS']);
  const pair = { between: ['a', 'b'], topics: ['t'] };
  expect(world.run({ m: pair }).values('b', 't')).toEqual(['b']);
  expect(world.run({ m: { ...pair, one_writer_per_key: true } }).values('b', 't')).toEqual(['a', 'b']);
});

test('a restricted topic needs a process in its region, and a target whose stored region agrees', () => {
  const world = new World();
  world.write('a', 'pii');
  const to = (target) => ({ m: oneWay('a', target, { topics: ['pii'] }) });
  expect(world.run(to('b'), { residency: PII, region: 'us' }).codes()).toEqual(['PROCESS_OUTSIDE_REGION']);
  world.run(to('c'), { residency: PII }).run(to('c'), { residency: PII, regions: { ...REGIONS, c: 'eu' } });
  expect([world.values('b', 'pii'), world.values('c', 'pii')]).toEqual([undefined, undefined]);
});

test('a registry from a later release is refused', () => {
  expect(() => new RegistryState(new Map([['cluster', { version: 2 }]]))).toThrow(/format version 2/);
});
