import type { Flow } from '../../config/flows.ts';
import { ALARM_KEY, noteIn, SYNC_KEY } from '../../failover/groups/sync-state.ts';
import { KferryError } from '../../model/errors.ts';
import type { Held } from '../../routes/changes.ts';
import type { Connections } from '../connections.ts';
import { entriesFrom, READ_LIMIT_MS, routesOf, storesIn } from './target.ts';

/** What holds for a flow as a whole, and so what a single worker may not know. */
export interface FlowNotes {
  /** By source topic. */
  held: ReadonlyMap<string, Held>;
  /** Every topic is paused or failed over. */
  isHeld: boolean;
  isFailedOver: boolean;
  groupsSyncedAtMs?: number;
  alarms: number;
}

/** It reads the registry and one shard, and asks nothing of any partition. Undefined if the target cannot tell. */
export async function readFlowNotes(connections: Connections, flow: Flow): Promise<FlowNotes | undefined> {
  const [source, target] = await Promise.all([connections.reach(flow.source), connections.reach(flow.target)]);
  if (target instanceof KferryError) return undefined;
  const notes = await connections.within(target.name, READ_LIMIT_MS, async (signal) => {
    const { registry, journals } = storesIn(target);
    const state = await registry.read(signal);
    const entry = entriesFrom(state, flow.source, source).find(({ mirror }) => mirror === flow.mirror.name);
    if (!entry) return undefined;
    await journals.shards(entry.journal)[0]?.catchUp(signal);
    const routes = routesOf(state, flow, entry);
    return {
      held: new Map(routes.flatMap(({ route, held }) => (held ? [[route.source.topic, held] as const] : []))),
      isHeld: routes.length > 0 && routes.every(({ held }) => held),
      isFailedOver: routes.length > 0 && routes.every(({ held }) => held === 'failed-over'),
      groupsSyncedAtMs: noteIn(journals, entry.journal, SYNC_KEY)?.syncedAtMs,
      alarms: noteIn(journals, entry.journal, ALARM_KEY)?.alarms.length ?? 0,
    };
  });
  return notes instanceof KferryError ? undefined : notes;
}
