import { type CommandDefinition, examples } from '../command.ts';
import { parseIds } from '../planning/arguments.ts';
import { planAndRun, withChangeFlags } from '../planning/change-command.ts';

const drain: CommandDefinition = (command, cli) =>
  withChangeFlags(command.argument('<ids>', 'the brokers to empty, such as 4,5', (text) => parseIds(text)))
    .description('Move every replica off some brokers, alive or dead, and copy nothing else')
    .addHelpText(
      'after',
      examples(
        'kferry drain 3 --bootstrap-server localhost:9092',
        'kferry drain 4,5 --cluster eu --throttle 100MiB/s --yes',
        'kferry drain 3 --snapshot cluster.json --save plan.json',
      ),
    )
    .action((brokers, flags) => planAndRun(cli, flags, { kind: 'drain', brokers }));

export default drain;
