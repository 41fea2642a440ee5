import { processOutside } from '../routes/refusals.ts';
import { describeBar, namesOf, RuleMatcher, regionsOf, ruleAgainst, rulesOf } from '../routes/residency.ts';
import type { Choice } from './choice.ts';
import type { Site } from './map/site.ts';

/** Residency, for a command that takes records or group offsets from one cluster to another. */
export function residencyBetween(choice: Choice, source: Site, target: Site) {
  const rules = [...rulesOf(choice.config), ...source.state.rules(), ...target.state.rules()];
  const matcher = new RuleMatcher();
  const binding = (from: string, to: string) =>
    matcher.binding(rules, [...namesOf(from, source.state.topic(from)), to]);
  const regions = regionsOf(choice.config.clusters.get(target.cluster.name)?.region, target.state.region);
  return {
    binding,
    /** Why the topic may not enter the target, as a phrase. */
    bar(from: string, to: string): string | undefined {
      const rule = ruleAgainst(binding(from, to), regions);
      return rule && describeBar(rule, target.cluster.name, regions);
    },
    /** Refuses if its records may not pass through this process. */
    checkProcess(from: string, to: string): void {
      const rule = ruleAgainst(binding(from, to), regionsOf(choice.region));
      if (rule) throw processOutside(from, rule, choice.region);
    },
  };
}
