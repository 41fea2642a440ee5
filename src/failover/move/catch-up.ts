// Waits for a mirror to copy up to some offsets, and stands in for its workers when it has none.

import type { Flow } from '../../config/flows.ts';
import { present, refusal } from '../../model/errors.ts';
import { ownerOf } from '../../routes/route.ts';
import { type Choice, type ClusterPair, configuredFlow } from '../choice.ts';
import { needsConfig, plainFlow } from '../flows.ts';
import type { Inflow } from '../map/inflow.ts';
import { residencyBetween } from '../residency.ts';
import { Copier, type CopyOptions, type Leg } from './copier.ts';
import type { Offsets } from './ends.ts';
import { byOwner } from './stop-routes.ts';
import { Turn } from './turn.ts';

export async function catchUp(
  options: CopyOptions,
  leg: Leg,
  inflows: readonly Inflow[],
  ends: Offsets,
  signal: AbortSignal,
): Promise<void> {
  if (inflows.length === 0) return;
  await using turn = await Turn.join(leg.target.cluster, 'catch-up', signal);
  await using copier = new Copier(options);
  const started = new Set<string>();
  const unserved = () =>
    unservedFlows(
      options,
      leg,
      inflows.filter(({ route }) => !started.has(route.mirror)),
      signal,
    );
  // What seemed to be a worker may have died since, or be another command that copies only its own topics.
  const standIn = async (isStalled: boolean) => {
    if ((await unserved()).length === 0 && !(isStalled && (await turn.isTaken()))) return false;
    await turn.take(options.onStep);
    const flows = await unserved();
    for (const flow of flows) {
      started.add(flow.mirror.name);
      copier.start(flow);
    }
    return flows.length > 0;
  };
  await copier.reach(leg, inflows, ends, signal, standIn);
}

/** The flows that this process has to run for these routes, since no worker does. It refuses if it cannot. */
export async function unservedFlows(
  choice: Choice,
  leg: Leg,
  inflows: readonly Inflow[],
  signal: AbortSignal,
): Promise<Flow[]> {
  const residency = residencyBetween(choice, leg.source, leg.target);
  const flowFor = async ([journal, ofFlow]: [string, Inflow[]]): Promise<Flow[]> => {
    const paused = ofFlow.find(({ route }) => route.paused ?? leg.target.state.flow(ownerOf(route))?.paused);
    if (paused)
      throw refusal({
        code: 'ROUTE_PAUSED',
        message: `The copying of ${paused.source.name} is paused.`,
        remedy: 'Run "kferry unpause" first.',
      });
    if (await leg.target.maps.flows.isServed(journal, undefined, signal)) return [];
    for (const { source, target } of ofFlow) residency.checkProcess(source.name, target.name);
    return [configuredFlow(choice, present(ofFlow[0]), leg.clusters) ?? flowAsRegistered(ofFlow, leg.clusters)];
  };
  return (await Promise.all([...byOwner(inflows)].map(flowFor))).flat();
}

/** The registry says all there is to say of a one-way mirror that leaves records as they are. */
function flowAsRegistered(inflows: readonly Inflow[], clusters: ClusterPair): Flow {
  const first = present(inflows[0]);
  const rename = first.target.name.split(first.source.name).join('{topic}');
  const isPlain = ({ route, source, target }: Inflow) =>
    route.shape === 'one-way' && !route.alters && rename.replaceAll('{topic}', source.name) === target.name;
  const other = inflows.find((inflow) => !isPlain(inflow));
  if (other) throw needsConfig(other, 'is not running, so this command has to copy');
  return plainFlow(
    first.route.mirror,
    clusters,
    inflows.map(({ source }) => source.name),
    { rename },
  );
}
