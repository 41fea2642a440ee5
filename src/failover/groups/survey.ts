import { BrokerError } from '../../kafka/errors.ts';
import { fetchCommits, type GroupCommit, listGroups } from '../../kafka/groups.ts';
import { KferryError, present } from '../../model/errors.ts';
import { STATE_TOPIC_PREFIX } from '../../model/topics.ts';
import type { OriginId } from '../../routes/origin.ts';
import { originAt } from '../../routes/route.ts';
import type { Atlas, Charts, Pair } from '../map/atlas.ts';
import type { Site } from '../map/site.ts';
import { type Arrival, arrive, depart, type Position } from '../map/translation.ts';
import { commitsIn, type Sighting, updatePosition } from './decide.ts';
import { isMarked, parseMark } from './mark.ts';
import type { GroupPosition, PositionId } from './position.ts';
import type { Store } from './store.ts';

export interface SurveyRequest {
  atlas: Atlas;
  source: Site;
  target: Site;
  /** The target's. */
  store: Store;
  pairs: readonly Pair[];
  wants: (group: string) => boolean;
  /** Whether a commit that group sync made for this home travels on. It follows the route of the home's records. */
  passesOn?: (pair: Pair, home: OriginId) => boolean;
  thorough: boolean;
}

export interface Surveyed {
  pair: Pair;
  position: GroupPosition;
  isStored: boolean;
  arrivals: Map<number, Arrival>;
}

export interface GroupSurvey {
  /** Whether it has members on the source. */
  live: boolean;
  topics: Surveyed[];
  /** The source's topics in which it has commits of its own, and which no pair holds. */
  otherTopics: string[];
  hasCommits: boolean;
  onTarget: GroupCommit[];
  /** Why some of it, or all, could not be translated. */
  trouble?: KferryError;
}

interface Found {
  pair: Pair;
  home: OriginId;
  commits: (Position & Pick<Sighting, 'partition' | 'metadata'>)[];
}

/** Reads the wanted groups' commits on the source, and translates them. It writes nothing. */
export async function surveyGroups(request: SurveyRequest, signal: AbortSignal): Promise<Map<string, GroupSurvey>> {
  return surveySome(request, await groupsToSurvey(request, signal), signal);
}

/** `listed` is undefined for a group that the source does not list. */
export type Candidate = [group: string, listed: { live: boolean } | undefined];

export async function groupsToSurvey(
  { source, store, pairs, wants }: SurveyRequest,
  signal: AbortSignal,
): Promise<Candidate[]> {
  const listed = await listGroups(source.cluster, signal);
  // A broker that has just left lists nothing, so the stored groups are asked for by name.
  const topicIds = new Set(pairs.map(({ to }) => to.topicId));
  const stored = store.positionIds().filter(({ topicId }) => topicIds.has(topicId));
  const names = [...new Set([...listed.keys(), ...stored.map(({ group }) => group)])];
  return names
    .filter((group) => !group.startsWith(STATE_TOPIC_PREFIX) && wants(group))
    .map((group) => [group, listed.get(group)]);
}

