import type { Plan } from '../balance/plan.ts';
import type { Cluster } from '../kafka/cluster.ts';
import type { RunResult } from '../moves/result.ts';
import { applyPlan, type RunOptions } from '../moves/run.ts';
import type { Cli } from './command.ts';
import { progressView } from './moves/progress-view.ts';
import { resultLines } from './moves/result-view.ts';
import type { RunFlags } from './run-flags.ts';

/** Runs an approved plan to its end. With `-o json` the plan was the result, so the outcome goes to stderr. */
export async function runPlan(cli: Cli, cluster: Cluster, plan: Plan, flags: RunFlags): Promise<void> {
  showOutcome(cli, await withProgress(cli, flags, (options) => applyPlan(cluster, plan, options)), flags);
}

export async function withProgress<T>(
  cli: Cli,
  flags: RunFlags,
  work: (options: RunOptions) => Promise<T>,
): Promise<T> {
  const { throttle, maxMoves, patience: patienceMs, stateFile } = flags;
  if (stateFile !== undefined) {
    cli.terminal.note(
      `The run's state is in ${stateFile}, unfenced: nothing stops a second run at the same time.`,
      'yellow',
    );
  }
  const log = await cli.log();
  const view = await progressView(cli.terminal, log);
  const options = { throttle, maxMoves, patienceMs, stateFile, log, onProgress: view.show, signal: cli.signal };
  return work(options).finally(view.clear);
}

export function showOutcome(cli: Cli, result: RunResult, { output }: RunFlags, succeeded = result.complete): void {
  for (const [text, style] of resultLines(result)) cli.terminal[output === 'json' ? 'note' : 'print'](text, style);
  if (!succeeded) cli.endAs('failed');
}
