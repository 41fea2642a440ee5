import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, Option, type OptionValues } from '@commander-js/extra-typings';
import type { ClusterConfig } from '../config/config.ts';
import { clusterAt } from '../config/from-flags.ts';
import { DEFAULT_CONFIG_FILE, loadConfig } from '../config/load.ts';
import { named } from '../config/names.ts';
import { usageError } from '../model/errors.ts';
import type { Cli } from './command.ts';

export interface ClusterFlags {
  bootstrapServer?: string;
  commandConfig?: string;
  cluster?: string;
  config?: string;
}

/** What a command passes to `connect`, so that unused client properties are reported. */
export function connectOptions({ signal, terminal }: Cli) {
  return { signal, log: { warn: (message: string) => terminal.note(message, 'yellow') } };
}

export function configOption() {
  return new Option('--config <file>', `the config file (default: ${DEFAULT_CONFIG_FILE})`).env('KFERRY_CONFIG');
}

/** Adds the flags that name one cluster. `--config` is left to `withMirrorFlags` by a command that takes both sets. */
export function withAddressFlags<A extends unknown[], O extends OptionValues, G extends OptionValues>(
  command: Command<A, O, G>,
) {
  return command
    .option('--bootstrap-server <address>', 'HOST:PORT of a broker (env: KFERRY_BOOTSTRAP_SERVER)')
    .addOption(
      new Option('--command-config <file>', 'a Java client.properties, for TLS and SASL').env('KFERRY_COMMAND_CONFIG'),
    )
    .option('--cluster <name>', 'a cluster of the config file (env: KFERRY_CLUSTER)');
}

export function withClusterFlags<A extends unknown[], O extends OptionValues, G extends OptionValues>(
  command: Command<A, O, G>,
) {
  return withAddressFlags(command).addOption(configOption());
}

/** Either flag beats both variables, so they are read here and not by the flag parser. */
export function namedCluster(flags: ClusterFlags): Pick<ClusterFlags, 'bootstrapServer' | 'cluster'> {
  if (flags.bootstrapServer !== undefined || flags.cluster !== undefined) return flags;
  const { KFERRY_BOOTSTRAP_SERVER, KFERRY_CLUSTER } = process.env;
  return { bootstrapServer: KFERRY_BOOTSTRAP_SERVER || undefined, cluster: KFERRY_CLUSTER || undefined };
}

/** A config file with a single cluster needs no `--cluster`. */
export async function clusterFromFlags(flags: ClusterFlags): Promise<ClusterConfig> {
  const { bootstrapServer, cluster: name } = namedCluster(flags);
  const unclear = (message: string, remedy: string) => usageError({ code: 'NO_CLUSTER', message, remedy });
  if (bootstrapServer !== undefined && name !== undefined) {
    throw unclear('Both --bootstrap-server and --cluster name a cluster.', 'Give only one of them.');
  }
  if (bootstrapServer !== undefined) return clusterAt(bootstrapServer, flags.commandConfig);
  if (name === undefined && flags.config === undefined && !existsSync(DEFAULT_CONFIG_FILE)) {
    throw unclear('No cluster is given.', 'Give --bootstrap-server HOST:PORT, or --cluster NAME with a config file.');
  }
  const { clusters } = await loadConfig(flags.config);
  const names = [...clusters.keys()];
  const chosen = name ?? (names.length === 1 ? names[0] : undefined);
  if (chosen === undefined) throw unclear('No cluster is given.', `Give --cluster with one of: ${names.join(', ')}.`);
  const cluster = named('cluster', chosen, clusters);
  return flags.commandConfig ? { ...cluster, properties: resolve(flags.commandConfig) } : cluster;
}
