import { KferryError, present, refusal } from '../model/errors.ts';
import { partitionName, type TopicPartition } from '../model/topics.ts';
import { originAt } from '../routes/route.ts';
import { type Choice, NEVER, noRoutes, picksGroup, picksInflow } from './choice.ts';
import { surveyGroups } from './groups/survey.ts';
import { Atlas, type Pair } from './map/atlas.ts';
import type { Site } from './map/site.ts';
import { type Arrival, arrive, depart } from './map/translation.ts';
import { Outlook } from './move/outlook.ts';
import { byPartition, type GroupMove, type Unmoved } from './move/plan.ts';
import { recordOf } from './move/record.ts';
import { type Reached, reachTarget, sourceIds } from './move/source.ts';
import { openRecord } from './move/stop-routes.ts';
import { residencyBetween } from './residency.ts';

/** The offset of the next record to read, as in a commit. */
export interface SourcePosition extends TopicPartition {
  offset: number;
}

export interface TranslatedOffset extends TopicPartition, Pick<Arrival, 'offset' | 'rereads' | 'note'> {
  source: SourcePosition;
}

/** For applications that keep their own offsets. Along a one-way mirror it works with the source gone. */
export async function translateOffsets(
  options: Choice,
  positions: readonly SourcePosition[],
): Promise<TranslatedOffset[]> {
  const { signal = NEVER } = options;
  using atlas = new Atlas(options);
  const reached = await reachTarget(atlas, options, signal);
  const { source, target, store } = reached;
  if (source instanceof KferryError) return await fromTargetAlone(options, reached, positions, signal);

  const pairs = new Map(pairsBetween(options, source, target).map((pair) => [pair.from.topic, pair]));
  const countOf = await source.partitionCounts(
    [...pairs.values()].map(({ from }) => from),
    signal,
  );
  const pairFor = ({ topic }: SourcePosition) => {
    const pair = pairs.get(topic);
    if (!pair || countOf(pair.from) === 0) throw notMirrored(topic, options);
    return pair;
  };
  const wanted = new Map(
    Map.groupBy(positions, pairFor)
      .entries()
      .map(([pair, some]) => [pair, new Set(some.map(({ partition }) => partition))]),
  );
  const charts = await atlas.charts(wanted, true, signal);
  return positions.map((position) => {
    const pair = pairFor(position);
    const chart = charts(pair, position.partition);
    if (chart instanceof KferryError) throw chart;
    const producersMoved = target.inflowsInto(pair.to).some((inflow) => openRecord(store, inflow));
    return answer(position, pair.to.topic, arrive(chart.destination, depart(chart.paths, position), producersMoved));
  });
}

function answer(source: SourcePosition, topic: string, { offset, rereads, note }: Arrival): TranslatedOffset {
  return { source, topic, partition: source.partition, offset, rereads, note };
}

async function fromTargetAlone(
  options: Choice,
  reached: Reached,
  positions: readonly SourcePosition[],
  signal: AbortSignal,
): Promise<TranslatedOffset[]> {
  const { target, store } = reached;
  const ids = sourceIds(options, reached);
  if (ids.size === 0) throw reached.source;
  const inflows = target
    .liveInflows()
    .filter((inflow) => ids.has(inflow.route.source.clusterId) && picksInflow(options, inflow));
  const byTopic = new Map(inflows.map((inflow) => [inflow.source.name, inflow]));
  const inflowFor = ({ topic }: SourcePosition) => byTopic.get(topic) ?? raise(notMirrored(topic, options));
  const destinationOf = await target.destinations(
    positions.map((each) => ({ place: inflowFor(each).into, partitions: [each.partition] })),
    true,
    signal,
  );
  return positions.map((position) => {
    const { partition, offset } = position;
    const inflow = inflowFor(position);
    const destination = destinationOf(inflow.into, partition);
    if (destination instanceof KferryError) throw destination;
    const lastReturn = recordOf(store, inflow)?.lastReturn;
    if (inflow.route.shape !== 'one-way' || inflow.route.returns || offset < (lastReturn?.source[partition] ?? 0))
      throw needsSource(position, options);
    const unread = new Map(inflow.origins.values().map((origin) => [origin, offset]));
    if (lastReturn) unread.set(originAt(inflow.into), lastReturn.target[partition] ?? 0);
    return answer(position, inflow.target.name, arrive(destination, unread, openRecord(store, inflow) !== undefined));
  });
}

