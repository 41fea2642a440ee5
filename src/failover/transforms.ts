import type { Flow } from '../config/flows.ts';
import type { Transform } from '../routes/link.ts';
import { transformFor } from '../routes/transform.ts';
import { openSchemaSync } from '../schemas/open.ts';
import { type Choice, type ClusterPair, configuredFlow } from './choice.ts';
import { needsConfig, returnFlow } from './flows.ts';
import type { Inflow } from './map/inflow.ts';
import type { Leg } from './move/copier.ts';
import { byOwner } from './move/stop-routes.ts';

/** What each route does to records. It refuses a route that changes them in a way that the config does not describe. */
export async function transformsOf(
  choice: Choice,
  leg: Leg,
  inflows: readonly Inflow[],
  signal: AbortSignal,
  { readOnly = true } = {},
): Promise<Map<Inflow, Transform | undefined>> {
  const transforms = new Map<Inflow, Transform | undefined>();
  const { cluster } = leg.source;
  for (const ofFlow of byOwner(inflows).values()) {
    const flow = flowBehind(choice, leg.clusters, ofFlow);
    const schemas = flow && (await openSchemaSync({ config: choice.config, flow, source: cluster, signal, readOnly }));
    for (const inflow of ofFlow) {
      const plain = flow && transformFor(flow, inflow.route.source, inflow.into, cluster.runtime.clock);
      const transform = (await schemas?.rewriting(inflow.source.name, plain)) ?? plain;
      if (inflow.route.alters && !(inflow.route.returns ? transform : flow))
        throw needsConfig(inflow, 'filters or rewrites');
      transforms.set(inflow, transform);
    }
  }
  return transforms;
}

function flowBehind(choice: Choice, clusters: ClusterPair, [first, ...rest]: readonly Inflow[]): Flow | undefined {
  if (!first?.route.returns) return first && configuredFlow(choice, first, clusters);
  return returnFlow(
    choice,
    clusters,
    new Map([first, ...rest].map(({ source, target }) => [source.name, target.name])),
  );
}
