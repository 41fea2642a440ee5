import { settledReplicas } from '../../balance/snapshot.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { partitionName } from '../../model/topics.ts';
import { formatBytes, formatCount, formatRate } from '../../model/units.ts';
import type { Leftover } from '../../moves/leftovers.ts';
import type { Rate } from '../../moves/rate.ts';
import { type ClusterStatus, clusterStatus, type ListedMove, type RunStatus } from '../../moves/status.ts';
import type { Cli } from '../command.ts';
import type { RunFlags } from '../run-flags.ts';
import type { Terminal } from '../terminal.ts';
import { progressLine } from './progress-view.ts';
import { leftoverRows } from './result-view.ts';

const MOST_ROWS = 20;

export const formatThrottle = (rate: Rate) => (rate === 'off' ? 'off' : `${formatRate(rate)} a broker`);

export async function showStatus({ terminal, signal }: Cli, cluster: Cluster, flags: RunFlags): Promise<void> {
  const status = await clusterStatus(cluster, { stateFile: flags.stateFile, signal });
  if (flags.output === 'json') terminal.json(status);
  else await showClusterStatus(terminal, status);
}

export async function showClusterStatus(terminal: Terminal, status: ClusterStatus): Promise<void> {
  const { run, moves, otherMoves, leftovers, problems } = status;
  for (const problem of problems) terminal.print(problem, 'yellow');
  if (run) showRun(terminal, run);
  else if (problems.length === 0) terminal.print('kferry has no run on this cluster.');
  if (moves.length > 0) await showMoves(terminal, '\nIn flight:', moves);
  if (otherMoves.length > 0) {
    const heading = problems.length > 0 && !run ? 'Moves that the controller lists' : "Other tools' moves";
    await showMoves(terminal, `\n${heading}:`, otherMoves);
  }
  if (leftovers.length === 0) return;
  await showThrottles(terminal, '\nLeft-over throttles, which no move needs:', leftovers);
  terminal.print('They can slow the recovery of a broker. "kferry throttle off" removes them.');
}

function showRun(terminal: Terminal, run: RunStatus): void {
  const { state, intent, undoes, startedBy, startedAtMs, endedAtMs, throttle, stalls = [], troubles } = run;
  const timeOf = (ms: number) => new Date(ms).toISOString().replace(/T(.{8}).*/, ' $1 UTC');
  const what = undoes ? 'undo' : (intent?.kind ?? 'apply');
  terminal.print(`${endedAtMs ? 'Last run' : 'Run'}: ${what}, ${standingOf(run)}`, 'bold');
  terminal.print(
    `Started by ${startedBy} at ${timeOf(startedAtMs)}${endedAtMs ? `, ended at ${timeOf(endedAtMs)}` : ''}.`,
  );
  terminal.print(`${progressLine(run)}.`);
  if (!endedAtMs) terminal.print(`Throttle: ${formatThrottle(throttle)}.`);
  for (const { text } of stalls) terminal.print(`Stalled: ${text}`, 'yellow');
  for (const { text } of troubles) terminal.print(text, 'yellow');
  if (state === 'paused' || state === 'interrupted')
    terminal.print('"kferry resume" goes on, and "kferry cancel" ends it.');
}

function standingOf({ state, owner, cancelledBy }: RunStatus): string {
  if (state === 'running') return `running on ${owner}`;
  if (state === 'interrupted') return 'interrupted: its process is gone';
  return cancelledBy && (state === 'cancelled' || state === 'cancelling') ? `${state} by ${cancelledBy}` : state;
}

export function showMoves(terminal: Terminal, heading: string, moves: readonly ListedMove[]): Promise<void> {
  const rows = moves.map((move) => [
    partitionName(move),
    `[${settledReplicas(move).join()}]`,
    `[${move.adding.join()}]`,
    `[${move.removing.join()}]`,
    move.bytesLeft === undefined ? '-' : formatBytes(move.bytesLeft),
  ]);
  return showRows(terminal, heading, ['Partition', 'Target', 'Adding', 'Removing', 'Left'], rows);
}

export function showThrottles(terminal: Terminal, heading: string, throttles: readonly Leftover[]): Promise<void> {
  return showRows(terminal, heading, ['Where', 'Setting', 'Value'], leftoverRows(throttles));
}

async function showRows(terminal: Terminal, heading: string, header: string[], rows: string[][]): Promise<void> {
  terminal.print(heading, 'bold');
  await terminal.table(header, rows.slice(0, MOST_ROWS));
  if (rows.length > MOST_ROWS)
    terminal.print(`and ${formatCount(rows.length - MOST_ROWS)} more, which -o json lists`, 'dim');
}
