import { emptiedBy } from '../balance/intent.ts';
import { plan } from '../balance/planner.ts';
import type { Snapshot } from '../balance/snapshot.ts';
import { partitionName } from '../model/topics.ts';
import { checkPlan } from './check-plan.ts';
import { lastMoves, type Move, type TrackedMove } from './move.ts';
import type { Run } from './run-format.ts';

/** Topics may land on a draining broker for ever. */
const MOST_ROUNDS = 10;

const needsOtherBroker = ({ trouble }: TrackedMove) =>
  trouble?.cause === 'destination-down' || trouble?.cause === 'disk-full';

export function mayPlanAgain({ header, moves }: Run): boolean {
  if (!header.intent || header.state !== 'running' || header.rounds >= MOST_ROUNDS) return false;
  return emptiedBy(header.intent).length > 0 || [...lastMoves(moves).values()].some(needsOtherBroker);
}

/**
 * Further moves that stay within what was approved: for partitions whose destination failed, and for whatever is still
 * on a broker that is being emptied. It throws the planner's refusal.
 */
export function planAgain({ header: { intent }, moves }: Run, snapshot: Snapshot): Move[] {
  const emptied = emptiedBy(intent);
  const isLeft = ({ replicas }: { replicas: number[] }) => replicas.some((id) => emptied.includes(id));
  if (!intent || (emptied.length > 0 && !snapshot.partitions.some(isLeft))) return [];
  const last = lastMoves(moves);
  const changes = plan(snapshot, intent).changes.filter((change) => {
    const earlier = last.get(partitionName(change));
    if (earlier && needsOtherBroker(earlier)) return true;
    const givenUp = earlier && earlier.phase !== 'done' && earlier.trouble?.cause !== 'deleted';
    return !givenUp && isLeft({ replicas: change.before ?? [] });
  });
  return checkPlan({ intent, changes, additions: [], elections: [] }, snapshot).moves;
}
