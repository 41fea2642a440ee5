import { brokersNamed } from '../../balance/wording.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { listReassignments } from '../../kafka/reassignments.ts';
import { refusal } from '../../model/errors.ts';
import { plural } from '../../model/units.ts';
import { clearLeftovers, findLeftovers } from '../../moves/leftovers.ts';
import { throttleListed } from '../../moves/ownerless.ts';
import { parseThrottle } from '../../moves/rate.ts';
import { currentRun, restoreOwed, throttleRun } from '../../moves/steer.ts';
import { withClusterFlags } from '../cluster-flags.ts';
import { type Cli, type CommandDefinition, examples, outputOption } from '../command.ts';
import { requireConsent } from '../consent.ts';
import { connectTo } from '../moves/connected.ts';
import { formatThrottle, showStatus, showThrottles } from '../moves/status-view.ts';
import { type RunFlags, stateFileOption } from '../run-flags.ts';

type Flags = RunFlags & { yes?: boolean };

const throttle: CommandDefinition = (command, cli) =>
  withClusterFlags(
    command.argument('<rate>', 'what each broker may send and receive for moves, or "off"', parseThrottle),
  )
    .option('-y, --yes', 'remove throttles without asking')
    .option('--dry-run', 'show the run and the left-over throttles, and stop')
    .addOption(stateFileOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      '\nWith no run, a rate applies to the moves that the controller lists, and "off" removes all throttles.',
    )
    .addHelpText(
      'after',
      examples('kferry throttle 200MiB/s --bootstrap-server localhost:9092', 'kferry throttle off --cluster eu'),
    )
    .action(async (rate, flags) => {
      const { terminal, signal } = cli;
      const options = { stateFile: flags.stateFile, signal };
      using cluster = await connectTo(cli, flags);
      if (flags.dryRun) return await showStatus(cli, cluster, flags);
      const { run, unavailable } = await currentRun(cluster, options);
      if (unavailable) terminal.note(unavailable.message, 'yellow');
      if (!run)
        return await (rate === 'off' ? removeAll(cli, cluster, flags) : throttleOthers(cli, cluster, rate, flags));
      const earlier = await throttleRun(cluster, rate, { ...options, log: await cli.log() });
      if (flags.output === 'json') terminal.json({ throttle: rate, earlier });
      else terminal.print(`The run's throttle is now ${formatThrottle(rate)}. It was ${formatThrottle(earlier)}.`);
    });

async function throttleOthers(cli: Cli, cluster: Cluster, rate: number, flags: Flags): Promise<void> {
  const listed = [...(await listReassignments(cluster, { signal: cli.signal })).values()];
  if (listed.length === 0) {
    const remedy = 'Give --throttle to the command that starts the moves.';
    throw refusal({ code: 'NO_RUN', message: 'There is nothing to throttle: no partition is moving.', remedy });
  }
  const unreached = await throttleListed(cluster, listed, rate, cli.signal);
  if (flags.output === 'json') return cli.terminal.json({ throttle: rate, moves: listed.length, unreached });
  cli.terminal.print(`Throttled ${plural(listed.length, 'move')} that no run accounts for to ${formatThrottle(rate)}.`);
  if (unreached.length > 0)
    cli.terminal.print(`That leaves out ${brokersNamed(unreached)}, which cannot be reached.`, 'yellow');
  cli.terminal.print('When they have ended, remove the throttle with "kferry throttle off".');
}

async function removeAll(cli: Cli, cluster: Cluster, flags: Flags): Promise<void> {
  const { terminal, signal } = cli;
  await restoreOwed(cluster, { stateFile: flags.stateFile, signal });
  const removed = await findLeftovers(cluster, [], signal);
  if (removed.length > 0) {
    if (flags.output !== 'json') await showThrottles(terminal, 'These throttles are set:', removed);
    await requireConsent(cli, flags.yes, 'Remove them?');
  }
  const unreached = await clearLeftovers(cluster, removed, signal);
  if (unreached.length > 0) cli.endAs('failed');
  if (flags.output === 'json') return terminal.json({ removed, unreached });
  if (unreached.length > 0)
    return terminal.print(`Removed them, but for ${brokersNamed(unreached)}, which did not answer.`);
  terminal.print(removed.length > 0 ? `Removed ${plural(removed.length, 'setting')}.` : 'No throttle is set.');
}

export default throttle;
