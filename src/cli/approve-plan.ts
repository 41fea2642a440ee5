/** Every change shows its plan and asks. `--yes` skips the question; `--dry-run` and `--save` stop before it. */
import { writeFile } from 'node:fs/promises';
import type { Command, OptionValues } from '@commander-js/extra-typings';
import { DEFAULT_THROTTLE } from '../balance/duration.ts';
import { formatByLine } from '../balance/file-fields.ts';
import { outcomeOf } from '../balance/outcome.ts';
import { isEmptyPlan, type Plan } from '../balance/plan.ts';
import { formatPlan, planToJson } from '../balance/plan-file.ts';
import type { Snapshot } from '../balance/snapshot.ts';
import { KferryError, messageOf } from '../model/errors.ts';
import { type Cli, outputOption } from './command.ts';
import { requireConsent } from './consent.ts';
import { showPlan } from './planning/plan-view.ts';
import type { RunFlags } from './run-flags.ts';

export interface ApprovalFlags extends Pick<RunFlags, 'throttle' | 'output'> {
  yes?: boolean;
  dryRun?: boolean;
  save?: string;
}

export function withApprovalFlags<A extends unknown[], O extends OptionValues, G extends OptionValues>(
  command: Command<A, O, G>,
) {
  return command
    .option('-y, --yes', 'run the plan without asking')
    .option('--dry-run', 'show the plan and stop')
    .option('--save <file>', 'write the plan to this file and stop')
    .addOption(outputOption());
}

export const onlyShows = ({ dryRun = false, save }: ApprovalFlags) => dryRun || save !== undefined;

/** True when the plan is to run; false when it is empty, or was only to be shown or saved. A "no" is a refusal. */
export async function approvePlan(cli: Cli, snapshot: Snapshot, plan: Plan, flags: ApprovalFlags): Promise<boolean> {
  const { terminal } = cli;
  const rate = flags.throttle === 'off' ? undefined : (flags.throttle ?? DEFAULT_THROTTLE);
  const outcome = outcomeOf(snapshot, plan, rate);
  if (flags.save !== undefined) await save(plan, flags.save);
  if (flags.output === 'json') {
    const { brokers, hasSizes, expectedMs, ...totals } = outcome;
    const summary = { ...totals, expectedMs: rate && hasSizes ? Math.round(expectedMs) : undefined, throttle: rate };
    terminal.print(formatByLine({ ...planToJson(plan), summary, loads: brokers }));
  } else {
    await showPlan(terminal, plan, outcome, rate);
  }
  if (flags.save !== undefined)
    terminal.note(`Saved to ${flags.save}. Nothing was changed; "kferry apply ${flags.save}" runs it.`);
  if (onlyShows(flags) || isEmptyPlan(plan)) return false;
  await requireConsent(cli, flags.yes, 'Run this plan?');
  return true;
}

async function save(plan: Plan, path: string): Promise<void> {
  try {
    await writeFile(path, formatPlan(plan));
  } catch (cause) {
    const message = `Cannot write the plan to ${path}: ${messageOf(cause)}.`;
    throw new KferryError({ code: 'FILE_UNWRITABLE', message, remedy: 'Check the folder and its permissions.', cause });
  }
}
