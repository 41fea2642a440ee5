import { isEmptyPlan } from '../../balance/plan.ts';
import { previewUndo, undoRun } from '../../moves/undo.ts';
import { approvePlan, withApprovalFlags } from '../approve-plan.ts';
import { withClusterFlags } from '../cluster-flags.ts';
import { type CommandDefinition, examples } from '../command.ts';
import { connectTo } from '../moves/connected.ts';
import { withRunFlags } from '../run-flags.ts';
import { showOutcome, withProgress } from '../run-plan.ts';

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
      if (unfinished) {
        const next = isEmptyPlan(plan)
          ? '"kferry cancel" ends it'
          : 'It is cancelled first, and its moves in flight cost nothing';
        plan.notes = [...(plan.notes ?? []), `The run has not ended. ${next}.`];
      }
      if (!(await approvePlan(cli, snapshot, plan, flags))) return;
      showOutcome(cli, await withProgress(cli, flags, (options) => undoRun(cluster, options)), flags);
    });

export default undo;
