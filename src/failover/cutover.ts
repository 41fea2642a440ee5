import { KferryError, refusal } from '../model/errors.ts';
import { plural } from '../model/units.ts';
import { ownerOf } from '../routes/route.ts';
import { chosenGroups, inflowsFrom, NEVER, noRoutes, pairOf } from './choice.ts';
import { Store } from './groups/store.ts';
import { surveyGroups } from './groups/survey.ts';
import { Atlas } from './map/atlas.ts';
import type { Inflow } from './map/inflow.ts';
import { catchUp, unservedFlows } from './move/catch-up.ts';
import type { Leg } from './move/copier.ts';
import { type Offsets, QUIET_MS, watchWrites, writtenSince } from './move/ends.ts';
import { groupsAreLive, someOf } from './move/plan.ts';
import { awayPrefix } from './move/record.ts';
import { holdOf, stopRoutes } from './move/stop-routes.ts';
import { strandedOn } from './move/stranded.ts';
import {
  approved,
  liveIn,
  type MoveOptions,
  type MovePlan,
  type MoveResult,
  positionsIn,
  Transfer,
  troublesIn,
} from './move/transfer.ts';
import { residencyBetween } from './residency.ts';
import { unroutedTopics } from './unrouted.ts';
import { type CheckOptions, checksFor, runChecks, type Verification } from './verify/checks.ts';

export interface CutoverPlan extends MovePlan {
  /** `lag` is the offsets that are still to be copied. */
  topics: { topic: string; target: string; lag: number }[];
  /** Where clients are to connect. */
  bootstrap: string;
  /** In a result. If it lists differences, nothing was moved. */
  verification?: Verification;
}

export interface CutoverOptions extends MoveOptions<CutoverPlan>, Pick<CheckOptions, 'ignoreLocal'> {
  /** False leaves out the comparison of the two clusters. */
  verify?: boolean | undefined;
  /** How long the source must take no record for its producers to count as stopped. */
  quietMs?: number | undefined;
}

/** Finishes a migration: once clients have left the source, it completes and verifies the copy, and moves the groups. Safe to repeat. */
export async function cutover(options: CutoverOptions): Promise<MoveResult<CutoverPlan>> {
  const { from, to, onStep, quietMs = QUIET_MS, signal = NEVER } = options;
  using atlas = new Atlas(options);
  const [source, target] = await atlas.openBoth(from, to, signal);
  const leg: Leg = { source, target, clusters: [from, to] };
  const inflows = inflowsFrom(options, source, target).filter(({ route }) => !route.returns);
  if (inflows.length === 0) throw noRoutes(options, target);
  const flowing = inflows.filter((inflow) => holdOf(target, inflow) !== 'failed-over');
  const store = new Store(target.cluster);
  const places = inflows.map(({ route }) => route.source);
  const look = () => lookAtGroups(options, { atlas, leg, store, inflows }, signal);

  onStep?.(`Checking that clients have left ${from.name}.`);
  const [{ ends, written }, unrouted] = await Promise.all([
    watchWrites(source, places, quietMs, signal),
    unroutedTopics(options, source, target, signal),
    // Only so that a flow which this process could not run is refused before anything changes.
    unservedFlows(options, leg, flowing, signal),
  ]);
  const checks = async () => (options.verify === false ? undefined : checksFor(options, leg, inflows, signal));
  // What cannot be verified is refused now. Schemas may still be on their way, so the checks are made again later.
  await checks();
  const first = await look();
  const topics = await lagOf(leg, inflows, ends, signal);
  const plan = { from: from.name, to: to.name, bootstrap: to.bootstrap, topics, ...first.summary };
  const stopped = inflows.filter((inflow, index) => holdOf(target, inflow) === 'failed-over' && topics[index]?.lag);
  const obstacle =
    producersAreLive(written, from.name) ??
    first.obstacle ??
    notCopied([...unrouted.map((each) => each.source.topic), ...stopped.map((each) => each.source.name)]);
  if (!(await approved(options, plan, obstacle))) return { ...plan, done: false, failed: [] };

  onStep?.('Waiting for the copy to catch up.');
  await catchUp(options, leg, flowing, ends, signal);
  const wanted = await checks();
  if (wanted) onStep?.(`Comparing ${plural(inflows.length, 'topic')}.`);
  const verification = wanted && (await runChecks(leg, wanted, options, signal));
  if (verification?.differences.length) return { ...plan, verification, done: false, failed: [] };

  const late = producersAreLive(await writtenSince(source, places, ends, signal), from.name) ?? (await look()).obstacle;
  if (late) throw late;
  onStep?.('Stopping the mirror, and committing the groups.');
  await stopRoutes(
    target,
    store,
    inflows.filter(({ route }) => route.shape === 'one-way'),
    signal,
  );
  const { transfer, summary, troubles } = await look();
  const failed = await transfer.commit(
    transfer.groups.map(({ group }) => [awayPrefix(source.cluster.id) + group, {}]),
    signal,
  );
  const stragglers = await writtenSince(source, places, ends, signal);
  if (stragglers.length > 0) throw wroteMeanwhile(stragglers, options);
  return {
    ...plan,
    ...summary,
    topics: topics.map((topic) => ({ ...topic, lag: 0 })),
    verification,
    done: true,
    failed: [...failed, ...troubles],
  };
}

