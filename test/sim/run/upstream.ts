import { parseConfig } from '../../../src/config/parse.ts';
import { runMirror } from '../../../src/mirror/run.ts';
import { originId } from '../../../src/routes/origin.ts';
import type { Scene } from './scene.ts';
import type { TopicPlan } from './workload.ts';

/**
 * Makes a source topic the middle of a chain, so that it holds records of two origins, each with sequences of its own.
 * A mirror from a third cluster runs once to register its route, and the workload then writes in its name.
 */
export async function addUpstream({ world, source }: Scene, plan: TopicPlan): Promise<void> {
  const upstream = world.addCluster('upstream', { brokers: 1 });
  const { id } = upstream.controller.createTopic(plan.name, upstream.controller.place(plan.partitions, 1));
  upstream.settle();
  const clusters = { upstream: { bootstrap: upstream.bootstrap }, source: { bootstrap: source.bootstrap } };
  const mirrors = { upstream: { from: 'upstream', to: 'source', topics: [plan.name] } };
  const config = parseConfig(JSON.stringify({ clusters, mirrors }), 'upstream.json', {});
  const runtime = world.network.runtimeOf(world.addProcess('upstream'));
  const { stopped } = await runMirror({ config, untilCaughtUp: true, runtimeFor: () => runtime });
  if (stopped[0]) throw new Error(stopped[0].message);
  plan.upstreamOrigin = originId(upstream.id, id);
}
