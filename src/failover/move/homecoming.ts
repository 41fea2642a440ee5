import { originAt } from '../../routes/route.ts';
import { type Replacement, replaceCommits } from '../groups/commit.ts';
import { commitsIn, ownOffset } from '../groups/decide.ts';
import { formatMark } from '../groups/mark.ts';
import { positionKey, storePosition } from '../groups/position.ts';
import type { Store } from '../groups/store.ts';
import { type GroupSurvey, type Surveyed, surveyGroups } from '../groups/survey.ts';
import type { Atlas, Pair } from '../map/atlas.ts';
import { topicOf } from '../map/inflow.ts';
import type { Site } from '../map/site.ts';
import type { GroupMove, Unmoved } from './plan.ts';
import { awayPrefix, type FailoverRecord, recordOf } from './record.ts';
import { type Located, liveIn, positionsIn, Transfer, troublesIn } from './transfer.ts';

export interface Home {
  site: Site;
  store: Store;
}

interface Journey {
  atlas: Atlas;
  standby: Home;
  first: Home;
  /** From the standby's topics to the first cluster's. */
  pairs: readonly Pair[];
  wants: (group: string) => boolean;
}

/** Brings groups back from the standby to the cluster that they were failed over from. */
export class Homecoming {
  readonly #journey: Journey;

  constructor(journey: Journey) {
    this.#journey = journey;
  }

  async plan(signal: AbortSignal) {
    const { atlas, standby, first, pairs, wants } = this.#journey;
    await Promise.all([standby, first].flatMap(({ site, store }) => [site.read(signal), store.read(signal)]));
    const ends = { atlas, source: standby.site, target: first.site, store: first.store };
    const surveys = await surveyGroups({ ...ends, pairs, wants, thorough: true }, signal);
    const located = [...surveys.values()].flatMap((survey) =>
      survey.topics.map((topic) =>
        withOwnProgress(
          topic,
          survey,
          recordOf(standby.store, { source: topicOf(topic.pair.to), target: topicOf(topic.pair.from) }),
        ),
      ),
    );
    const transfer = await Transfer.plan(first.site, first.store, located, signal);
    const troubles = troublesIn(surveys);
    return { transfer, located, troubles, live: liveIn(surveys), unmoved: [...troubles, ...transfer.unmoved] };
  }

  async move(signal: AbortSignal): Promise<{ groups: GroupMove[]; unmoved: Unmoved[]; failed: Unmoved[] }> {
    const { transfer, located, troubles, unmoved } = await this.plan(signal);
    const failed = [...(await transfer.commit([], signal)), ...troubles];
    const behind = new Set([...failed, ...unmoved].map(({ group }) => group));
    await this.#follow(
      located.filter(({ position }) => !behind.has(position.group)),
      signal,
    );
    return { groups: transfer.groups, unmoved, failed };
  }

  /** Leaves the standby as group sync would have: its commits marked, so that sync may replace them, and ready for the next failover. */
  async #follow(moved: readonly Located[], signal: AbortSignal): Promise<void> {
    const { atlas, standby, first } = this.#journey;
    const byGroup = Map.groupBy(moved, ({ position }) => position.group);
    const pairs = this.#journey.pairs.map(({ from, to }) => ({ from: to, to: from }));
    const ends = { atlas, source: first.site, target: standby.site, store: standby.store };
    const surveys = await surveyGroups(
      { ...ends, pairs, wants: (group) => byGroup.has(group), thorough: true },
      signal,
    );
    const positions = positionsIn(surveys).map(
      ({ position }) => [positionKey(position), storePosition({ ...position, moved: false })] as const,
    );
    await standby.store.write(new Map(positions), signal);

    const marks = new Map(byGroup.entries().map(([group, topics]) => [group, topics.flatMap(marksFor)]));
    const unmarked = await replaceCommits(standby.site.cluster, marks, { signal });
    const done = moved.filter(({ position }) => !unmarked.has(position.group));
    await first.store.write(new Map(done.map(({ position }) => [positionKey(position), undefined])), signal);
    const away = done.map(({ position }) => awayPrefix(first.site.cluster.id) + position.group);
    await standby.store.write(
      new Map(away.filter((key) => standby.store.get(key)).map((key) => [key, undefined])),
      signal,
    );
  }
}

function marksFor({ pair, position }: Located): Replacement[] {
  const mark = formatMark({ home: originAt(pair.to) });
  return position.partitions.map(({ partition, offset, metadata }) => {
    const replaces = { topic: pair.from.topic, partition, offset, metadata };
    return { ...replaces, metadata: mark, replaces };
  });
}

/**
 * Stranded records were out of the standby's reach, so its commit says nothing of them. The group resumes at the
 * first that was set aside, and after those that it had read before the disaster. One that is further back, perhaps
 * because it was rewound, stays there.
 */
function withOwnProgress(
  { pair, position }: Surveyed,
  { onTarget }: GroupSurvey,
  record: FailoverRecord | undefined,
): Located {
  if (!record || record.returned) return { pair, position };
  const origin = originAt(pair.to);
  const commits = commitsIn(onTarget, pair.to.topic);
  const partitions = position.partitions.map((at) => {
    const [unread, strandedFrom] = [at.unread.get(origin), record.strandedFrom[at.partition] ?? 0];
    if (unread === undefined || unread < strandedFrom) return at;
    const own = ownOffset(commits.get(at.partition)) ?? 0;
    const aside = record.setAside.filter(
      ([partition, from, to]) => partition === at.partition && from >= strandedFrom && to > own,
    );
    const next = Math.max(own, Math.min(unread, ...aside.map(([, from]) => from)));
    return { ...at, unread: new Map(at.unread).set(origin, next) };
  });
  return { pair, position: { ...position, partitions } };
}
