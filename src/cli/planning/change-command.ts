/** What the commands that change a cluster share: read the layout, plan, get approval, run. */
import { resolve } from 'node:path';
import type { Command, OptionValues } from '@commander-js/extra-typings';
import { emptiedBy, type Intent } from '../../balance/intent.ts';
import { knownBroker } from '../../balance/intents/drain.ts';
import { isEmptyPlan } from '../../balance/plan.ts';
import { plan } from '../../balance/planner.ts';
import { usageError } from '../../model/errors.ts';
import { parsePattern } from '../../model/patterns.ts';
import { parsePercent } from '../../model/units.ts';
import { type ApprovalFlags, approvePlan, onlyShows, withApprovalFlags } from '../approve-plan.ts';
import type { Cli } from '../command.ts';
import { type RunFlags, withRunFlags } from '../run-flags.ts';
import { type LayoutFlags, usingLayout, withLayoutFlags } from './layout-source.ts';

export interface ChangeFlags extends LayoutFlags, ApprovalFlags, RunFlags {
  leadersIn?: string;
  diskLimit?: number;
}

export function withChangeFlags<A extends unknown[], O extends OptionValues, G extends OptionValues>(
  command: Command<A, O, G>,
) {
  const planning = command
    .option('--leaders-in <rack>', 'keep preferred leaders in this rack')
    .option('--disk-limit <percent>', 'how full a disk may get (default: 85%)', parsePercent);
  return withRunFlags(withApprovalFlags(withLayoutFlags(planning)));
}

export async function planAndRun(cli: Cli, flags: ChangeFlags, intent: Intent): Promise<void> {
  if ('topics' in intent && typeof intent.topics === 'string') parsePattern(intent.topics);
  checkKeepsInputs(flags);
  await usingLayout(cli, flags, async (snapshot, cluster) => {
    // The planner takes a broker that it cannot find for one that is empty already. Here it is more likely a slip.
    for (const id of emptiedBy(intent)) knownBroker(snapshot, id);
    const { racks, leadersIn, diskLimit } = flags;
    const planned = plan(snapshot, { ...intent, racks, leadersIn, diskLimit });
    const approved = await approvePlan(cli, snapshot, planned, { ...flags, dryRun: flags.dryRun || !cluster });
    if (!cluster && !onlyShows(flags) && !isEmptyPlan(planned)) {
      cli.terminal.note(
        'Nothing was changed: a snapshot is only planned. Add --save FILE, then run "kferry apply FILE".',
      );
    }
    if (!cluster || !approved) return;
    const { runPlan } = await import('../run-plan.ts');
    await runPlan(cli, cluster, planned, flags);
  });
}

function checkKeepsInputs({ save, snapshot, logDirs }: ChangeFlags): void {
  if (save === undefined || ![snapshot, logDirs].some((input) => input && resolve(input) === resolve(save))) return;
  throw usageError({
    code: 'WOULD_OVERWRITE',
    message: `--save would overwrite ${save}, which the plan is made from.`,
    remedy: 'Give the plan a file of its own.',
  });
}