export async function surveySome(
  request: SurveyRequest,
  candidates: readonly Candidate[],
  signal: AbortSignal,
): Promise<Map<string, GroupSurvey>> {
  const { atlas, source, target, store, pairs, thorough } = request;
  const listed = new Map(candidates);
  const onSource = await fetchCommits(source.cluster, [...listed.keys()], signal);

  // Commits name their topic, so those of a recreated one must not meet the old map.
  const used = new Set(
    onSource.values().flatMap((commits) => (commits instanceof BrokerError ? [] : commits.map(({ topic }) => topic))),
  );
  const inUse = pairs.filter(({ from }) => used.has(from.topic));
  const countOf = await source.partitionCounts(
    inUse.map(({ from }) => from),
    signal,
  );
  const byTopic = new Map(
    inUse.filter(({ from }) => countOf(from) > 0).map((pair) => [pair.from.topic, { pair, own: originAt(pair.from) }]),
  );
  const found = new Map(
    onSource
      .entries()
      .flatMap(([group, commits]) =>
        commits instanceof BrokerError ? [] : [[group, sortCommits(commits, byTopic, request)] as const],
      ),
  );
  const [charts, onTarget] = await Promise.all([
    atlas.charts(partitionsOf(found.values()), thorough, signal),
    fetchCommits(
      target.cluster,
      [...found.keys()].filter((group) => present(found.get(group)).length > 0),
      signal,
    ),
  ]);

  const nowMs = target.cluster.runtime.clock.wallMs();
  const surveys = new Map<string, GroupSurvey>();
  for (const [group, commits] of onSource) {
    const theirs = onTarget.get(group) ?? [];
    const survey: GroupSurvey = {
      live: listed.get(group)?.live ?? false,
      topics: [],
      otherTopics: [],
      hasCommits: true,
      onTarget: [],
    };
    surveys.set(group, survey);
    if (commits instanceof BrokerError || theirs instanceof BrokerError) {
      survey.trouble = [commits, theirs].find((each) => each instanceof BrokerError);
      continue;
    }
    const others = commits.filter((commit) => !byTopic.has(commit.topic) && !isMarked(commit));
    Object.assign(survey, {
      onTarget: theirs,
      hasCommits: commits.length > 0,
      otherTopics: [...new Set(others.map(({ topic }) => topic))],
    });
    for (const each of present(found.get(group))) {
      const id = { group, topicId: each.pair.to.topicId, home: each.home };
      translateTopic(id, each, survey, { before: store.position(id), charts, nowMs });
    }
    if (!listed.get(group) && commits.length === 0) surveys.delete(group);
  }
  return surveys;
}

function sortCommits(
  commits: readonly GroupCommit[],
  byTopic: ReadonlyMap<string, { pair: Pair; own: OriginId }>,
  { passesOn }: SurveyRequest,
): Found[] {
  const found = new Map<string, Found>();
  for (const { topic, partition, offset, metadata } of commits) {
    const known = byTopic.get(topic);
    if (!known) continue;
    const { pair, own } = known;
    const mark = parseMark(metadata);
    if (isMarked({ metadata }) && !(mark && passesOn?.(pair, mark.home))) continue;
    const home = mark?.home ?? own;
    const ofHome = found.getOrInsertComputed(`${home} ${topic}`, () => ({ pair, home, commits: [] }));
    ofHome.commits.push({ partition, offset, metadata: mark ? '' : metadata, byOrigin: mark?.byOrigin });
  }
  return [...found.values()];
}

function partitionsOf(groups: Iterable<Found[]>): Map<Pair, Set<number>> {
  const wanted = new Map<Pair, Set<number>>();
  for (const found of groups) {
    for (const { pair, commits } of found) {
      const partitions = wanted.getOrInsertComputed(pair, () => new Set());
      for (const { partition } of commits) partitions.add(partition);
    }
  }
  return wanted;
}

function translateTopic(
  id: PositionId,
  { pair, commits }: Found,
  survey: GroupSurvey,
  { before, charts, nowMs }: { before: GroupPosition | undefined; charts: Charts; nowMs: number },
): void {
  const arrivals = new Map<number, Arrival>();
  const partitions = commits.flatMap((commit): Sighting[] => {
    const { partition, offset, metadata } = commit;
    const chart = charts(pair, partition);
    if (chart instanceof KferryError) {
      survey.trouble ??= chart;
      return before?.partitions.filter((stored) => stored.partition === partition) ?? [];
    }
    const unread = depart(chart.paths, commit);
    const arrival = arrive(chart.destination, unread);
    arrivals.set(partition, arrival);
    return [{ partition, offset, metadata, unread, resume: arrival.offset }];
  });
  if (partitions.length === 0) return;
  const position = updatePosition(id, before, {
    partitions,
    onTarget: commitsIn(survey.onTarget, pair.to.topic),
    nowMs,
  });
  survey.topics.push({ pair, position, isStored: position === before, arrivals });
}