function raise(error: KferryError): never {
  throw error;
}

export interface TranslatedGroups {
  groups: GroupMove[];
  untranslated: Unmoved[];
  /** If not, the answers are from the positions that group sync last stored. */
  sourceAnswered: boolean;
}

/** Where the chosen groups would resume. It commits nothing. */
export async function translateGroups(options: Choice): Promise<TranslatedGroups> {
  const { signal = NEVER } = options;
  using atlas = new Atlas(options);
  const reached = await reachTarget(atlas, options, signal);
  const { source, target, store } = reached;
  if (source instanceof KferryError) {
    if (sourceIds(options, reached).size === 0) throw source;
    const { plan } = await new Outlook(options, reached, signal).look();
    return { groups: plan.groups, untranslated: plan.unmoved, sourceAnswered: false };
  }
  const residency = residencyBetween(options, source, target);
  const pairs = pairsBetween(options, source, target).filter(
    ({ from, to }) => residency.bar(from.topic, to.topic) === undefined,
  );
  if (pairs.length === 0) throw noRoutes(options, target);
  const wants = (group: string) => picksGroup(options, group);
  const surveys = await surveyGroups({ atlas, source, target, store, pairs, wants, thorough: true }, signal);
  const result: TranslatedGroups = { groups: [], untranslated: [], sourceAnswered: true };
  for (const group of [...surveys.keys()].sort()) {
    const { topics, trouble } = present(surveys.get(group));
    const partitions = topics.flatMap(({ pair, position, arrivals }) =>
      position.partitions.flatMap(({ partition, offset: sourceOffset }) => {
        const arrival = arrivals.get(partition);
        return arrival
          ? {
              topic: pair.to.topic,
              partition,
              sourceOffset,
              offset: arrival.offset,
              rereads: arrival.rereads,
              lag: arrival.lag,
              note: arrival.note,
            }
          : [];
      }),
    );
    if (partitions.length > 0) result.groups.push({ group, partitions: partitions.sort(byPartition) });
    const reason =
      trouble?.message ??
      (partitions.length === 0 ? `It has no commit of its own in a topic that ${options.to.name} shares.` : undefined);
    if (reason !== undefined) result.untranslated.push({ group, reason });
  }
  return result;
}

/** The topics of one cluster that share records with a topic of another, whichever way they were copied. */
function pairsBetween(choice: Choice, source: Site, target: Site): Pair[] {
  const upstream = (site: Site, other: Site) =>
    site
      .liveInflows()
      .filter((inflow) => picksInflow(choice, inflow))
      .flatMap(({ route, into }) =>
        route.carries.flatMap(({ path }) =>
          path.filter(({ clusterId }) => clusterId === other.cluster.id).map((from) => ({ from, to: into })),
        ),
      );
  const pairs = [
    ...upstream(source, target).map(({ from, to }) => ({ from: to, to: from })),
    ...upstream(target, source),
  ];
  return [...new Map(pairs.map((pair) => [pair.from.topicId, pair])).values()];
}

function notMirrored(topic: string, { from, to }: Choice): KferryError {
  return refusal({
    code: 'NO_ROUTE',
    message: `No mirror has copied the topic ${topic} of ${from.name} to ${to.name}, or from there.`,
    remedy: `Give the topic by its name on ${from.name}. "kferry explain" shows where a topic goes.`,
  });
}

function needsSource(position: SourcePosition, { from, to }: Choice): KferryError {
  return new KferryError({
    code: 'SOURCE_NEEDED',
    message: `${from.name} does not answer, and only it knows which records of other clusters lie below offset ${position.offset} of ${partitionName(position)}.`,
    remedy: `Commit such offsets to a group that the mirror translates, and ${to.name} will have their translations when ${from.name} is gone.`,
  });
}
