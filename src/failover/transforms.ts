import { type Flow, flowsOf } from '../config/flows.ts';
import { matchesAny } from '../model/patterns.ts';
import type { Transform } from '../routes/link.ts';
import { select } from '../routes/select.ts';
import { transformFor } from '../routes/transform.ts';
import { openSchemaSync } from '../schemas/open.ts';
import { type Choice, type ClusterPair, configuredFlow, exactly, needsConfig, plainFlow } from './choice.ts';
import type { Inflow } from './map/inflow.ts';
import type { Leg } from './move/copier.ts';
import { byOwner } from './move/stop-routes.ts';

export const RETURN_MIRROR = 'kferry.failback';

/** The flow of a failback, given each topic's name on the standby and at home. Schema ids that were rewritten on the way out are rewritten on the way back. */
export function returnFlow({ config }: Choice, clusters: ClusterPair, returns: ReadonlyMap<string, string>): Flow {
  const [standby, first] = clusters;
  const out = flowsOf(config).filter(
    ({ source, target }) => source.name === first.name && target.name === standby.name,
  );
  const rewritten = (part: 'keys' | 'values') => {
    const isRewritten = (topic: string) =>
      out.some(
        ({ mirror }) => select(mirror, topic).kind === 'selected' && matchesAny(mirror.rewriteSchemaIds[part], topic),
      );
    return [exactly([...returns].filter(([, atHome]) => isRewritten(atHome)).map(([topic]) => topic))];
  };
  const rewriteSchemaIds = { keys: rewritten('keys'), values: rewritten('values') };
  return plainFlow(RETURN_MIRROR, clusters, [...returns.keys()], { returns, rewriteSchemaIds });
}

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
