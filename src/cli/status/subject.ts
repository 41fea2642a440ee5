import { existsSync } from 'node:fs';
import { type CommandUnknownOpts, InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { chooseFlows } from '../../config/choice.ts';
import type { Config } from '../../config/config.ts';
import { DEFAULT_CONFIG_FILE } from '../../config/load.ts';
import { usageError } from '../../model/errors.ts';
import { parseDurationMs } from '../../model/units.ts';
import type { FlowChoice } from '../../status/mirror-status.ts';
import { type ClusterFlags, namedCluster } from '../cluster-flags.ts';
import { configFromFlags, isFromAddresses, type MirrorFlags } from '../mirror-flags.ts';

export interface SubjectFlags extends ClusterFlags, MirrorFlags {
  maxLag?: number;
}

const FLOW_FLAGS = ['from', 'to', 'name', 'topics'] as const;

export function maxLagOption() {
  const parse = (text: string) => {
    const ms = parseDurationMs(text);
    if (ms > 0) return ms;
    throw new InvalidArgumentError('Give a time above zero, such as 30s.');
  };
  const help = 'the most lag that counts as healthy (default: 1m)';
  return new Option('--max-lag <duration>', help).argParser(parse).env('KFERRY_MAX_LAG');
}

/** The config and the flows that the flags are about, or undefined if they name one cluster. A config may have no flows. */
export async function mirrorsFromFlags(
  flags: SubjectFlags,
  command: CommandUnknownOpts,
): Promise<({ config: Config } & FlowChoice) | undefined> {
  const namesFlows = FLOW_FLAGS.some((flag) => flags[flag] !== undefined);
  if ((flags.bootstrapServer ?? flags.cluster) !== undefined) {
    if (FLOW_FLAGS.every((flag) => command.getOptionValueSource(flag) !== 'cli')) return undefined;
    throw usageError({
      code: 'UNCLEAR_SUBJECT',
      message: 'These flags name both a cluster and a mirror.',
      remedy: 'Give --bootstrap-server or --cluster for a cluster, or --from, --to and --name for mirrors.',
    });
  }
  const { bootstrapServer, cluster } = namedCluster(flags);
  if (!namesFlows && (bootstrapServer ?? cluster) !== undefined) return undefined;
  if (!namesFlows && flags.config === undefined && !existsSync(DEFAULT_CONFIG_FILE)) {
    throw usageError({
      code: 'NO_CONFIG',
      message: `There is no ${DEFAULT_CONFIG_FILE} here, and no cluster is given.`,
      remedy:
        'Give --from HOST:PORT --to HOST:PORT for mirrors, --bootstrap-server HOST:PORT for a cluster, or --config FILE.',
    });
  }
  const config = await configFromFlags(flags);
  return {
    config,
    flows: config.mirrors.length === 0 && !namesFlows ? [] : chooseFlows(config, flags),
    anyMirror: isFromAddresses(flags) && flags.name === undefined && flags.topics === undefined,
    maxLagMs: flags.maxLag,
  };
}
