import { brokersNamed } from '../../balance/wording.ts';
import { noRun, resumeRun } from '../../moves/run.ts';
import { clusterStatus } from '../../moves/status.ts';
import { currentRun, restoreOwed } from '../../moves/steer.ts';
import { withClusterFlags } from '../cluster-flags.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';
import { connectTo, insistOnYes } from '../moves/connected.ts';
import { showClusterStatus } from '../moves/status-view.ts';
import { withRunFlags } from '../run-flags.ts';
import { showOutcome, withProgress } from '../run-plan.ts';

const resume: CommandDefinition = (command, cli) =>
  withRunFlags(withClusterFlags(command))
    .option('-y, --yes', 'go on without asking')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'kferry resume --bootstrap-server localhost:9092',
        'kferry resume --cluster eu --throttle 20MiB/s --yes',
      ),
    )
    .action(async (flags) => {
      const { terminal, signal } = cli;
      const state = { stateFile: flags.stateFile, signal };
      using cluster = await connectTo(cli, flags);
      const { run, unavailable } = await currentRun(cluster, state);
      if (unavailable) throw unavailable;
      if (!run) {
        const restored = await restoreOwed(cluster, state);
        if (restored.length === 0) throw noRun('resume');
        if (flags.output === 'json') return terminal.json({ restored });
        return terminal.print(`The last run has ended. The settings of ${brokersNamed(restored)} are now restored.`);
      }
      if (!flags.yes) {
        if (flags.output !== 'json') await showClusterStatus(terminal, await clusterStatus(cluster, state));
        await insistOnYes(cli, 'Go on with this run?');
      }
      const result = await withProgress(cli, flags, (options) => resumeRun(cluster, options));
      if (flags.output === 'json') terminal.json(result);
      showOutcome(cli, result, flags);
    });

export default resume;
