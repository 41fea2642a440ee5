import { existsSync } from 'node:fs';
import { type Command, Option, type OptionValues } from '@commander-js/extra-typings';
import { findCluster, isAddress } from '../../config/choice.ts';
import type { ClusterConfig, Config } from '../../config/config.ts';
import { clusterAt, parsePatternList, parseTopicList } from '../../config/from-flags.ts';
import { DEFAULT_CONFIG_FILE } from '../../config/load.ts';
import type { Choice } from '../../failover/choice.ts';
import { usageError } from '../../model/errors.ts';
import { silentLog } from '../../model/log.ts';
import { type Cli, collect, outputOption } from '../command.ts';
import { configFromFlags, type MirrorFlags, regionOption, withMirrorFlags } from '../mirror-flags.ts';

export interface ChoiceFlags extends MirrorFlags {
  excludeGroups?: string[];
  region?: string;
  output: 'table' | 'json';
}

export interface MoveFlags extends ChoiceFlags {
  yes?: boolean;
  dryRun?: boolean;
}

export function withChoiceFlags<A extends unknown[], O extends OptionValues, G extends OptionValues>(
  command: Command<A, O, G>,
) {
  return withMirrorFlags(command)
    .addOption(new Option('--exclude-groups <regex>', 'consumer groups to leave out').argParser(collect))
    .addOption(regionOption('where this process runs, for topics under a residency rule'))
    .addOption(outputOption());
}

export function withMoveFlags<A extends unknown[], O extends OptionValues, G extends OptionValues>(
  command: Command<A, O, G>,
) {
  return withChoiceFlags(command)
    .option('-y, --yes', 'go ahead without asking')
    .option('--dry-run', 'show the plan and stop');
}

/** Here `--topics` and `--groups` narrow what the mirrors do, so they must not replace the mirrors of the file. */
export function configOf(flags: MirrorFlags): Promise<Config> {
  return configFromFlags({ ...flags, topics: undefined, exclude: undefined, groups: undefined });
}

export function choiceOf(cli: Cli, flags: ChoiceFlags, ends: Pick<Choice, 'config' | 'from' | 'to'>): Choice {
  const { topics, exclude, groups, excludeGroups } = flags;
  return {
    ...ends,
    mirror: flags.name,
    topics: topics && parseTopicList(topics),
    exclude: exclude && parseTopicList(exclude),
    groups: groups && parsePatternList(groups),
    excludeGroups: excludeGroups && parsePatternList(excludeGroups),
    region: flags.region,
    signal: cli.signal,
    log: { ...silentLog, warn: (message) => cli.terminal.note(message, 'yellow') },
  };
}

/** With `mayBeGone` and no config, `--from` can be the name under which the target knows its source. */
export async function choiceFromFlags(cli: Cli, flags: ChoiceFlags, { mayBeGone = false } = {}): Promise<Choice> {
  const { from, to } = flags;
  if (from === undefined || to === undefined) {
    throw usageError({
      code: 'MISSING_FLAG',
      message: 'Both --from and --to are needed.',
      remedy: 'Give each as HOST:PORT, or as a name in the config.',
    });
  }
  if (
    mayBeGone &&
    !isAddress(from) &&
    isAddress(to) &&
    flags.config === undefined &&
    !existsSync(DEFAULT_CONFIG_FILE)
  ) {
    const gone: ClusterConfig = { name: from, bootstrap: '', requireTls: false };
    const target = clusterAt(to, flags.toConfig);
    const config = { clusters: new Map([[target.name, target]]), residency: [], mirrors: [] };
    return choiceOf(cli, flags, { config, from: gone, to: target });
  }
  const config = await configOf(flags);
  return choiceOf(cli, flags, {
    config,
    from: findCluster(from, config.clusters),
    to: findCluster(to, config.clusters),
  });
}
