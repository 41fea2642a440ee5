import { connect } from '../../config/connect.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { type ClusterFlags, clusterFromFlags, connectOptions } from '../cluster-flags.ts';
import type { Cli } from '../command.ts';

/** The cluster that the flags name. The caller closes it. */
export async function connectTo(cli: Cli, flags: ClusterFlags): Promise<Cluster> {
  return connect(await clusterFromFlags(flags), connectOptions(cli));
}
