import { withClusterFlags } from '../cluster-flags.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';
import { connectTo } from '../moves/connected.ts';
import { showStatus } from '../moves/status-view.ts';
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
      await showStatus(cli, cluster, flags);
    });

export default status;
