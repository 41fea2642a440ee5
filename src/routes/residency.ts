import type { Config } from '../config/config.ts';
import { type Pattern, parsePattern } from '../model/patterns.ts';
import type { RegistryState } from './registry-state.ts';
import type { StoredRule, TopicEntry } from './route.ts';

export function rulesOf({ residency }: Pick<Config, 'residency'>): StoredRule[] {
  return residency.flatMap(({ topics, stayIn }) => topics.map(({ source }) => ({ pattern: source, stayIn })));
}

/** Stores a config's rules, and the cluster's region unless it has one. It never loosens anything. */
export function storeRules(state: RegistryState, rules: readonly StoredRule[], region: string | undefined): void {
  if (region !== undefined && state.region === undefined) state.setRegion(region);
  for (const rule of rules) state.addRule(rule);
}

/** Finds the rules that bind a topic. It keeps its answers, since a mirror asks the same again and again. */
export class RuleMatcher {
  readonly #patterns = new Map<string, { pattern: Pattern; answers: Map<string, boolean> }>();

  /** A rule binds a topic if it matches any name that its records have had. */
  binding(rules: readonly StoredRule[], names: readonly string[]): StoredRule[] {
    return rules.filter((rule) => names.some((name) => this.#matches(rule.pattern, name)));
  }

  #matches(source: string, name: string): boolean {
    const known = this.#patterns.getOrInsertComputed(source, () => ({
      pattern: parsePattern(source),
      answers: new Map(),
    }));
    return known.answers.getOrInsertComputed(name, () => known.pattern.matches(name));
  }
}

/** A topic's name, and those that its records had on their way there. */
export function namesOf(topic: string, entry: TopicEntry | undefined): string[] {
  const earlier = entry?.routes.flatMap(({ carries }) =>
    carries.flatMap(({ path }) => path.map((place) => place.topic)),
  );
  return [...new Set([topic, ...(earlier ?? [])])];
}

/** Where a cluster's config and its registry disagree it is in both regions, so that neither can let a topic out. */
export function regionsOf(...claims: (string | undefined)[]): string[] {
  return [...new Set(claims.filter((region) => region !== undefined))];
}

/** The first rule that forbids a place. A place with no region is outside every region. */
export function ruleAgainst(rules: readonly StoredRule[], regions: readonly string[]): StoredRule | undefined {
  return rules.find(({ stayIn }) => regions.length === 0 || regions.some((region) => !stayIn.includes(region)));
}

export function describeRule({ pattern, stayIn }: StoredRule): string {
  return `the residency rule '${pattern}' keeps it in ${stayIn.join(' or ')}`;
}

export function describeBar(rule: StoredRule, cluster: string, regions: readonly string[]): string {
  const where = regions.length === 0 ? 'has no region' : `is in ${regions.join(' by the config and in ')}`;
  return `${describeRule(rule)}, and ${cluster} ${where}${regions.length > 1 ? ' by its registry' : ''}.`;
}
