import type { MoveOptions, MovePlan, MoveResult } from '../../failover/move/transfer.ts';
import { KferryError } from '../../model/errors.ts';
import { plural } from '../../model/units.ts';
import type { Cli } from '../command.ts';
import { requireConsent } from '../consent.ts';
import type { MoveFlags } from './flags.ts';
import { showGroups, showUnmoved } from './groups-view.ts';

export interface MoveView<Plan> {
  question: string;
  /** What comes before the groups in a plan. */
  showPlan(plan: Plan): Promise<void>;
}

type Hooks<Plan> = Pick<MoveOptions<Plan>, 'onPlan' | 'approve' | 'onStep'>;

/** Shows the plan, asks, and shows where the groups went. JSON is one document: the result, or the plan if there is none. */
export async function runMove<Plan extends MovePlan>(
  cli: Cli,
  flags: MoveFlags,
  view: MoveView<Plan>,
  move: (hooks: Hooks<Plan>) => Promise<MoveResult<Plan>>,
): Promise<MoveResult<Plan>> {
  const { terminal } = cli;
  const isJson = flags.output === 'json';
  let shown: Plan | undefined;
  const onPlan = async (plan: Plan) => {
    shown = plan;
    if (!isJson) {
      await view.showPlan(plan);
      await showGroups(terminal, plan.groups);
      await showUnmoved(terminal, 'NOT MOVED', plan.unmoved);
    }
    for (const warning of plan.warnings) terminal.note(warning, 'yellow');
  };
  const approve = async () => {
    if (!flags.dryRun) await requireConsent(cli, flags.yes, view.question);
    return !flags.dryRun;
  };
  const result = await move({ onPlan, approve, onStep: (message) => terminal.note(message) }).catch(
    (error: unknown) => {
      if (isJson && shown && error instanceof KferryError && error.kind === 'refused')
        terminal.json({ ...shown, done: false, failed: [] });
      throw error;
    },
  );

  const places = ({ groups }: MovePlan) =>
    String(groups.map(({ group, partitions }) => group + String(partitions.map(({ offset }) => offset))));
  if (isJson) terminal.json(result);
  else if (shown && places(shown) !== places(result)) await showGroups(terminal, result.groups);
  if (flags.dryRun) terminal.note('This was a dry run. Nothing was changed.');
  if (result.failed.length === 0) return result;
  if (!isJson) await showUnmoved(terminal, result.done ? 'FAILED' : 'WOULD FAIL', result.failed);
  throw new KferryError({
    code: 'GROUPS_NOT_MOVED',
    message: `${plural(result.failed.length, 'group')} could not be moved to ${result.to}.${result.done ? ' The rest is done.' : ''}`,
    remedy: 'Mend the cause and run the same command again, or see to those groups yourself and add --exclude-groups.',
  });
}
