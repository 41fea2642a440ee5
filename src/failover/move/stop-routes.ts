import { firstUnconfirmed } from '../../mirror/cursor.ts';
import { hasCode, keepKferryError } from '../../model/errors.ts';
import { holdFlow, holdOn, holdRoutes, type ListedRoute, releaseRoutes } from '../../routes/changes.ts';
import { ownerOf } from '../../routes/route.ts';
import type { Store } from '../groups/store.ts';
import type { Inflow } from '../map/inflow.ts';
import { confirmPromises } from '../map/map-reader.ts';
import type { Site } from '../map/site.ts';
import { Fence } from './fence.ts';
import { type FailoverRecord, recordKey, recordOf } from './record.ts';

export const byOwner = (inflows: readonly Inflow[]) => Map.groupBy(inflows, ({ route }) => ownerOf(route));

export function holdOf({ state }: Site, { route }: Inflow) {
  return holdOn(route, state.flow(ownerOf(route)));
}

/** The record of a failover that no failback has ended. */
export function openRecord(store: Store, inflow: Inflow): FailoverRecord | undefined {
  const record = recordOf(store, inflow);
  return record?.returned ? undefined : record;
}

function pickerOf(inflows: readonly Inflow[]) {
  const keys = new Set(inflows.map(({ source, target }) => `${source.id}/${target.id}`));
  return ({ route, target }: ListedRoute) => keys.has(`${route.source.topicId}/${target.id}`);
}

/** Stops routes for good, until a failback. When it returns, their maps are final and nothing more can land. */
export async function stopRoutes(
  target: Site,
  store: Store,
  inflows: readonly Inflow[],
  signal: AbortSignal,
): Promise<void> {
  const running = inflows.filter((inflow) => holdOf(target, inflow) !== 'failed-over' || !openRecord(store, inflow));
  if (running.length === 0) return;
  const all = byOwner(target.liveInflows());
  await target.registry.update((state) => {
    holdRoutes(state, 'failed-over', pickerOf(inflows));
    for (const [journal, chosen] of byOwner(inflows)) {
      if (chosen.length === all.get(journal)?.length) holdFlow(state, 'failed-over', journal);
    }
  }, signal);
  await target.read(signal);

  const atMs = target.cluster.runtime.clock.wallMs();
  const countOf = await target.partitionCounts(
    running.map(({ into }) => into),
    signal,
  );
  const records = new Map<string, FailoverRecord>();
  const settleFlow = async (ofFlow: Inflow[]) => {
    await using fence = await Fence.raise(target.cluster, ofFlow, signal);
    const settleRoute = async (inflow: Inflow) => {
      const reached = await Promise.all(
        Array.from({ length: countOf(inflow.into) }, (_, partition) =>
          settle(target, fence, inflow, partition, signal),
        ),
      );
      const strandedFrom = openRecord(store, inflow)?.strandedFrom ?? reached;
      const { setAside = [], lastReturn } = recordOf(store, inflow) ?? {};
      records.set(recordKey(inflow), { atMs, strandedFrom, setAside, lastReturn });
    };
    await Promise.all(ofFlow.map(settleRoute));
    await fence.store().catch((error: unknown) => {
      // A failover of other topics, or a pause, has seized the shards. Whoever reads these cursors confirms them again.
      if (!hasCode(error, 'CLAIM_LOST')) throw error;
    });
  };
  await Promise.all(byOwner(running).values().map(settleFlow));
  await store.write(records, signal);
}

/** Returns the first source offset that is not copied. */
async function settle(
  target: Site,
  fence: Fence,
  inflow: Inflow,
  partition: number,
  signal: AbortSignal,
): Promise<number> {
  const cursor = fence.cursor(inflow, partition);
  if (!cursor) return inflow.route.startOffsets[partition] ?? 0;
  if (cursor.pending.length > 0 && !cursor.stop) {
    // One partition with no leader must not hold up a failover: its promises stay, and count as not copied.
    const outcome = await confirmPromises(target.cluster, { inflow, partition }, cursor, signal).catch(keepKferryError);
    // A log that contradicts the cursor is left for the mirror to find again, and to report.
    if (outcome === undefined) fence.set(inflow, partition, cursor);
  }
  return firstUnconfirmed(cursor);
}

export async function restartRoutes(target: Site, inflows: readonly Inflow[], signal: AbortSignal): Promise<void> {
  await target.registry.update((state) => releaseRoutes(state, 'failed-over', pickerOf(inflows)), signal);
  await target.read(signal);
}
