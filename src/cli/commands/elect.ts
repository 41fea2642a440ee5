import { type CommandDefinition, examples } from '../command.ts';
import { parseWholeNumber } from '../planning/arguments.ts';
import { planAndRun, withChangeFlags } from '../planning/change-command.ts';

const elect: CommandDefinition = (command, cli) =>
  withChangeFlags(
    command
      .option('--topics <regex>', 'only these topics')
      .option('--partition <number>', 'only this partition of each', parseWholeNumber),
  )
    .description('Make preferred replicas lead. Copies nothing')
    .addHelpText(
      'after',
      examples(
        'kferry elect --bootstrap-server localhost:9092',
        'kferry elect --bootstrap-server localhost:9092 --topics orders --partition 0',
        'kferry elect --cluster eu --leaders-in site-b',
      ),
    )
    .action((flags) => planAndRun(cli, flags, { kind: 'elect', topics: flags.topics, partition: flags.partition }));

export default elect;
