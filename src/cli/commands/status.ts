import { clusterStatus } from '../../moves/status.ts';
import { withClusterFlags } from '../cluster-flags.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';
import { connectTo } from '../moves/connected.ts';
import { showClusterStatus } from '../moves/status-view.ts';
import { stateFileOption } from '../run-flags.ts';

const status: CommandDefinition = (command, cli) =>
  withClusterFlags(command)
    .addOption(stateFileOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('kferry status --bootstrap-server localhost:9092', 'kferry status --cluster eu -o json'),
    )
    .action(async (flags) => {
      using cluster = await connectTo(cli, flags);
      const found = await clusterStatus(cluster, { stateFile: flags.stateFile, signal: cli.signal });
      if (flags.output === 'json') cli.terminal.json(found);
      else await showClusterStatus(cli.terminal, found);
    });

export default status;
