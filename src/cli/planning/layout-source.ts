/** Where a command gets its layout: a live cluster, or files. The Kafka client is loaded only for a cluster. */
import { type Command, Option, type OptionValues } from '@commander-js/extra-typings';
import { LARGEST_LAYOUT_FILE } from '../../balance/json-file.ts';
import { withLogDirsDump } from '../../balance/log-dirs-dump.ts';
import { type Snapshot, withRacks } from '../../balance/snapshot.ts';
import { parseSnapshot } from '../../balance/snapshot-file.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { usageError } from '../../model/errors.ts';
import { readUserText } from '../../model/files.ts';
import { firstFew } from '../../model/units.ts';
import { type ClusterFlags, clusterFromFlags, connectOptions, withClusterFlags } from '../cluster-flags.ts';
import type { Cli } from '../command.ts';
import { parseIds, parseRacks } from './arguments.ts';

export interface LayoutFlags extends ClusterFlags {
  snapshot?: string;
  logDirs?: string;
  addBrokers?: number[];
  racks?: { id: number; rack: string }[];
}

export function withLayoutFlags<A extends unknown[], O extends OptionValues, G extends OptionValues>(
  command: Command<A, O, G>,
) {
  const snapshot = 'read the layout from a snapshot, reassignment JSON or kafka-topics --describe text';
  return withClusterFlags(command)
    .addOption(new Option('--snapshot <file>', snapshot).conflicts(['bootstrapServer', 'cluster']))
    .option('--log-dirs <file>', 'with --snapshot: take sizes from the output of kafka-log-dirs --describe')
    .option('--add-brokers <ids>', 'with --snapshot: live brokers that it lacks, such as 4,5', parseIds)
    .option('--racks <id=rack,...>', "racks of brokers or controllers, in place of the cluster's own", parseRacks);
}

/** `cluster` is absent when the layout came from a file. */
export async function usingLayout(
  cli: Cli,
  flags: LayoutFlags,
  use: (snapshot: Snapshot, cluster?: Cluster) => Promise<void> | void,
): Promise<void> {
  if (flags.snapshot !== undefined) return use(placed(await readFiles(flags.snapshot, flags), flags));
  if (flags.logDirs !== undefined || flags.addBrokers) {
    throw usageError({
      code: 'NEEDS_SNAPSHOT',
      message: '--log-dirs and --add-brokers go with --snapshot.',
      remedy: 'Leave them out: a live cluster tells its own sizes and brokers.',
    });
  }
  const config = await clusterFromFlags(flags);
  const [{ connect }, { readSnapshot }] = await Promise.all([
    import('../../config/connect.ts'),
    import('../../moves/read-snapshot.ts'),
  ]);
  using cluster = await connect(config, connectOptions(cli));
  await use(placed(await readSnapshot(cluster, cli.signal), flags), cluster);
}

async function readFiles(path: string, { logDirs, addBrokers = [] }: LayoutFlags): Promise<Snapshot> {
  let snapshot = parseSnapshot(await readUserText(path, 'the snapshot', LARGEST_LAYOUT_FILE), path);
  if (logDirs !== undefined) {
    snapshot = withLogDirsDump(
      snapshot,
      await readUserText(logDirs, 'the log dirs dump', LARGEST_LAYOUT_FILE),
      logDirs,
    );
  }
  const brokers = new Map(snapshot.brokers.map((broker) => [broker.id, broker]));
  for (const id of addBrokers) brokers.set(id, { ...brokers.get(id), id, state: 'live' });
  return { ...snapshot, brokers: [...brokers.values()].sort((a, b) => a.id - b.id) };
}

function placed(snapshot: Snapshot, { racks = [], snapshot: file }: LayoutFlags): Snapshot {
  const known = [...snapshot.brokers, ...(snapshot.controllers ?? [])].map(({ id }) => id);
  const unknown = racks.map(({ id }) => id).filter((id) => !known.includes(id));
  if (unknown.length === 0) return withRacks(snapshot, racks);
  throw usageError({
    code: 'UNKNOWN_BROKER',
    message: `--racks names ${firstFew(unknown)}, and the brokers and controllers are ${firstFew([...new Set(known)], 20)}.`,
    remedy:
      file === undefined ? 'Check the ids.' : `For new, empty brokers, also give --add-brokers ${unknown.join()}.`,
  });
}
