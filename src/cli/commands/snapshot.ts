import { formatSnapshot } from '../../balance/snapshot-file.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';
import { usingLayout, withLayoutFlags } from '../planning/layout-source.ts';

const snapshot: CommandDefinition = (command, cli) =>
  withLayoutFlags(command)
    .addOption(outputOption().hideHelp())
    .description('Print the layout as JSON, which every planning command reads with --snapshot')
    .addHelpText(
      'after',
      examples(
        'kferry snapshot --bootstrap-server localhost:9092 > cluster.json',
        'kferry snapshot --snapshot topics.txt --log-dirs log-dirs.txt --racks 1=a,2=b,3=c > cluster.json',
      ),
    )
    .action((flags) => usingLayout(cli, flags, (snapshot) => cli.terminal.print(formatSnapshot(snapshot))));

export default snapshot;
