import type { ClusterConfig, Config } from '../config/config.ts';
import { type Flow, flowsOf, targetTopicName } from '../config/flows.ts';
import type { KferryError } from '../model/errors.ts';
import { isLegalTopicName } from '../model/topics.ts';
import { membersOf } from './provenance.ts';
import { wouldDeliverTwice, wouldLoop } from './refusals.ts';
import { describeBar, RuleMatcher, regionsOf, ruleAgainst, rulesOf } from './residency.ts';
import type { Place, StoredRule } from './route.ts';
import { describeSelection, select } from './select.ts';

type Stop = Pick<Place, 'cluster' | 'topic'>;

/** What one flow does with the records that are born in a topic. */
export interface Step {
  flow: Flow;
  /** From the birthplace to the flow's target. */
  path: readonly Stop[];
  outcome: 'copied' | 'not-selected' | 'left-out' | 'dropped' | 'refused';
  /** A sentence that starts in lower case. */
  reason: string;
  error?: KferryError;
}

/** What the clusters add to a config. */
export interface TraceFacts {
  rules?: readonly StoredRule[];
  /** By cluster name, as their registries have them. */
  regions?: ReadonlyMap<string, string | undefined>;
  compacted?: boolean;
  /** If the topic is itself a copy: the names that its records had, and where live routes brought them from. */
  earlierNames?: readonly string[];
  copyOf?: readonly Stop[];
}

export const SEVERAL_WRITERS =
  'it is compacted, and copies with several writing sites can end with different values. If each key is written at one site only, set "one_writer_per_key: true".';

export function mayDiverge({ mirror }: Flow, compacted: boolean): boolean {
  return compacted && mirror.shape.kind !== 'one-way' && !mirror.oneWriterPerKey;
}

export function describeMultiplying(cluster: string): string {
  return `it is a copy of a topic of ${cluster}, and sending it back would multiply topics.`;
}

/**
 * A refusal that a flow has a part in, found with no cluster by following names that the config's patterns match.
 * Only plain patterns give such a name; the others are checked when a topic appears.
 */
export function foreseenRefusal(config: Config, flow: Flow): { topic: string; error: KferryError } | undefined {
  const tracer = new Tracer(config);
  const isOurs = ({ flow: { mirror, source, target }, outcome }: Step) =>
    mirror === flow.mirror &&
    source === flow.source &&
    target === flow.target &&
    (outcome === 'copied' || outcome === 'refused');
  const names = flow.mirror.topics.flatMap(({ source }) =>
    source
      .replace(/\.[*+]/g, 'x')
      .replaceAll('\\', '')
      .split('|'),
  );
  for (const topic of names.filter(isLegalTopicName)) {
    for (const cluster of config.clusters.values()) {
      const steps = tracer.trace(cluster, topic);
      const error = steps.find((step) => step.error)?.error;
      if (error && steps.some(isOurs)) return { topic, error };
    }
  }
  return undefined;
}

/** Follows topics through the mirrors of one config. */
export class Tracer {
  readonly #flowsFrom: Map<string, Flow[]>;
  readonly #rules: readonly StoredRule[];
  readonly #matcher = new RuleMatcher();

  constructor(config: Config) {
    this.#flowsFrom = Map.groupBy(flowsOf(config), (flow) => flow.source.name);
    this.#rules = rulesOf(config);
  }

  /** Every step that the records born in this topic of this cluster take, nearest first. */
  trace(cluster: ClusterConfig, topic: string, facts: TraceFacts = {}): Step[] {
    const steps: Step[] = [];
    const reached = new Map<string, Step>();
    const leave = ({ cluster: name, topic: here }: Stop, before?: Step) => {
      for (const flow of this.#flowsFrom.get(name) ?? []) {
        const earlier = before?.path ?? [{ cluster: name, topic }];
        const path = [...earlier, { cluster: flow.target.name, topic: targetTopicName(flow, here) }];
        const step = { flow, path, ...this.#judge({ flow, path }, before, reached.get(flow.target.name), facts) };
        steps.push(step);
        if (step.outcome === 'copied') reached.set(flow.target.name, step);
      }
    };
    leave({ cluster: cluster.name, topic });
    // A Map's iterator also visits what is added on the way.
    for (const step of reached.values()) leave(step.path.at(-1) as Stop, step);
    return steps;
  }

  #judge(
    { flow, path }: Pick<Step, 'flow' | 'path'>,
    before: Step | undefined,
    rival: Step | undefined,
    facts: TraceFacts,
  ): Omit<Step, 'flow' | 'path'> {
    const [source, target] = path.slice(-2) as [Stop, Stop];
    const selection = select(flow.mirror, source.topic);
    if (selection.kind !== 'selected') {
      return {
        outcome: selection.kind === 'unmatched' ? 'not-selected' : 'left-out',
        reason: describeSelection(selection),
      };
    }
    const { kind } = flow.mirror.shape;
    const visit = path.slice(0, -1).find(({ cluster }) => cluster === target.cluster);
    if (kind !== 'one-way' && visit?.topic === target.topic)
      return { outcome: 'dropped', reason: `they have been in ${target.cluster}.` };
    if (kind === 'between' && before && membersOf(before.flow.mirror.shape)?.includes(target.cluster)) {
      return { outcome: 'dropped', reason: `${before.flow.source.name} sends them straight to ${target.cluster}.` };
    }
    const regions = regionsOf(flow.target.region, facts.regions?.get(target.cluster));
    const names = [...(facts.earlierNames ?? []), ...path.map(({ topic }) => topic)];
    const rule = ruleAgainst(this.#matcher.binding([...this.#rules, ...(facts.rules ?? [])], names), regions);
    if (rule) return { outcome: 'left-out', reason: describeBar(rule, target.cluster, regions) };
    if (mayDiverge(flow, facts.compacted ?? false)) return { outcome: 'left-out', reason: SEVERAL_WRITERS };

    const way = { path, mirror: flow.mirror.name };
    const refused = (error: KferryError) => ({
      outcome: 'refused' as const,
      reason: error.message.replace('The', 'the'),
      error,
    });
    const isRenamed = (stop: Stop) => stop.cluster === target.cluster && stop.topic !== target.topic;
    if ([...path, ...(facts.copyOf ?? [])].some(isRenamed))
      return { outcome: 'left-out', reason: describeMultiplying(target.cluster) };
    if (visit) return refused(wouldLoop(way));
    if (rival) return refused(wouldDeliverTwice({ path: rival.path, mirror: rival.flow.mirror.name }, way));
    return { outcome: 'copied', reason: describeSelection(selection) };
  }
}
