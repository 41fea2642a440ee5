import { stringify } from 'yaml';
import type { SandboxCluster } from './cluster.ts';

/** A kferry.yaml for these clusters. With two or more, it mirrors everything from the first to the second. */
export function configText(clusters: Pick<SandboxCluster, 'name' | 'bootstrap' | 'id'>[]): string {
  const [from, to] = clusters.map(({ name }) => name);
  return stringify({
    clusters: new Map(clusters.map(({ name, bootstrap, id }) => [name, { bootstrap, id }])),
    mirrors: to && { sandbox: { from, to, topics: ['.*'], groups: ['.*'] } },
  });
}
