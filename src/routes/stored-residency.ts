import type { Config } from '../config/config.ts';
import type { ConnectOptions } from '../config/connect.ts';
import { refusal } from '../model/errors.ts';
import { type Visited, visitClusters } from './fleet.ts';
import type { RegistryState } from './registry-state.ts';
import { rulesOf, storeRules } from './residency.ts';
import type { StoredRule } from './route.ts';

type Clusters = Pick<Config, 'clusters' | 'residency'>;

export interface StoredResidency {
  region: string | undefined;
  rules: StoredRule[];
  /** The config's rules that the cluster lacks. */
  unstored: StoredRule[];
}

function summary(config: Clusters, state: RegistryState): StoredResidency {
  return {
    region: state.region,
    rules: state.rules(),
    unstored: rulesOf(config).filter((rule) => !state.hasRule(rule)),
  };
}

export function listResidency(config: Clusters, options: ConnectOptions = {}): Promise<Visited<StoredResidency>[]> {
  return visitClusters(config, options, async (registry) => summary(config, await registry.read(options.signal)));
}

function changeEach(
  config: Clusters,
  options: ConnectOptions,
  change: (state: RegistryState, region?: string) => void,
) {
  return visitClusters(config, options, async (registry, cluster) => {
    await registry.update((state) => change(state, cluster.region), options.signal);
    return summary(config, registry.state);
  });
}

/** Stores the config's rules and regions in each of its clusters, as a mirror does at its two ends. */
export function storeResidency(config: Clusters, options: ConnectOptions = {}): Promise<Visited<StoredResidency>[]> {
  return changeEach(config, options, (state, region) => storeRules(state, rulesOf(config), region));
}

/** The stored rules with this pattern that the config does not have. Those that it has would only be stored again. */
export function rulesToLoosen(config: Clusters, stored: readonly StoredRule[], pattern: string): StoredRule[] {
  const kept = rulesOf(config).map((rule) => JSON.stringify([rule.pattern, rule.stayIn.toSorted()]));
  return stored.filter((rule) => rule.pattern === pattern && !kept.includes(JSON.stringify([pattern, rule.stayIn])));
}

/** Makes the stored rules for one pattern those of the config: wider ones, or none. */
export async function loosenResidency(
  config: Clusters,
  pattern: string,
  options: ConnectOptions = {},
): Promise<Visited<StoredResidency>[]> {
  const loosen = (state: RegistryState, region?: string) => {
    const old = rulesToLoosen(config, state.rules(), pattern);
    if (old.length > 0) storeRules(state, rulesOf(config), region);
    for (const rule of old) state.removeRule(rule);
  };
  // A running mirror may hand the rule on from a cluster that still had it to one that had just lost it.
  await changeEach(config, options, loosen);
  return changeEach(config, options, loosen);
}

export function nothingToLoosen(pattern: string, stored: readonly StoredRule[]) {
  const patterns = [...new Set(stored.map((rule) => `'${rule.pattern}'`))];
  const inConfig = stored.some((rule) => rule.pattern === pattern);
  return refusal({
    code: 'NOTHING_TO_LOOSEN',
    message: inConfig ? `The config still has the rule '${pattern}'.` : `No cluster stores a rule '${pattern}'.`,
    remedy: inConfig
      ? 'Widen or remove it there first, and restart the mirrors, or they would store it again.'
      : `Give a pattern exactly as it is stored: ${patterns.join(', ') || 'there are none'}.`,
  });
}

/** Replaces the region that each cluster has stored with the config's. */
export function relocateClusters(config: Clusters, options: ConnectOptions = {}): Promise<Visited<StoredResidency>[]> {
  return changeEach(config, options, (state, region) => {
    if (state.region !== region) state.setRegion(region);
  });
}
