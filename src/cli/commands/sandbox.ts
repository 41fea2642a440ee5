import { InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { whenAborted } from '../../model/abort.ts';
import { configText } from '../../sandbox/config-text.ts';
import { DEFAULT_VERSION, type Properties } from '../../sandbox/options.ts';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';
import type { Terminal } from '../terminal.ts';
import { wholeNumber } from '../whole-number.ts';

const LETTERS = 'abcdefghijklmnopqrstuvwxyz'.split('');

const parseCount = wholeNumber('Give a whole number.');

function parseClusters(text: string): string[] {
  if (!/^\d+$/.test(text)) return text.split(',').map((name) => name.trim());
  if (Number(text) >= 1 && Number(text) <= LETTERS.length) return LETTERS.slice(0, Number(text));
  throw new InvalidArgumentError(`Give a number from 1 to ${LETTERS.length}, or names such as eu,us.`);
}

function addSetting(text: string, settings: Properties = {}): Properties {
  const [, name, value = ''] = /^([^=\s]+)=(.*)$/s.exec(text) ?? [];
  if (name) return { ...settings, [name]: value };
  throw new InvalidArgumentError('Give NAME=VALUE, such as num.partitions=6.');
}

/** The config alone goes to stdout, so that it can be redirected into a file. */
function show({ clusters, folder }: Sandbox, terminal: Terminal, asJson: boolean): void {
  if (asJson) {
    const described = clusters.map(({ name, id, version, bootstrap, brokers }) => {
      const nodes = brokers.map(({ id, rack, address }) => ({ id, rack, address }));
      return { name, id, kafkaVersion: version, bootstrap, brokers: nodes };
    });
    terminal.json({ folder, clusters: described });
  } else {
    for (const { name, version, brokers } of clusters) {
      terminal.note(`Cluster ${name}, Kafka ${version}`, 'bold');
      for (const { id, rack, address } of brokers) {
        terminal.note(`  broker ${id}  ${address}${rack ? `  rack ${rack}` : ''}`);
      }
    }
    terminal.note('');
    terminal.print(`# kferry.yaml\n${configText(clusters)}`);
  }
  terminal.note(`Ready. Data and logs are in ${folder}. Ctrl-C stops the clusters and deletes it.`);
}

const sandbox: CommandDefinition = (command, { terminal, signal }) =>
  command
    .addOption(
      new Option('--clusters <count|names>', 'how many clusters, or their names with commas between')
        .argParser(parseClusters)
        .default(['a', 'b'], '2, named a and b'),
    )
    .option('--brokers <count>', 'brokers in each cluster', parseCount, 3)
    .option('--racks <count>', 'racks in each cluster, which the brokers take in turn', parseCount)
    .option('--log-dirs <count>', 'log directories on each broker', parseCount, 1)
    .option('--kafka-version <version>', `3.3.1 or later (default: that of KAFKA_HOME, or ${DEFAULT_VERSION})`)
    .option('--set <name=value>', 'a setting for every broker; may be repeated', addSetting)
    .option('--full-speed', 'start slower and run faster, for load tests')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'kferry sandbox > kferry.yaml',
        'kferry sandbox --clusters 1 --brokers 6 --racks 3',
        'kferry sandbox --clusters eu,us,apac --brokers 1 --kafka-version 3.9.1',
      ),
    )
    .action(async ({ clusters, brokers, racks, logDirs, set: properties, kafkaVersion, fullSpeed, output }) => {
      await using running = await startSandbox({
        clusters: clusters.map((name) => ({ name, brokers, racks, logDirs, properties })),
        version: kafkaVersion,
        fullSpeed,
        signal,
        onProgress: (message) => terminal.note(message),
      });
      show(running, terminal, output === 'json');
      const crash = await Promise.race([running.crashed, whenAborted(signal)]);
      if (crash) throw crash;
    });

export default sandbox;
