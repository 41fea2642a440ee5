import { isGroupInUse } from '../../kafka/group-commit.ts';
import type { ChoreContext } from '../../mirror/chore.ts';
import { KferryError, present } from '../../model/errors.ts';
import { inSlices } from '../../model/lists.ts';
import { partitionName } from '../../model/topics.ts';
import { plural } from '../../model/units.ts';
import type { Link } from '../../routes/link.ts';
import type { OriginId } from '../../routes/origin.ts';
import { RuleMatcher, rulesOf } from '../../routes/residency.ts';
import type { StoredRule } from '../../routes/route.ts';
import { select } from '../../routes/select.ts';
import { wantsGroup } from '../choice.ts';
import type { Atlas, Pair } from '../map/atlas.ts';
import type { Site } from '../map/site.ts';
import { someOf } from '../move/plan.ts';
import { type Replacement, replaceCommits } from './commit.ts';
import { againstRivals, commitsIn, ownOffset } from './decide.ts';
import { formatMark } from './mark.ts';
import { positionKey, storePosition } from './position.ts';
import { rivalsOf } from './rivals.ts';
import { Store, VERSION } from './store.ts';
import {
  type Candidate,
  type GroupSurvey,
  groupsToSurvey,
  type Surveyed,
  type SurveyRequest,
  surveySome,
} from './survey.ts';
import { SYNC_KEY, type SyncNote, type Untranslated, untranslatedPrefix } from './sync-state.ts';

type Reason = Omit<Untranslated, 'group'>;
const GROUPS_PER_SLICE = 500;

/** Translates one flow's groups, stores their positions in the target, and commits them there. */
export class GroupSync {
  readonly #context: ChoreContext;
  readonly #atlas: Atlas;
  readonly #source: Site;
  readonly #target: Site;
  readonly #store: Store;
  readonly #residency = new RuleMatcher();
  #rules: StoredRule[] = [];
  #announced = new Map<string, Reason>();
  #matched: boolean | undefined;

