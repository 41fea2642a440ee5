import { Option } from '@commander-js/extra-typings';
import { parsePercent } from '../../model/units.ts';
import { type CommandDefinition, examples } from '../command.ts';
import { planAndRun, withChangeFlags } from '../planning/change-command.ts';

const balance: CommandDefinition = (command, cli) =>
  withChangeFlags(
    command
      .option('--topics <regex>', 'even only these topics, among themselves')
      .addOption(
        new Option('--by <measure>', 'even bytes and counts at once (the default), or counts alone').choices([
          'bytes',
          'replicas',
        ] as const),
      )
      .option(
        '--tolerance <percent>',
        'how far from its fair share a broker may be, by bytes (default: 5%)',
        parsePercent,
      ),
  )
    .description('Even out bytes, replicas and leaders, and repair the spread over racks, copying the least')
    .addHelpText(
      'after',
      examples(
        'kferry balance --bootstrap-server localhost:9092',
        "kferry balance --bootstrap-server localhost:9092 --topics 'orders.*' --by replicas --yes",
        'kferry balance --snapshot cluster.json --add-brokers 4,5 --racks 4=a,5=b --save plan.json',
      ),
    )
    .action((flags) => {
      const { topics, by, tolerance } = flags;
      return planAndRun(cli, flags, { kind: 'balance', topics, by, tolerance });
    });

export default balance;
