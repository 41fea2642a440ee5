import { brokersNamed } from '../../balance/wording.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { listReassignments } from '../../kafka/reassignments.ts';
import { firstFew, plural } from '../../model/units.ts';
import { cancelListed } from '../../moves/ownerless.ts';
import { cancelRun, currentRun, restoreOwed } from '../../moves/steer.ts';
import { withClusterFlags } from '../cluster-flags.ts';
import { type Cli, type CommandDefinition, examples, outputOption } from '../command.ts';
import { requireConsent } from '../consent.ts';
import { connectTo } from '../moves/connected.ts';
import { showMoves, showStatus, showThrottles } from '../moves/status-view.ts';
import { type RunFlags, stateFileOption } from '../run-flags.ts';
import { showOutcome, withProgress } from '../run-plan.ts';

const AGAIN = 'If a run is stored there, cancel again once the topic is back, to end it and restore its settings.';

const cancel: CommandDefinition = (command, cli) =>
  withClusterFlags(command)
    .option('-y, --yes', 'cancel without asking')
    .option('--dry-run', 'show what is moving and stop')
    .addOption(stateFileOption())
    .addOption(outputOption())
    .addHelpText('after', "\nWith no run of kferry's own, it offers to cancel whatever the controller lists.")
    .addHelpText(
      'after',
      examples('kferry cancel --bootstrap-server localhost:9092', 'kferry cancel --cluster eu --yes'),
    )
    .action(async (flags) => {
      using cluster = await connectTo(cli, flags);
      if (flags.dryRun) return await showStatus(cli, cluster, flags);
      const { run, unavailable } = await currentRun(cluster, { stateFile: flags.stateFile, signal: cli.signal });
      if (unavailable) cli.terminal.note(`${unavailable.message} ${AGAIN}`, 'yellow');
      if (!run) return await cancelOthers(cli, cluster, flags);
      // Stopping is the safe direction, so a script needs no --yes for it.
      await requireConsent(
        cli,
        flags.yes || !cli.terminal.interactive,
        `Cancel the run that ${run.startedBy} started?`,
      );
      const result = await withProgress(cli, flags, (options) => cancelRun(cluster, options));
      if (flags.output === 'json') cli.terminal.json(result);
      const stuck = result.run?.troubles.some(({ cause }) => cause === 'cannot-cancel' || cause === 'refused');
      showOutcome(cli, result, flags, !stuck);
    });

async function cancelOthers(cli: Cli, cluster: Cluster, flags: RunFlags & { yes?: boolean }): Promise<void> {
  const { terminal, signal } = cli;
  const restored = await restoreOwed(cluster, { stateFile: flags.stateFile, signal });
  if (restored.length > 0) terminal.note(`Restored the settings that a run had left on ${brokersNamed(restored)}.`);
  const listed = [...(await listReassignments(cluster, { signal })).values()];
  if (listed.length > 0) {
    if (flags.output !== 'json') await showMoves(terminal, 'No run accounts for these moves:', listed);
    await requireConsent(cli, flags.yes, `Cancel ${plural(listed.length, 'move')}?`);
  }
  const outcome = await cancelListed(cluster, listed, signal);
  const { cancelled, troubles, removed } = outcome;
  if (troubles.length > 0) cli.endAs('failed');
  if (flags.output === 'json') return terminal.json(outcome);
  if (listed.length === 0) return terminal.print('Nothing to cancel: no partition is moving.');
  if (cancelled.length > 0) {
    terminal.print(
      `Cancelled ${firstFew(cancelled)}. Kafka does not keep the earlier order of their replicas.`,
      'bold',
    );
  }
  for (const { text } of troubles) terminal.print(text, 'yellow');
  if (removed.length > 0) await showThrottles(terminal, 'Removed their throttles:', removed);
}

export default cancel;
