import { LARGEST_LAYOUT_FILE } from '../../balance/json-file.ts';
import { parsePlan } from '../../balance/plan-file.ts';
import { readUserText } from '../../model/files.ts';
import { approvePlan, withApprovalFlags } from '../approve-plan.ts';
import { withClusterFlags } from '../cluster-flags.ts';
import { type CommandDefinition, examples } from '../command.ts';
import { withRunFlags } from '../run-flags.ts';

const apply: CommandDefinition = (command, cli) =>
  withRunFlags(
    withApprovalFlags(withClusterFlags(command.argument('<plan>', "a saved plan, or Kafka's reassignment JSON"))),
  )
    .addHelpText(
      'after',
      examples(
        'kferry apply plan.json --bootstrap-server localhost:9092',
        'kferry apply reassignment.json --cluster eu --throttle 100MiB/s --yes',
      ),
    )
    .action(async (path, flags) => {
      const saved = parsePlan(await readUserText(path, 'the plan', LARGEST_LAYOUT_FILE), path);
      const [{ connectTo }, { previewPlan }, { runPlan }] = await Promise.all([
        import('../moves/connected.ts'),
        import('../../moves/run.ts'),
        import('../run-plan.ts'),
      ]);
      using cluster = await connectTo(cli, flags);
      const { snapshot, plan } = await previewPlan(cluster, saved, cli.signal);
      if (await approvePlan(cli, snapshot, plan, flags)) await runPlan(cli, cluster, plan, flags);
    });

export default apply;
