import { KferryError, messageOf } from '../../model/errors.ts';
import { originAt, ownerOf } from '../../routes/route.ts';
import { type Choice, chosenGroups, noRoutes, picksGroup, picksInflow } from '../choice.ts';
import { positionKey } from '../groups/position.ts';
import { surveyGroups } from '../groups/survey.ts';
import { noteIn, SYNC_KEY, untranslatedIn } from '../groups/sync-state.ts';
import type { Pair } from '../map/atlas.ts';
import type { Inflow } from '../map/inflow.ts';
import { residencyBetween } from '../residency.ts';
import { offsetsIn } from './ends.ts';
import { oncePerGroup, someOf, type Unmoved } from './plan.ts';
import { type Reached, sourceIds, withinTime } from './source.ts';
import { type Stranded, strandedOn } from './stranded.ts';
import { type Located, liveIn, type MovePlan, positionsIn, Transfer, troublesIn } from './transfer.ts';

const SURVEY_MS = 6000;

export interface FailoverPlan extends MovePlan {
  /** Whether the source answered. If not, the groups are as of `syncedAtMs`. */
  sourceAnswered: boolean;
  syncedAtMs: number | undefined;
  stranded: Stranded[];
  /** The source topics whose one-way mirror is stopped. */
  stops: string[];
}

/** What a failover would do, going by the target and, if it answers, the source. */
export class Outlook {
  readonly sourceIds: ReadonlySet<string>;
  readonly oneWay: Inflow[];
  readonly #options: Choice;
  readonly #parts: Reached;
  readonly #signal: AbortSignal;
  /** The routes that bring the source's own records, straight or through other clusters. */
  readonly #inflows: Inflow[];
  readonly #direct: Inflow[];
  readonly #pairs: Pair[];

  constructor(options: Choice, parts: Reached, signal: AbortSignal) {
    const { target } = parts;
    [this.#options, this.#parts, this.#signal] = [options, parts, signal];
    const ids = sourceIds(options, parts);
    const pairsOf = ({ route, into }: Inflow) =>
      route.carries.flatMap(({ path: [from] }) => (from && ids.has(from.clusterId) ? { from, to: into } : []));
    this.sourceIds = ids;
    this.#inflows = target
      .liveInflows()
      .filter((inflow) => !inflow.route.returns && pairsOf(inflow).length > 0 && picksInflow(options, inflow));
    if (this.#inflows.length === 0) throw noRoutes(options, target);
    this.#pairs = this.#inflows.flatMap(pairsOf);
    this.#direct = this.#inflows.filter(({ route }) => ids.has(route.source.clusterId));
    this.oneWay = this.#direct.filter(({ route }) => route.shape === 'one-way');
  }

  async look(): Promise<{ plan: FailoverPlan; transfer: Transfer; troubles: Unmoved[] }> {
    const { target, store } = this.#parts;
    const { from, to } = this.#options;
    const journals = [...new Set(this.#inflows.map(({ route }) => ownerOf(route)))];
    await target.maps.flows.catchUp(journals, this.#signal);
    const fresh = await this.#askSource();
    const located = [
      ...new Map(
        [...this.#stored(), ...(fresh?.located ?? [])].map((each) => [positionKey(each.position), each]),
      ).values(),
    ];
    const transfer = await Transfer.plan(target, store, located, this.#signal);
    const stranded = await strandedOn(target, this.#direct, { ends: fresh?.ends, located }, this.#signal);

    const moving = new Set(located.map(({ position }) => position.group));
    const untranslated = journals
      .flatMap((journal) => untranslatedIn(store, journal))
      .filter(
        ({ group, code }) => picksGroup(this.#options, group) && (!moving.has(group) || (code === 'failed' && !fresh)),
      )
      .filter(({ code }) => code !== 'own-commit' && code !== 'in-use');
    const plain = ({ group, reason }: Unmoved): Unmoved => ({ group, reason });
    // These may have a position that is now lost. The other untranslated groups have none in what was copied.
    const troubles = (fresh?.troubles ?? untranslated.filter(({ code }) => code === 'failed').map(plain)).filter(
      ({ group }) => !moving.has(group),
    );
    const times = journals.flatMap((journal) => noteIn(target.maps.flows, journal, SYNC_KEY)?.syncedAtMs ?? []);
    const plan = {
      from: from.name,
      to: to.name,
      groups: transfer.groups,
      unmoved: oncePerGroup(transfer.unmoved, untranslated.map(plain), troubles),
      sourceAnswered: fresh !== undefined,
      syncedAtMs: times.length > 0 ? Math.min(...times) : undefined,
      stranded,
      stops: this.oneWay.map(({ source }) => source.name),
      warnings: this.#warnings(fresh?.live ?? [], moving),
    };
    return { plan, transfer, troubles };
  }

  #stored(): Located[] {
    const { store } = this.#parts;
    const pairs = new Map(this.#pairs.map((pair) => [`${pair.to.topicId}/${originAt(pair.from)}`, pair]));
    return store.positionIds().flatMap((id) => {
      const pair = pairs.get(`${id.topicId}/${id.home}`);
      const position = pair && picksGroup(this.#options, id.group) && store.position(id);
      return position ? { pair, position } : [];
    });
  }

  async #askSource() {
    const { atlas, target, store, source } = this.#parts;
    if (source instanceof KferryError || !this.sourceIds.has(source.cluster.id)) return undefined;
    const options = this.#options;
    const residency = residencyBetween(options, source, target);
    const pairs = this.#pairs.filter(({ from, to }) => residency.bar(from.topic, to.topic) === undefined);
    const wants = chosenGroups(options, this.#inflows, [options.from, options.to], target);
    const answer = await withinTime(target.cluster.runtime.clock, SURVEY_MS, this.#signal, async (soon) => {
      const surveys = await surveyGroups({ atlas, source, target, store, pairs, wants, thorough: true }, soon);
      const ends = await offsetsIn(
        source,
        this.#direct.map(({ route }) => route.source),
        'committed-end',
        soon,
      );
      return { located: positionsIn(surveys), ends, live: liveIn(surveys), troubles: troublesIn(surveys) };
    });
    if (!(answer instanceof KferryError)) return answer;
    this.#parts.source = answer;
    return undefined;
  }

  #warnings(live: readonly string[], moving: ReadonlySet<string>): string[] {
    const { from, to, groups = [] } = this.#options;
    const { source } = this.#parts;
    const unmatched = groups.filter((pattern) => !moving.values().some(pattern.matches));
    return [
      ...(source instanceof KferryError ? [`Going by what ${to.name} has stored. ${messageOf(source)}`] : []),
      ...(live.length > 0
        ? [`Still running on ${from.name}: ${someOf(live)}. What they read from now on, they read again on ${to.name}.`]
        : []),
      ...unmatched.map((pattern) => `No group with a known position matches ${pattern.source}.`),
      ...(moving.size === 0 && groups.length === 0
        ? [`No group's position is known, so none is moved. A mirror translates only its "groups".`]
        : []),
    ];
  }
}
