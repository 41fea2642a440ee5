import { flowsOf, targetTopicName } from '../config/flows.ts';
import { type FlowReport, REPORT_KEY } from '../mirror/report.ts';
import { journalName } from '../mirror/stored.ts';
import type { Place } from '../routes/route.ts';
import { select } from '../routes/select.ts';
import { type Choice, picksTopic } from './choice.ts';
import type { Site } from './map/site.ts';
import { residencyBetween } from './residency.ts';

export interface Unrouted {
  source: Place;
  /** The name that its copy would have. */
  target: string;
}

/** The source's topics that are chosen, or that the config's mirrors select, and that no route copies or leaves out on purpose. */
export async function unroutedTopics(
  choice: Choice,
  source: Site,
  target: Site,
  signal: AbortSignal,
): Promise<Unrouted[]> {
  const flows = flowsOf(choice.config)
    .filter((flow) => flow.source.name === choice.from.name && flow.target.name === choice.to.name)
    .filter(({ mirror }) => (choice.mirror ?? mirror.name) === mirror.name)
    .map((flow) =>
      flow.mirror.topics.length > 0 ? flow : { ...flow, mirror: { ...flow.mirror, topics: choice.topics ?? [] } },
    );
  const journals = flows.map(({ mirror }) => journalName(mirror.name, source.cluster.id));
  const [{ topics }] = await Promise.all([
    source.cluster.metadata('all', signal),
    target.maps.flows.catchUp(journals, signal),
  ]);
  const reports = journals.map(
    (journal) => target.maps.flows.shards(journal)[0]?.entries.get(REPORT_KEY) as FlowReport | undefined,
  );
  const leftOut = new Set(reports.flatMap((report) => report?.leftOut.map(({ topic }) => topic) ?? []));
  const routed = new Set(target.liveInflows().map(({ sourceId }) => sourceId));
  const residency = residencyBetween(choice, source, target);

  return [...topics.values()].flatMap((topic) => {
    const flow =
      routed.has(topic.id) || leftOut.has(topic.name)
        ? undefined
        : flows.find(({ mirror }) => select(mirror, topic.name).kind === 'selected');
    const name = flow && targetTopicName(flow, topic.name);
    if (name === undefined || !picksTopic(choice, topic.name, name) || residency.bar(topic.name, name) !== undefined)
      return [];
    return { source: source.placeOf(topic), target: name };
  });
}
