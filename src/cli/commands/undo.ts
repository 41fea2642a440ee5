import { previewUndo, undoRun } from '../../moves/undo.ts';
import { approvePlan, onlyShows, withApprovalFlags } from '../approve-plan.ts';
import { withClusterFlags } from '../cluster-flags.ts';
import { type CommandDefinition, examples } from '../command.ts';
import { requireConsent } from '../consent.ts';
import { connectTo } from '../moves/connected.ts';
import { withRunFlags } from '../run-flags.ts';
import { showOutcome, withProgress } from '../run-plan.ts';

const UNFINISHED = 'The run has not ended. It is cancelled first, and its moves in flight cost nothing.';

const undo: CommandDefinition = (command, cli) =>
  withRunFlags(withApprovalFlags(withClusterFlags(command)))
    .addHelpText('after', '\nA run that has not ended is cancelled first. A second undo does the run again.')
    .addHelpText(
      'after',
      examples('kferry undo --bootstrap-server localhost:9092', 'kferry undo --cluster eu --throttle 100MiB/s --yes'),
    )
    .action(async (flags) => {
      using cluster = await connectTo(cli, flags);
      const { snapshot, plan, unfinished } = await previewUndo(cluster, {
        stateFile: flags.stateFile,
        signal: cli.signal,
      });
      if (unfinished) plan.notes = [...(plan.notes ?? []), UNFINISHED];
      if (!(await approvePlan(cli, snapshot, plan, flags))) {
        if (!unfinished || onlyShows(flags)) return;
        // It has changed nothing so far, but left alone it would.
        await requireConsent(cli, flags.yes, 'Cancel the run?');
      }
      const result = await withProgress(cli, flags, (options) => undoRun(cluster, { ...options, runId: plan.undoes }));
      showOutcome(cli, result, flags);
    });

export default undo;
