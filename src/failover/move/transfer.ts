import { BrokerError } from '../../kafka/errors.ts';
import { isGroupInUse } from '../../kafka/group-commit.ts';
import { fetchCommits, listGroups } from '../../kafka/groups.ts';
import type { KferryError } from '../../model/errors.ts';
import type { Choice } from '../choice.ts';
import { replaceCommits } from '../groups/commit.ts';
import { type GroupPosition, positionKey, storePosition } from '../groups/position.ts';
import { rivalsOf } from '../groups/rivals.ts';
import type { Store } from '../groups/store.ts';
import type { GroupSurvey } from '../groups/survey.ts';
import type { Pair } from '../map/atlas.ts';
import type { Site } from '../map/site.ts';
import { type Decision, decideMove, type GroupMove, oncePerGroup, type Unmoved } from './plan.ts';

/** What a failover, a failback and a cutover have in common. */
export interface MovePlan {
  from: string;
  to: string;
  groups: GroupMove[];
  /** Groups that are not moved, or not in all of their partitions. */
  unmoved: Unmoved[];
  warnings: string[];
}

export interface MoveOptions<Plan> extends Choice {
  /** Sees the plan before anything changes, and before it is refused. */
  onPlan?: (plan: Plan) => void | Promise<void>;
  /** False ends the run with nothing changed. Without it, the plan is carried out. */
  approve?: () => boolean | Promise<boolean>;
  /** Hears of each step that takes time. */
  onStep?: (message: string) => void;
}

export type MoveResult<Plan> = Plan & {
  /** False when the plan was not approved. */
  done: boolean;
  /** Groups that an error kept from being read, placed or committed. Running the same again retries them. */
  failed: Unmoved[];
};

export async function approved<Plan>(
  options: MoveOptions<Plan>,
  plan: Plan,
  obstacle: KferryError | undefined,
): Promise<boolean> {
  await options.onPlan?.(plan);
  if (obstacle) throw obstacle;
  return (await options.approve?.()) ?? true;
}

export interface Located {
  pair: Pair;
  position: GroupPosition;
}

export function troublesIn(surveys: ReadonlyMap<string, GroupSurvey>): Unmoved[] {
  return [...surveys].flatMap(([group, { trouble }]) => (trouble ? { group, reason: trouble.message } : []));
}

/** The groups that read the topics, and have members on the source. */
export function liveIn(surveys: ReadonlyMap<string, GroupSurvey>): string[] {
  return [...surveys].filter(([, { live, topics }]) => live && topics.length > 0).map(([group]) => group);
}

export function positionsIn(surveys: ReadonlyMap<string, GroupSurvey>): Located[] {
  return [...surveys.values()].flatMap(({ topics }) => topics);
}

/** Groups on their way to one cluster. Planning it takes that cluster alone. */
export class Transfer {
  readonly groups: GroupMove[];
  readonly unmoved: Unmoved[];
  /** Those of `unmoved` that an error keeps back. */
  readonly troubles: Unmoved[];
  /** Those that have members on the target. */
  readonly blocked: string[];
  readonly #target: Site;
  readonly #store: Store;
  readonly #located: readonly Located[];
  readonly #decisions: readonly Decision[];

  private constructor(target: Site, store: Store, located: readonly Located[], decisions: Decision[]) {
    this.#target = target;
    this.#store = store;
    this.#located = located;
    this.#decisions = decisions;
    this.groups = decisions.map(({ move }) => move).filter(({ partitions }) => partitions.length > 0);
    this.troubles = decisions.flatMap(({ move, fault }) => (fault ? { group: move.group, reason: fault.message } : []));
    this.unmoved = oncePerGroup(
      decisions.flatMap(({ move, shortfall }) => (shortfall ? { group: move.group, reason: shortfall } : [])),
      this.troubles,
    );
    this.blocked = decisions.filter(({ blocked }) => blocked).map(({ move }) => move.group);
  }

  static async plan(target: Site, store: Store, located: readonly Located[], signal: AbortSignal): Promise<Transfer> {
    const byGroup = Map.groupBy(located, ({ position }) => position.group);
    const slices = [...Map.groupBy(located, ({ pair }) => pair.to)].map(([place, ofTopic]) => ({
      place,
      partitions: new Set(ofTopic.flatMap(({ position }) => position.partitions.map(({ partition }) => partition))),
    }));
    const [destinationOf, listed, onTarget] = await Promise.all([
      target.destinations(slices, true, signal),
      listGroups(target.cluster, signal),
      fetchCommits(target.cluster, [...byGroup.keys()], signal),
    ]);
    const decisions = [...byGroup.keys()].sort().map((group): Decision => {
      const commits = onTarget.get(group) ?? [];
      if (commits instanceof BrokerError)
        return { move: { group, partitions: [] }, commits: [], blocked: false, fault: commits };
      const standings = (byGroup.get(group) ?? []).map((each) => ({
        ...each,
        rivals: rivalsOf(each.position, target.inflowsInto(each.pair.to), store),
      }));
      const facts = { group, standings, commits, live: listed.get(group)?.live ?? false };
      return decideMove(facts, ({ to }, partition) => destinationOf(to, partition));
    });
    return new Transfer(target, store, located, decisions);
  }

  /** Stores its intent with the other entries first, so that a second run can tell a moved group's progress from an old commit. */
  async commit(entries: Iterable<[string, object]>, signal: AbortSignal): Promise<Unmoved[]> {
    const { cluster } = this.#target;
    const unmarked = this.#located.filter(({ position }) => !position.moved);
    const intents = unmarked.map(
      ({ position }) => [positionKey(position), storePosition({ ...position, moved: true })] as const,
    );
    await this.#store.write(new Map([...intents, ...entries]), signal);
    const replacements = new Map(this.#decisions.map(({ move, commits }) => [move.group, commits]));
    const failures = await replaceCommits(cluster, replacements, { signal });
    const refused = [...failures].map(([group, failure]) => ({
      group,
      reason:
        failure === 'changed' || isGroupInUse(failure)
          ? `It came into use on ${cluster.name} meanwhile.`
          : failure.message,
    }));
    return oncePerGroup(this.troubles, refused);
  }
}
