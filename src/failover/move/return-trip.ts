import { refusal } from '../../model/errors.ts';
import { ownerOf } from '../../routes/route.ts';
import { type Choice, type ClusterPair, chosenGroups, inflowsFrom, picksGroup, picksInflow } from '../choice.ts';
import { Store } from '../groups/store.ts';
import type { Atlas, Pair } from '../map/atlas.ts';
import type { Inflow } from '../map/inflow.ts';
import { residencyBetween } from '../residency.ts';
import type { Leg } from './copier.ts';
import { type Home, Homecoming } from './homecoming.ts';
import { awayPrefix, recordOf } from './record.ts';
import { holdOf } from './stop-routes.ts';

/** The routes between the two clusters of a failback. */
export interface ReturnTrip {
  /** The cluster that was lost, and the one that took over. */
  first: Home;
  standby: Home;
  /** From the first cluster to the standby, and the other way. */
  out: Leg;
  back: Leg;
  /** The one-way routes that have been failed over, whether or not a failback has restored them. */
  oneWay: Inflow[];
  /** Routes that need no failback to run: those of a mesh or a ring, or a mirror that was started by hand to copy back. */
  running: { out: Inflow[]; back: Inflow[] };
  homecoming: Homecoming;
}

/** `from` is the standby. Given the other way round, as for the failover, a stopped one-way mirror still tells which is which. */
export async function findTrip(atlas: Atlas, choice: Choice, signal: AbortSignal): Promise<ReturnTrip> {
  const sites = await atlas.openBoth(choice.from, choice.to, signal);
  const [from, to] = await Promise.all([homeAt(sites[0], signal), homeAt(sites[1], signal)]);
  const isTurned = failedOver(choice, to, from).length === 0 && failedOver(choice, from, to).length > 0;
  const [standby, first] = isTurned ? [to, from] : [from, to];
  const clusters: ClusterPair = isTurned ? [choice.from, choice.to] : [choice.to, choice.from];
  const out = { source: first.site, target: standby.site, clusters };
  const back = { source: standby.site, target: first.site, clusters: [clusters[1], clusters[0]] as const };

  const oneWay = failedOver(choice, first, standby);
  const returning = new Set(oneWay.map(({ target }) => target.id));
  const isShared = ({ route }: Inflow) => route.shape !== 'one-way';
  const running = {
    out: inflowsFrom(choice, first.site, standby.site).filter(isShared),
    back: inflowsFrom(choice, standby.site, first.site).filter(
      (inflow) => isShared(inflow) || (returning.has(inflow.sourceId) && !inflow.route.returns),
    ),
  };
  const shared = first.site.liveInflows().filter((inflow) => isShared(inflow) && picksInflow(choice, inflow));
  const pairs: Pair[] = [
    ...oneWay.map(({ route, into }) => ({
      from: into,
      to: first.site.placeOf({ name: route.source.topic, id: route.source.topicId }),
    })),
    ...shared.flatMap(({ route, into }) =>
      route.carries.flatMap(({ path: [born] }) =>
        born?.clusterId === standby.site.cluster.id ? { from: born, to: into } : [],
      ),
    ),
  ];
  if (pairs.length === 0) throw notFailedOver(choice);
  checkResidency(choice, back, pairs);

  const inflows = [...oneWay, ...running.out];
  await standby.site.maps.flows.catchUp(
    inflows.map(({ route }) => ownerOf(route)),
    signal,
  );
  const prefix = awayPrefix(first.site.cluster.id);
  const away = new Set(standby.store.keysUnder(prefix).map((key) => key.slice(prefix.length)));
  const translated = chosenGroups(choice, inflows, clusters, standby.site);
  // In a mesh most of the standby's groups are at home there.
  const takesOthers = oneWay.length > 0 || choice.groups !== undefined;
  const wants = (group: string) => (away.has(group) && picksGroup(choice, group)) || (takesOthers && translated(group));
  return {
    first,
    standby,
    out,
    back,
    oneWay,
    running,
    homecoming: new Homecoming({ atlas, standby, first, pairs, wants }),
  };
}

async function homeAt(site: Home['site'], signal: AbortSignal): Promise<Home> {
  return { site, store: await new Store(site.cluster).read(signal) };
}

function failedOver(choice: Choice, source: Home, target: Home): Inflow[] {
  return inflowsFrom(choice, source.site, target.site).filter(
    (inflow) => recordOf(target.store, inflow) || holdOf(target.site, inflow) === 'failed-over',
  );
}

function checkResidency(choice: Choice, { source, target }: Leg, pairs: readonly Pair[]): void {
  const residency = residencyBetween(choice, source, target);
  for (const { from, to } of pairs) {
    const bar = residency.bar(from.topic, to.topic);
    if (bar === undefined) continue;
    throw refusal({
      code: 'RESIDENCY',
      message: `${from.topic} cannot go back: ${bar}`,
      remedy: 'Leave it out with --exclude.',
    });
  }
}

function notFailedOver({ from, to }: Choice) {
  return refusal({
    code: 'NOT_FAILED_OVER',
    message: `None of the chosen topics has been failed over from ${to.name} to ${from.name}.`,
    remedy: `Check --from, --to and --topics. If clients were moved by hand, run "kferry failover" first. If ${to.name} was rebuilt, mirror to it and run "kferry cutover".`,
  });
}
