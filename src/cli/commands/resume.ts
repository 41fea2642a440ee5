import { brokersNamed } from '../../balance/wording.ts';
import { resumeRun } from '../../moves/run.ts';
import { currentRun, restoreOwed } from '../../moves/steer.ts';
import { withClusterFlags } from '../cluster-flags.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';
import { requireConsent } from '../consent.ts';
import { connectTo } from '../moves/connected.ts';
import { showStatus } from '../moves/status-view.ts';
import { withRunFlags } from '../run-flags.ts';
import { showOutcome, withProgress } from '../run-plan.ts';

const resume: CommandDefinition = (command, cli) =>
  withRunFlags(withClusterFlags(command))
    .option('-y, --yes', 'go on without asking')
    .option('--dry-run', 'show the run and stop')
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
      if (flags.dryRun) return await showStatus(cli, cluster, flags);
      if (run) {
        if (!flags.yes && flags.output !== 'json') await showStatus(cli, cluster, flags);
        await requireConsent(cli, flags.yes, 'Go on with this run?');
      } else {
        const restored = await restoreOwed(cluster, state);
        terminal.note('No run is paused or interrupted.');
        if (restored.length > 0) {
          const text = `Restored the settings that the last run had left on ${brokersNamed(restored)}.`;
          return flags.output === 'json' ? terminal.json({ restored }) : terminal.print(text);
        }
      }
      const result = await withProgress(cli, flags, (options) => resumeRun(cluster, options));
      if (flags.output === 'json') terminal.json(result);
      showOutcome(cli, result, flags);
    });

export default resume;
