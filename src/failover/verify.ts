import { type Choice, inflowsFrom, NEVER, noRoutes } from './choice.ts';
import { Atlas } from './map/atlas.ts';
import type { Inflow } from './map/inflow.ts';
import type { Leg } from './move/copier.ts';
import { residencyBetween } from './residency.ts';
import { unroutedTopics } from './unrouted.ts';
import { type CheckOptions, checksFor, runChecks, type Verification } from './verify/checks.ts';
import type { Check } from './verify/scopes.ts';

export interface VerifyOptions extends Choice, CheckOptions {}

/** Compares what one cluster holds with its copy in another. A mirror may be running meanwhile. */
export async function verify(options: VerifyOptions): Promise<Verification> {
  const { from, to, signal = NEVER } = options;
  using atlas = new Atlas(options);
  const [source, target] = await atlas.openBoth(from, to, signal);
  const leg: Leg = { source, target, clusters: [from, to] };
  const routes = inflowsFrom(options, source, target);
  const [unrouted, countOf, copiesOf] = await Promise.all([
    unroutedTopics(options, source, target, signal),
    source.partitionCounts(
      routes.map(({ route }) => route.source),
      signal,
    ),
    target.partitionCounts(
      routes.map(({ into }) => into),
      signal,
    ),
  ]);
  const inflows = routes.filter(({ route }) => countOf(route.source) > 0);
  // A map says nothing of a target topic that has been deleted or made anew.
  const hasMap = ({ into }: Inflow) => copiesOf(into) > 0;
  const orphans = inflows
    .filter((inflow) => !hasMap(inflow))
    .map(({ route, into }) => ({ source: route.source, target: into.topic }));
  const unmapped = [...unrouted, ...orphans];
  const { topics } = await target.cluster.metadata(
    unmapped.map((each) => each.target),
    signal,
  );

  const residency = residencyBetween(options, source, target);
  const plain = unmapped.map((each): Check => {
    residency.checkProcess(each.source.topic, each.target);
    const copy = topics.get(each.target);
    return { source: each.source, target: copy && target.placeOf(copy) };
  });
  const checks = [...(await checksFor(options, leg, inflows.filter(hasMap), signal)), ...plain];
  if (checks.length === 0) throw noRoutes(options, target);
  return await runChecks(
    leg,
    checks.sort((a, b) => (a.source.topic < b.source.topic ? -1 : 1)),
    options,
    signal,
  );
}
