import { type Plan, sameOrder } from '../balance/plan.ts';
import type { Snapshot } from '../balance/snapshot.ts';
import { checkPlan, type LedChange } from './check-plan.ts';
import { placementsOf } from './move.ts';

/** The plan as it would run: only what still has to change, with the replicas and sizes of now. */
export function effectivePlan(plan: Plan, snapshot: Snapshot): Plan {
  const { moves, warnings } = checkPlan(plan, snapshot);
  const effective: Plan = { ...plan, changes: [], additions: [], elections: [] };
  for (const move of moves) {
    const { topic, partition, topicId, from, to, toDirs: dirs, fromDirs: dirsBefore, bytes, lead } = move;
    const unchanged = sameOrder(from, to) && placementsOf(move).length === 0;
    const change: LedChange = { topic, partition, replicas: to, dirs, before: from, dirsBefore, bytes, topicId };
    if (lead !== to[0]) change.leader = lead;
    if (from.length === 0) effective.additions.push({ topic, partition, replicas: to, dirs });
    else if (unchanged && lead === to[0]) effective.elections.push({ topic, partition });
    else effective.changes.push(change);
  }
  // The plan may be spent while its goal is not met, as when topics have since landed on a drained broker.
  if (moves.length === 0) effective.intent = undefined;
  return { ...effective, notes: [...new Set([...(plan.notes ?? []), ...warnings])] };
}