  constructor(context: ChoreContext, atlas: Atlas) {
    this.#context = context;
    this.#atlas = atlas;
    this.#source = atlas.add(context.source);
    this.#target = atlas.add(context.target);
    this.#store = new Store(context.target);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { flow, target } = this.#context;
    const links = this.#flowing();
    if (links.length === 0) return;
    const syncedAtMs = target.runtime.clock.wallMs();
    await Promise.all([this.#source.read(signal), this.#target.read(signal), this.#store.read(signal)]);
    this.#rules = [...rulesOf(this.#context.config), ...this.#source.state.rules()];
    const pairs = new Map(
      links.map((link) => [{ from: this.#source.placeOf(link.source), to: this.#target.placeOf(link.target) }, link]),
    );
    const ends = { atlas: this.#atlas, source: this.#source, target: this.#target, store: this.#store };
    const passesOn = (pair: Pair, home: OriginId) => pairs.get(pair)?.forwards.has(home) ?? false;
    const request = {
      ...ends,
      pairs: [...pairs.keys()],
      wants: (group: string) => wantsGroup(flow.mirror, group),
      passesOn,
      thorough: false,
    };
    const candidates = await groupsToSurvey(request, signal);
    const { count, reasons, listable } = await this.#translate(request, candidates, links, signal);
    this.#announce(count, reasons);
    await this.#store.write(this.#reasonChanges(listable), signal);
    const groups = flow.mirror.groups.map(({ source }) => source);
    const excludeGroups = flow.mirror.excludeGroups.map(({ source }) => source);
    this.#context.put(SYNC_KEY, {
      version: VERSION,
      syncedAtMs,
      count,
      groups,
      excludeGroups,
    } satisfies SyncNote);
  }

  /** A slice at a time, which bounds both memory and the pauses of the copy loop, whose thread this shares. */
  async #translate(
    request: SurveyRequest,
    candidates: readonly Candidate[],
    links: readonly Link[],
    signal: AbortSignal,
  ) {
    const guard = this.#guardFor(links);
    const write = (changes: Map<string, object | undefined>) =>
      this.#store.update(() => {
        guard();
        return changes;
      }, signal);
    const ours = new Map(links.map((link) => [link.target.id, link]));
    const stored = this.#store.positionIds().filter(({ topicId, home }) => ours.get(topicId)?.forwards.has(home));
    const unseen = new Map(stored.map((id) => [positionKey(id), id.group]));
    const troubled = new Set<string>();
    const outcome = { count: 0, reasons: new Map<string, Reason>(), listable: new Map<string, Reason>() };
    for (const slice of inSlices(candidates, GROUPS_PER_SLICE)) {
      const surveys = await surveySome(request, slice, signal);
      const topics = [...surveys.values()].flatMap((survey) => survey.topics);
      for (const { position } of topics) unseen.delete(positionKey(position));
      const changed = topics.filter(({ isStored }) => !isStored).map(({ position }) => position);
      await write(new Map(changed.map((position) => [positionKey(position), storePosition(position)])));
      for (const [group, reason] of await this.#commit(surveys, { guard, signal })) {
        const survey = present(surveys.get(group));
        if (survey.trouble) troubled.add(group);
        outcome.reasons.set(group, reason);
        // A group that reads only what must stay where it is leaves no trace in the target, not even its name.
        if (survey.topics.length > 0 || !survey.otherTopics.some((topic) => this.#isBound(topic)))
          outcome.listable.set(group, reason);
      }
      outcome.count += surveys.size;
    }
    const gone = [...unseen].filter(([, group]) => !troubled.has(group));
    await write(new Map(gone.map(([key]) => [key, undefined])));
    return outcome;
  }

  #flowing(): Link[] {
    return this.#context.links().filter(({ held }) => held !== 'failed-over');
  }

  /** A failover takes the lease away, and by the time that it is back, the links show the hold. */
  #guardFor(links: readonly Link[]): () => void {
    let checked = this.#context.links();
    return () => {
      const now = this.#context.links();
      const flowing = now === checked ? undefined : new Set(this.#flowing().map(({ source }) => source.id));
      checked = now;
      if (this.#context.hasLease() && links.every(({ source }) => flowing?.has(source.id) ?? true)) return;
      checked = [];
      throw new KferryError({
        code: 'CLAIM_LOST',
        message: 'This worker lost its turn to translate groups, or one of their topics, half way.',
        remedy: 'Whoever has the turn now goes on. If no mirror is running, run it again.',
      });
    };
  }

  async #commit(surveys: ReadonlyMap<string, GroupSurvey>, options: { guard: () => void; signal: AbortSignal }) {
    const { target } = this.#context;
    const reasons = new Map<string, Reason>();
    const replacements = new Map<string, Replacement[]>();
    const linked = new Set(this.#context.links().map(({ source }) => source.name));
    for (const [group, survey] of surveys) {
      const wanted = survey.topics.flatMap((topic) => this.#commitsFor(topic, survey));
      const own = wanted.find(({ replaces }) => ownOffset(replaces) !== undefined);
      const reason = this.#shortfall(survey, linked) ?? (own && ownCommit(own, target.name));
      if (reason) reasons.set(group, reason);
      const isNews = ({ offset, metadata, replaces }: Replacement) =>
        ownOffset(replaces) === undefined && (replaces?.offset !== offset || replaces.metadata !== metadata);
      replacements.set(group, wanted.filter(isNews));
    }
    for (const [group, failure] of await replaceCommits(target, replacements, options)) {
      const inUse = failure === 'changed' || isGroupInUse(failure);
      reasons.set(
        group,
        inUse
          ? { code: 'in-use', reason: `It is in use on ${target.name}.` }
          : { code: 'failed', reason: failure.message },
      );
    }
    return reasons;
  }

  #commitsFor({ pair, position, arrivals }: Surveyed, survey: GroupSurvey): Replacement[] {
    const { topic } = pair.to;
    const onTarget = commitsIn(survey.onTarget, topic);
    const rivals = rivalsOf(position, this.#target.inflowsInto(pair.to), this.#store);
    const isRing = this.#context.flow.mirror.shape.kind === 'ring';
    return position.partitions.flatMap((at) => {
      const { partition } = at;
      const arrival = arrivals.get(partition);
      const { superseded, ceiling } = againstRivals(position, at, rivals);
      if (!arrival || superseded || ceiling < arrival.offset) return [];
      if (ceiling === arrival.offset && onTarget.get(partition)?.offset === ceiling) return [];
      const metadata = formatMark({ home: position.home, byOrigin: isRing ? arrival.byOrigin : undefined });
      return [{ topic, partition, offset: arrival.offset, metadata, replaces: onTarget.get(partition) }];
    });
  }

  #shortfall(
    { trouble, hasCommits, topics, otherTopics }: GroupSurvey,
    linked: ReadonlySet<string>,
  ): Reason | undefined {
    const { flow, source } = this.#context;
    if (trouble) return { code: 'failed', reason: trouble.message };
    if (!hasCommits) return { code: 'no-commits', reason: `It has committed nothing on ${source.name}.` };
    const uncopied = otherTopics.filter((topic) => !linked.has(topic));
    const meant = uncopied.find((topic) => !this.#isBound(topic) && select(flow.mirror, topic).kind === 'selected');
    if (meant !== undefined) return { code: 'not-copied', reason: `Its topic ${meant} is not being copied.` };
    if (topics.length > 0 || uncopied.length === 0) return undefined;
    return { code: 'not-copied', reason: 'This mirror copies none of its topics.' };
  }

  #isBound(topic: string): boolean {
    return this.#residency.binding(this.#rules, [topic]).length > 0;
  }

  #reasonChanges(reasons: ReadonlyMap<string, Reason>) {
    const prefix = untranslatedPrefix(this.#context.journal);
    const changes = new Map<string, object | undefined>(this.#store.keysUnder(prefix).map((key) => [key, undefined]));
    for (const [group, reason] of reasons) {
      if ((this.#store.get(prefix + group) as Reason | undefined)?.reason === reason.reason)
        changes.delete(prefix + group);
      else changes.set(prefix + group, reason);
    }
    return changes;
  }

  #announce(count: number, reasons: Map<string, Reason>): void {
    const { log, flow } = this.#context;
    const matched = count > 0;
    if (matched !== this.#matched && matched) log.info(`Translating ${plural(count, 'group')}.`);
    if (matched !== this.#matched && !matched)
      log.warn(`No group in the source matches ${flow.mirror.groups.map(({ source }) => source).join(', ')}.`);
    this.#matched = matched;

    const news = [...reasons].filter(([group, { code }]) => this.#announced.get(group)?.code !== code);
    for (const [reason, same] of Map.groupBy(news, ([, { reason }]) => reason)) {
      log.warn(
        `Not translating ${same.length === 1 ? 'group' : 'groups'} ${someOf(same.map(([group]) => group))}: ${reason}`,
      );
    }
    this.#announced = reasons;
  }
}

function ownCommit(commit: Replacement, cluster: string): Reason {
  const reason = `It has its own commit for ${partitionName(commit)} on ${cluster}, which only failover, failback and cutover replace.`;
  return { code: 'own-commit', reason };
}
