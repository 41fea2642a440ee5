import { existsSync } from 'node:fs';
import { type Command, Option, type OptionValues } from '@commander-js/extra-typings';
import type { Config } from '../config/config.ts';
import type { Flow } from '../config/flows.ts';
import { chooseFlows, configFor, isAddress, type MirrorChoice } from '../config/choice.ts';
import { DEFAULT_CONFIG_FILE, loadConfig } from '../config/load.ts';
import { parseRegion, parseStart } from '../config/values.ts';
import { usageError } from '../model/errors.ts';
import { configOption } from './cluster-flags.ts';
import { collect } from './command.ts';

export interface MirrorFlags extends MirrorChoice {
  config?: string;
}

/** Adds the flags that say which mirrors a command is about: those of a config file, or one given by addresses. */
export function withMirrorFlags<A extends unknown[], O extends OptionValues, G extends OptionValues>(
  command: Command<A, O, G>,
) {
  const variable = (flag: string) => `KFERRY_${flag.toUpperCase()}`;
  return command
    .addOption(configOption())
    .addOption(new Option('--from <cluster>', 'the source: HOST:PORT, or a name in the config').env(variable('from')))
    .addOption(new Option('--to <cluster>', 'the target: HOST:PORT, or a name in the config').env(variable('to')))
    .addOption(new Option('--topics <regex>', 'topics, by whole name').argParser(collect).env(variable('topics')))
    .addOption(new Option('--exclude <regex>', 'topics to leave out').argParser(collect).env(variable('exclude')))
    .addOption(
      new Option('--groups <regex>', 'consumer groups, by whole id').argParser(collect).env(variable('groups')),
    )
    .addOption(new Option('--from-config <file>', "the source's client.properties").env(variable('from_config')))
    .addOption(new Option('--to-config <file>', "the target's client.properties").env(variable('to_config')))
    .addOption(new Option('--name <mirror>', "the mirror's name").env(variable('name')));
}

export function startOption() {
  const description = 'where new routes begin: beginning, end, or a time such as 2026-03-01T09:00:00Z';
  return new Option('--start <where>', description).argParser(parseStart).env('KFERRY_START');
}

export function regionOption(description: string) {
  return new Option('--region <region>', description).argParser(parseRegion).env('KFERRY_REGION');
}

/** Two addresses need no file, and read one only if `--config` names it. */
export function isFromAddresses({ config, from, to }: MirrorFlags): boolean {
  return config === undefined && isAddress(from) && isAddress(to);
}

/** See `configFor` for what the flags change. */
export async function configFromFlags(flags: MirrorFlags): Promise<Config> {
  if (isFromAddresses(flags)) return configFor(flags);
  if (flags.config !== undefined || existsSync(DEFAULT_CONFIG_FILE))
    return configFor(flags, await loadConfig(flags.config));
  const name = [flags.from, flags.to].find((given) => given !== undefined && !isAddress(given));
  throw usageError({
    code: 'NO_CONFIG',
    message: `There is no ${DEFAULT_CONFIG_FILE} here, and ${name === undefined ? '--from and --to are not both given' : `"${name}" is not HOST:PORT`}.`,
    remedy: 'Give --from HOST:PORT --to HOST:PORT --topics REGEX, or --config FILE. "kferry init" writes a config.',
  });
}

/** The whole config, and those of its flows that `--name`, `--from` and `--to` pick: at least one. */
export async function flowsFromFlags(flags: MirrorFlags): Promise<{ config: Config; flows: Flow[] }> {
  const config = await configFromFlags(flags);
  return { config, flows: chooseFlows(config, flags) };
}

/** For commands that take topics as arguments too. Arguments stand alone, so that KFERRY_TOPICS cannot widen them. */
export function namedTopics(words: readonly string[], { topics = [] }: MirrorFlags): readonly string[] {
  return words.length > 0 ? words : topics;
}