async function lookAtGroups(
  options: CutoverOptions,
  { atlas, leg, store, inflows }: { atlas: Atlas; leg: Leg; store: Store; inflows: Inflow[] },
  signal: AbortSignal,
) {
  const { source, target, clusters } = leg;
  await Promise.all([
    store.read(signal),
    target.maps.flows.catchUp(
      inflows.map(({ route }) => ownerOf(route)),
      signal,
    ),
  ]);
  const residency = residencyBetween(options, source, target);
  const pairs = inflows.map(pairOf).filter(({ from, to }) => residency.bar(from.topic, to.topic) === undefined);
  const everyone = await surveyGroups(
    { atlas, source, target, store, pairs, wants: () => true, thorough: true },
    signal,
  );
  const isChosen = chosenGroups(options, inflows, clusters, target);
  const surveys = new Map(everyone.entries().filter(([group]) => isChosen(group)));
  const transfer = await Transfer.plan(target, store, positionsIn(surveys), signal);
  const readers = [...everyone].filter(([, { topics }]) => topics.length > 0);
  const others = readers.map(([group]) => group).filter((group) => !surveys.has(group));
  const warnings =
    others.length > 0
      ? [`These groups also read the topics, and are not moved unless --groups names them: ${someOf(others)}.`]
      : [];
  const troubles = troublesIn(surveys);
  return {
    transfer,
    troubles,
    summary: { groups: transfer.groups, unmoved: [...troubles, ...transfer.unmoved], warnings },
    obstacle:
      groupsAreLive(liveIn(surveys), source.cluster.name) ?? groupsAreLive(transfer.blocked, target.cluster.name),
  };
}

async function lagOf(
  { target }: Leg,
  inflows: readonly Inflow[],
  ends: Offsets,
  signal: AbortSignal,
): Promise<CutoverPlan['topics']> {
  const stranded = await strandedOn(target, inflows, { ends, located: [] }, signal);
  return inflows.map((inflow, index) => ({
    topic: inflow.source.name,
    target: inflow.target.name,
    lag: stranded[index]?.records ?? 0,
  }));
}

function producersAreLive(topics: readonly string[], cluster: string): KferryError | undefined {
  if (topics.length === 0) return undefined;
  return refusal({
    code: 'PRODUCERS_LIVE',
    message: `Producers still write to ${someOf(topics)} on ${cluster}, or have a transaction open there.`,
    remedy: 'Stop them, and run this again.',
  });
}

function notCopied(topics: readonly string[]): KferryError | undefined {
  if (topics.length === 0) return undefined;
  return refusal({
    code: 'NOT_COPIED',
    message: `No mirror is copying ${someOf(topics)}, so records would be left behind.`,
    remedy:
      '"kferry status" shows why; after a failover, "kferry failback --copy-only" fetches them. Or leave those topics out with --exclude.',
  });
}

function wroteMeanwhile(topics: readonly string[], { from, to }: CutoverOptions): KferryError {
  return new KferryError({
    code: 'PRODUCERS_LIVE',
    message: `The groups are moved, but a producer wrote to ${someOf(topics)} on ${from.name} at the last moment.`,
    remedy: `Stop it, and fetch its records with: kferry failback --from ${to.name} --to ${from.name} --copy-only`,
  });
}
