import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, relative, resolve } from 'node:path';
import type { ClusterConfig } from '../../config/config.ts';
import { type ConnectOptions, connect, securityOf } from '../../config/connect.ts';
import { sameCluster } from '../../config/flows.ts';
import { parseConfig } from '../../config/parse.ts';
import { isEncrypted } from '../../kafka/security/settings.ts';
import { KferryError, messageOf, present, refusal } from '../../model/errors.ts';
import { type ClusterSketch, firstConfigText } from './first-config.ts';

export interface InitOptions extends Omit<ConnectOptions, 'runtime'> {
  /** Where the config is to be saved. Its paths are relative to this. */
  path: string;
  /** With these, the config has a mirror from the first cluster to the second. Without, only an example of one. */
  topics?: readonly string[];
  groups?: readonly string[];
}

/** A commented config for live clusters. */
export async function draftConfig(clusters: readonly ClusterConfig[], options: InitOptions): Promise<string> {
  const looks = await Promise.allSettled(clusters.map((cluster) => sketch(cluster, options)));
  const sketches = looks.map((look) => {
    if (look.status === 'rejected') throw look.reason;
    return look.value;
  });
  for (const [index, { id }] of sketches.entries()) {
    const first = sketches.findIndex((other) => other.id === id);
    if (first < index) throw sameCluster(present(clusters[first]), present(clusters[index]));
  }
  const text = firstConfigText(sketches, options);
  parseConfig(text, options.path, {});
  return text;
}

/** Never overwrites, even a file that appears meanwhile. */
export async function writeFirstConfig(clusters: readonly ClusterConfig[], options: InitOptions): Promise<void> {
  const { path } = options;
  const taken = refusal({
    code: 'CONFIG_EXISTS',
    message: `${path} exists already.`,
    remedy: 'Move it away, name another file with --config, or add --dry-run to print the new one.',
  });
  if (existsSync(path)) throw taken;
  await writeFile(path, await draftConfig(clusters, options), { flag: 'wx' }).catch((cause: NodeJS.ErrnoException) => {
    if (cause.code === 'EEXIST') throw taken;
    const [message, remedy] = [`Cannot write ${path}: ${messageOf(cause)}.`, 'Check the folder and its permissions.'];
    throw new KferryError({ code: 'FILE_UNWRITABLE', message, remedy, cause });
  });
}

async function sketch(config: ClusterConfig, { path, signal, log }: InitOptions): Promise<ClusterSketch> {
  using cluster = await connect(config, { signal, log });
  const [{ topics, brokers }, { security }] = await Promise.all([cluster.metadata('all', signal), securityOf(config)]);
  const nearby = config.properties && relative(dirname(resolve(path)), config.properties);

  return {
    name: config.name,
    bootstrap: config.bootstrap,
    id: cluster.id,
    properties: nearby?.startsWith('../..') || isAbsolute(nearby ?? '') ? config.properties : nearby,
    encrypted: isEncrypted(security),
    brokers: brokers.length,
    racks: [...new Set(brokers.flatMap(({ rack }) => rack ?? []))].sort(),
    topics: [...topics.keys()].filter((name) => !name.startsWith('_')).sort(),
  };
}
