import type { ClusterConfig, Config } from '../../config/config.ts';
import { grantCommand } from '../../kafka/grants.ts';
import { plural } from '../../model/units.ts';
import { REGISTRY_TOPIC } from '../../routes/registry.ts';
import type { RegistryState } from '../../routes/registry-state.ts';
import { rulesOf } from '../../routes/residency.ts';
import { type Finding, findingsOf, some } from './finding.ts';

const { ok, warning, problem } = findingsOf('residency');

export function judgeResidency(
  { region }: ClusterConfig,
  config: Pick<Config, 'residency'>,
  stored: RegistryState,
  mayStore: boolean,
): Finding[] {
  const findings: Finding[] = [];
  const rules = rulesOf(config);
  const unstored = rules.filter((rule) => !stored.hasRule(rule)).map(({ pattern }) => `'${pattern}'`);
  const consequence = `so a process with another config would not see ${unstored.length === 1 ? 'it' : 'them'}.`;
  if (unstored.length > 0 && mayStore) {
    const message = `The residency ${some('rule', unstored)} ${unstored.length === 1 ? 'is' : 'are'} not stored here yet, ${consequence}`;
    findings.push(warning(message, 'Start a mirror with this config, or run "kferry residency store".'));
  } else if (unstored.length > 0) {
    const grant = grantCommand({ resource: 'topic', names: [REGISTRY_TOPIC], operations: ['Create', 'Write'] });
    const fix = `Run "kferry residency store" once as a user who may write ${REGISTRY_TOPIC}, or: ${grant}`;
    findings.push(problem(`The residency ${some('rule', unstored)} cannot be stored here, ${consequence}`, fix));
  } else if (rules.length > 0) {
    findings.push(ok(`The cluster stores the config's ${plural(rules.length, 'residency rule')}.`));
  }
  if (region !== undefined && stored.region !== undefined && region !== stored.region) {
    const message = `The config puts the cluster in ${region}, and it has stored ${stored.region}. A rule must allow both.`;
    findings.push(warning(message, 'Mend the config, or run "kferry residency relocate" if the cluster has moved.'));
  }
  return findings;
}
