import { plural } from '../model/units.ts';
import { NEVER } from './choice.ts';
import { Atlas } from './map/atlas.ts';
import { type FailoverPlan, Outlook } from './move/outlook.ts';
import { groupsAreLive } from './move/plan.ts';
import { awayPrefix } from './move/record.ts';
import { reachTarget } from './move/source.ts';
import { stopRoutes } from './move/stop-routes.ts';
import { approved, type MoveOptions, type MoveResult } from './move/transfer.ts';

export type FailoverOptions = MoveOptions<FailoverPlan>;

/** Moves groups to the target after the loss of the source, and stops one-way mirrors between the two. Safe to repeat. */
export async function failover(options: FailoverOptions): Promise<MoveResult<FailoverPlan>> {
  const { from, to, onStep, signal = NEVER } = options;
  using atlas = new Atlas(options);
  const reached = await reachTarget(atlas, options, signal);
  const { target, store } = reached;
  const outlook = new Outlook(options, reached, signal);

  const first = await outlook.look();
  const obstacle = groupsAreLive(first.transfer.blocked, to.name);
  if (!(await approved(options, first.plan, obstacle)))
    return { ...first.plan, done: false, failed: [...first.transfer.troubles, ...first.troubles] };

  if (outlook.oneWay.length > 0)
    onStep?.(`Stopping the mirror from ${from.name}, and waiting until nothing more can land.`);
  await stopRoutes(target, store, outlook.oneWay, signal);
  await store.read(signal);
  const { plan, transfer, troubles } = await outlook.look();
  onStep?.(`Committing ${plural(plan.groups.length, 'group')} on ${to.name}.`);
  const away = [...outlook.sourceIds].flatMap((id) =>
    plan.groups.map(({ group }): [string, object] => [awayPrefix(id) + group, {}]),
  );
  return { ...plan, done: true, failed: [...(await transfer.commit(away, signal)), ...troubles] };
}
