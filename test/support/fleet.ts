import { flowsOf, targetTopicName } from '../../src/config/flows.ts';
import { parseConfig } from '../../src/config/parse.ts';
import { planTopic } from '../../src/routes/plan.ts';
import { RegistryState } from '../../src/routes/registry-state.ts';
import { RuleMatcher, rulesOf, storeRules } from '../../src/routes/residency.ts';
import { originAt } from '../../src/routes/route.ts';
import { select } from '../../src/routes/select.ts';
import { Tracer } from '../../src/routes/trace.ts';

export const REGIONS = { a: 'eu', b: 'eu', c: 'us', d: 'us', e: undefined };
export const NAMES = Object.keys(REGIONS);

const MATCHER = new RuleMatcher();

export const workersOf = (config, more = {}) => flowsOf(config).map((flow) => ({ config, flow, ...more }));

export function configOf(mirrors, residency = [], regions = REGIONS) {
  const clusters = Object.fromEntries(
    Object.entries(regions).map(([name, region]) => [name, { bootstrap: `${name}:1`, region }]),
  );
  return parseConfig(JSON.stringify({ clusters, mirrors, residency }), 'kferry.yaml', {});
}

/** Clusters as lists of records, copied as the planned routes say. It knows nothing of how they are planned. */
export class Fleet {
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
