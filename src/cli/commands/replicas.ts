import { type CommandDefinition, examples } from '../command.ts';
import { parseWholeNumber } from '../planning/arguments.ts';
import { planAndRun, withChangeFlags } from '../planning/change-command.ts';

const replicas: CommandDefinition = (command, cli) =>
  withChangeFlags(
    command
      .argument('<topics>', 'a regular expression over whole topic names')
      .argument('<count>', 'the replication factor', parseWholeNumber),
  )
    .description('Set the replication factor of topics')
    .addHelpText(
      'after',
      examples(
        'kferry replicas orders 3 --bootstrap-server localhost:9092',
        'kferry replicas __consumer_offsets 3 --cluster eu --yes',
        "kferry replicas 'logs\\..*' 2 --cluster eu --dry-run",
      ),
    )
    .action((topics, count, flags) => planAndRun(cli, flags, { kind: 'replicas', topics, count }));

export default replicas;
