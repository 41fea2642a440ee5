// A cluster that lost power can come back without its last writes, although the mirror had copied them.

import { withLeader } from '../../kafka/leaders.ts';
import { epochEnd } from '../../kafka/offsets.ts';
import { confirmedEnd, firstUnconfirmed, startEpoch } from '../../mirror/cursor.ts';
import { type KferryError, present, refusal } from '../../model/errors.ts';
import { sourceOffset } from '../../model/offsets.ts';
import { originAt } from '../../routes/route.ts';
import type { Inflow } from '../map/inflow.ts';
import type { Leg } from './copier.ts';
import { offsetsIn } from './ends.ts';
import { Fence } from './fence.ts';
import { someOf } from './plan.ts';
import { byOwner } from './stop-routes.ts';

/** The source no longer holds, from `cutAt` up to `end`, what the mirror read there. */
export interface LostTail {
  inflow: Inflow;
  partition: number;
  cutAt: number;
  end: number;
}

export async function findLostTails(
  { source, target }: Leg,
  inflows: readonly Inflow[],
  signal: AbortSignal,
): Promise<LostTail[]> {
  const { cluster } = source;
  await target.maps.flows.catchUp(
    inflows.flatMap(({ journals }) => journals),
    signal,
  );
  const ends = await offsetsIn(
    source,
    inflows.map(({ route }) => route.source),
    'end',
    signal,
  );
  const tails = inflows.flatMap((inflow) =>
    (ends.get(inflow.source.id) ?? []).map(async (logEnd, partition) => {
      const cursor = target.maps.flows.cursor(inflow, partition);
      if (!cursor) return [];
      // The log may have grown again since, and then only the leader epoch shows the cut (KIP-101).
      const epoch = cursor.sourceEpoch;
      const ended =
        epoch < 0
          ? -1
          : await withLeader(
              cluster,
              { topic: inflow.source, partition },
              (leader) => epochEnd(cluster, { ...leader, epoch }),
              signal,
            );
      const cutAt = ended < 0 ? logEnd : Math.min(ended, logEnd);
      return cutAt < cursor.next ? [{ inflow, partition, cutAt, end: cursor.next }] : [];
    }),
  );
  return (await Promise.all(tails)).flat();
}

export function tailsAreLost(tails: readonly LostTail[], { clusters: [first, standby] }: Leg): KferryError | undefined {
  if (tails.length === 0) return undefined;
  const ranges = tails.map(
    ({ inflow, partition, cutAt, end }) => `${inflow.source.name}-${partition} (offsets ${cutAt} to ${end - 1})`,
  );
  return refusal({
    code: 'SOURCE_TRUNCATED',
    message: `${first.name} came back without records that it had before the failover: ${someOf(ranges)}. Their copies stay on ${standby.name}, and cannot go back.`,
    remedy: `Let the groups on ${standby.name} read past them, and add --accept-gap.`,
  });
}

/** Takes the lost records out of the offset map, and lets the routes go on from the cut. */
export async function acceptLostTails({ target }: Leg, tails: readonly LostTail[], signal: AbortSignal): Promise<void> {
  const byInflow = Map.groupBy(tails, ({ inflow }) => inflow);
  for (const inflows of byOwner([...byInflow.keys()]).values()) {
    await using fence = await Fence.raise(target.cluster, inflows, signal);
    for (const { inflow, partition, cutAt } of inflows.flatMap((each) => present(byInflow.get(each)))) {
      const cursor = present(fence.cursor(inflow, partition));
      const offset = sourceOffset(Math.min(cutAt, firstUnconfirmed(cursor)));
      cursor.runs.push({ offset, length: 0, origin: originAt(inflow.route.source), target: confirmedEnd(cursor) });
      startEpoch(cursor, offset);
      fence.set(inflow, partition, cursor);
    }
    await fence.store();
  }
}
