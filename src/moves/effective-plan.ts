import { emptiedBy } from '../balance/intent.ts';
import { type Plan, sameOrder } from '../balance/plan.ts';
import type { Snapshot } from '../balance/snapshot.ts';
import { brokersNamed, partitionsNamed } from '../balance/wording.ts';
import { refusal } from '../model/errors.ts';
import { partitionName } from '../model/topics.ts';
import { checkPlan, type LedChange } from './check-plan.ts';
import { type Move, placementsOf } from './move.ts';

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
  const beyond = checkEmptying(emptiedBy(plan.intent), moves, snapshot);
  // A spent plan says nothing of how near the cluster is to its goal today.
  if (moves.length === 0) effective.intent = undefined;
  return { ...effective, notes: [...new Set([...(plan.notes ?? []), ...warnings, ...beyond])] };
}

/** Topics may have landed on a draining broker since the plan was made. Returns the notes that say so. */
function checkEmptying(emptied: number[], moves: Move[], { partitions }: Snapshot): string[] {
  if (emptied.length === 0) return [];
  const targets = new Map(moves.map((move) => [partitionName(move), move.to]));
  const left = partitions.filter((partition) =>
    (targets.get(partitionName(partition)) ?? partition.replicas).some((id) => emptied.includes(id)),
  );
  if (left.length === 0) return [];
  const leaves = `leaves ${partitionsNamed(left)} on ${brokersNamed(emptied)}`;
  if (moves.length > 0) return [`The plan ${leaves}, so the run will go on to move what it can of that too.`];
  throw refusal({
    code: 'PLAN_OUTDATED',
    message: `The plan has nothing more to change, and it ${leaves}.`,
    remedy: 'Make the plan again, and stop no broker until that has run.',
  });
}
