import { type CommandDefinition, examples } from '../command.ts';
import { parseWholeNumber } from '../planning/arguments.ts';
import { planAndRun, withChangeFlags } from '../planning/change-command.ts';

const partitions: CommandDefinition = (command, cli) =>
  withChangeFlags(
    command
      .argument('<topics>', 'a regular expression over whole topic names')
      .argument('<count>', 'the new total for each topic', parseWholeNumber),
  )
    .description('Add partitions to topics, placed evenly. Keys will change partition')
    .addHelpText(
      'after',
      examples(
        'kferry partitions orders 12 --bootstrap-server localhost:9092',
        "kferry partitions 'logs\\..*' 24 --cluster eu --dry-run",
      ),
    )
    .action((topics, count, flags) => planAndRun(cli, flags, { kind: 'partitions', topics, count }));

export default partitions;
