import type { Assignment } from '../../balance/plan.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { removeBrokerSettings } from '../../kafka/configs.ts';
import { listReassignments } from '../../kafka/reassignments.ts';
import { hasCode, type KferryError } from '../../model/errors.ts';
import { homeOf, readIfAble } from '../home.ts';
import { savedIn } from '../overlay.ts';
import { readLogDirs } from '../read-snapshot.ts';
import { isBroker, writeSettings } from '../settings.ts';
import { memoryStore } from '../store.ts';
import { DIR_RATE, type Resource, type Wanted } from '../throttles.ts';
import { topicsOf } from './layout.ts';
import { cutsTo, merged, setForPlan, throttledAmong, withoutNulls } from './throttle-marks.ts';
import { claimState, readThrottles, ThrottleRecord } from './throttle-record.ts';

export interface Cleared {
  /** Throttles that stay because they are somebody else's, or because another move needs them. */
  left: Wanted;
  /** Brokers that are down, and so still have the throttle. */
  unreached: number[];
  /** Set when throttles were removed without the record of what was there before. */
  unavailable?: KferryError;
}

/** Takes away the throttles that no running move needs, and gives the operator's own back. */
export async function clearThrottles(
  cluster: Cluster,
  targets: readonly Assignment[],
  signal?: AbortSignal,
): Promise<Cleared> {
  const home = homeOf(cluster, {});
  const { entries, unavailable } = await readIfAble(home, signal);
  const recorded = [...savedIn(entries, 'script').keys()];
  // The claim comes first, or a move that another stand-in starts meanwhile would lose its throttle.
  const claim = () =>
    claimState(cluster, home, recorded, { signal }).catch((error: unknown) => {
      if (!hasCode(error, 'STATE_UNAVAILABLE')) throw error;
      // A record that can be read but not written still tells what to put back.
      return memoryStore(entries);
    });
  const store = recorded.length > 0 ? await claim() : undefined;
  try {
    const record = store && new ThrottleRecord(cluster, store);
    const standing = (await record?.refresh(signal)) ?? new Map();
    const originals = new Map(record?.originals);
    const live = cluster.brokers.map(({ id }) => id);
    const { found, running } = await look(cluster, [...topicsOf(targets), ...live, ...originals.keys()], signal);
    const rest = withoutNulls(merged(standing, cutsTo(standing, running)));
    await record?.reduceTo(rest, signal);

    const beneath = merged(found, new Map([...originals].filter(([resource]) => found.has(resource))));
    const marked = setForPlan(targets, beneath);
    for (const resource of savedIn(entries, 'run').keys()) marked.delete(resource);
    const changes = cutsTo(marked, running);
    const missed = await writeSettings(cluster, changes, signal);
    const owed = [...(record?.originals.keys() ?? [])].filter(isBroker).filter((broker) => !found.has(broker));
    const after = merged(merged(beneath, rest), changes);
    return {
      left: withoutNulls(after),
      unreached: [...new Set([...missed, ...owed])],
      unavailable: changes.size > 0 ? unavailable : undefined,
    };
  } finally {
    await store?.close();
  }
}

/** A controller serves no topic, so the record is out of reach, and only throttles with the plan's mark can go. */
export async function clearThrottlesOnController(
  controller: Cluster,
  targets: readonly Assignment[],
  signal?: AbortSignal,
): Promise<void> {
  const { found, running } = await look(controller, topicsOf(targets), signal);
  const cuts = [...cutsTo(setForPlan(targets, found), running)];
  // Only a broker knows whether it is copying between its disks, so that rate stays.
  const rates = cuts.flatMap(([resource, values]) => {
    const keys = Object.keys(values).filter((key) => key !== DIR_RATE);
    return isBroker(resource) && keys.length > 0 ? [[resource, keys] as const] : [];
  });
  // The lists are the mark, so they go last.
  if (rates.length > 0) await removeBrokerSettings(controller, new Map(rates), signal);
  await writeSettings(controller, new Map(cuts.filter(([resource]) => !isBroker(resource))), signal);
}

async function look(cluster: Cluster, resources: Resource[], signal?: AbortSignal) {
  const moves = [...(await listReassignments(cluster, { signal })).values()];
  const found = await readThrottles(cluster, [...resources, ...topicsOf(moves)], { signal, skipDenied: true });
  const limited = [...found.keys()].filter(isBroker).filter((broker) => found.get(broker)?.[DIR_RATE]);
  const dirs = await readLogDirs(cluster, new Map(limited.map((broker) => [broker, undefined])), { signal });
  const shifting = limited.filter((broker) =>
    dirs.get(broker)?.some((dir) => dir.replicas.some((each) => each.future)),
  );
  return { found, running: { moves: throttledAmong(moves, found), shifting: new Set(shifting) } };
}
