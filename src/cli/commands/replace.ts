import { type CommandDefinition, examples } from '../command.ts';
import { parseWholeNumber } from '../planning/arguments.ts';
import { planAndRun, withChangeFlags } from '../planning/change-command.ts';

const replace: CommandDefinition = (command, cli) =>
  withChangeFlags(
    command
      .argument('<old>', 'the broker to empty, alive or dead', parseWholeNumber)
      .argument('<new>', 'the broker that takes its place', parseWholeNumber),
  )
    .description('Give every replica of one broker, alive or dead, to another, in the same place in each list')
    .addHelpText(
      'after',
      examples(
        'kferry replace 3 7 --bootstrap-server localhost:9092',
        'kferry replace 3 7 --cluster eu --racks 3=b --dry-run',
      ),
    )
    .action((from, to, flags) => planAndRun(cli, flags, { kind: 'replace', from, to }));

export default replace;
