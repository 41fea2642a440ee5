import type { ClusterConfig } from '../../config/config.ts';
import { clusterAt, parsePatternList, parseTopicList } from '../../config/from-flags.ts';
import { DEFAULT_CONFIG_FILE } from '../../config/load.ts';
import { NAME, NAME_RULE } from '../../config/names.ts';
import { usageError } from '../../model/errors.ts';
import { configOption, connectOptions } from '../cluster-flags.ts';
import { type CommandDefinition, collect, examples } from '../command.ts';

interface Flags {
  from?: string;
  to?: string;
  fromConfig?: string;
  toConfig?: string;
  bootstrapServer?: string;
  commandConfig?: string[];
}

const wrong = (message: string, remedy: string) => usageError({ code: 'BAD_ARGUMENTS', message, remedy });

/** `NAME=VALUE`, or just the value. */
function split(text: string): { name?: string; value: string } {
  const [, name, value = text] = /^([^=/:]*)=(.*)$/s.exec(text) ?? [];
  return { name, value };
}

function clustersFrom(listed: string[], flags: Flags): ClusterConfig[] {
  const files = (flags.commandConfig ?? []).map(split);
  const given = [
    [flags.from, 'source', flags.fromConfig],
    [flags.to, 'target', flags.toConfig],
    [flags.bootstrapServer, 'main'],
    ...listed.map((text, index) => [text, listed.length === 1 ? 'main' : `cluster${index + 1}`]),
  ];
  const clusters = given.flatMap(([text, fallback = '', properties]) => {
    if (text === undefined) return [];
    const { name = fallback, value } = split(text);
    if (!NAME.test(name)) throw wrong(`"${name}" cannot name a cluster.`, `Use ${NAME_RULE}.`);
    const file = files.find((each) => each.name === name) ?? files.find((each) => each.name === undefined);
    return { ...clusterAt(value, properties ?? file?.value), name };
  });
  const names = clusters.map(({ name }) => name);
  if (names.length === 0) throw wrong('No cluster is given.', 'Give NAME=HOST:PORT for each, or --from and --to.');
  const twice = names.find((name, index) => names.indexOf(name) < index);
  if (twice) throw wrong(`Two clusters are named "${twice}".`, 'Write NAME=HOST:PORT, with a name for each.');
  const stray = files.find(({ name }) => name !== undefined && !names.includes(name));
  if (stray) throw wrong(`--command-config names "${stray.name}", which is no cluster.`, `Use ${names.join(' or ')}.`);
  return clusters;
}

const init: CommandDefinition = (command, cli) =>
  command
    .argument('[clusters...]', 'each as NAME=HOST:PORT')
    .option('--command-config <[name=]file>', 'a client.properties, for the named cluster or for all', collect)
    .option('--bootstrap-server <address>', 'a single cluster')
    .option('--from <[name=]address>', 'the source of a first mirror')
    .option('--to <[name=]address>', 'its target')
    .option('--from-config <file>', "the source's client.properties")
    .option('--to-config <file>', "the target's client.properties")
    .option('--topics <regex>', 'topics to mirror from the first cluster to the second', collect)
    .option('--groups <regex>', 'consumer groups to follow them', collect)
    .addOption(configOption())
    .option('--dry-run', 'print the config, and write nothing')
    .addHelpText(
      'after',
      examples(
        'kferry init eu=kafka.eu.example:9093 us=kafka.us.example:9093 --command-config eu=eu.properties',
        "kferry init --from kafka-a:9092 --to kafka-b:9092 --topics 'orders.*'",
      ),
    )
    .action(async (listed, flags) => {
      const clusters = clustersFrom(listed, flags);
      if (flags.topics && clusters.length < 2) throw wrong('--topics needs two clusters.', 'Give --from and --to.');
      const { draftConfig, writeFirstConfig } = await import('../../status/init/init.ts');
      const options = {
        path: flags.config ?? DEFAULT_CONFIG_FILE,
        topics: flags.topics && parseTopicList(flags.topics).map(({ source }) => source),
        groups: flags.groups && parsePatternList(flags.groups).map(({ source }) => source),
        ...connectOptions(cli),
      };
      if (flags.dryRun) return cli.terminal.print((await draftConfig(clusters, options)).trimEnd());
      await writeFirstConfig(clusters, options);
      const flag = flags.config === undefined ? '' : ` --config ${options.path}`;
      cli.terminal.print(`Wrote ${options.path}. Edit it, then run "kferry doctor${flag}".`);
    });

export default init;
