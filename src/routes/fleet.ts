import type { ClusterConfig, Config } from '../config/config.ts';
import { type ConnectOptions, connect } from '../config/connect.ts';
import { type KferryError, keepKferryError } from '../model/errors.ts';
import { Registry } from './registry.ts';

export type Visited<T> = { cluster: ClusterConfig } & ({ result: T } | { error: KferryError });

/** Does the same in each cluster of a config, at once. One that fails does not stop the others. */
export function visitClusters<T>(
  { clusters }: Pick<Config, 'clusters'>,
  options: ConnectOptions,
  work: (registry: Registry, cluster: ClusterConfig) => Promise<T>,
): Promise<Visited<T>[]> {
  const visit = async (cluster: ClusterConfig) => {
    using connected = await connect(cluster, options);
    return { result: await work(new Registry(connected), cluster) };
  };
  return Promise.all(
    clusters.values().map(async (cluster) => ({ cluster, ...(await visit(cluster).catch(keepKferryError)) })),
  );
}
