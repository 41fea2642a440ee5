import { parseBootstrap } from '../kafka/address.ts';
import type { Runtime } from '../kafka/channel.ts';
import { Cluster } from '../kafka/cluster.ts';
import { dialer } from '../kafka/dial.ts';
import { systemClock } from '../model/clock.ts';
import { refusal } from '../model/errors.ts';
import type { Log } from '../model/log.ts';

export interface ClusterAccess {
  name: string;
  bootstrap: string;
  /** The path of a Java client's properties file. */
  properties?: string;
  id?: string;
  requireTls?: boolean;
}

export interface ConnectOptions {
  signal?: AbortSignal;
  log?: Log;
  /** The simulator's clock, randomness and network, in place of the real ones. */
  runtime?: Runtime;
}

/** Connects to a configured cluster and checks that it is the one meant. The caller closes it: `using cluster = …`. */
export async function connect(access: ClusterAccess, { signal, runtime }: ConnectOptions = {}): Promise<Cluster> {
  const world = runtime ?? { clock: systemClock, random: Math.random, dial: dialer() };
  const cluster = await Cluster.open(access.name, parseBootstrap(access.bootstrap), world, signal);
  if (access.id === undefined || access.id === cluster.id) return cluster;
  cluster.close();
  throw refusal({
    code: 'WRONG_CLUSTER',
    message: `Cluster ${access.name} should have the id ${access.id}, but ${access.bootstrap} is cluster ${cluster.id}.`,
    remedy: 'Mend the address, or the id if the cluster was rebuilt on purpose.',
  });
}
