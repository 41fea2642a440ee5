import { type KferryError, present, refusal } from '../model/errors.ts';
import { plural } from '../model/units.ts';
import { NEVER } from './choice.ts';
import { Atlas } from './map/atlas.ts';
import { arrearsOf, type FailbackTopic, type Roles, rolesOf, sourcesOf, targetsOf } from './move/arrears.ts';
import { catchUp, unservedFlows } from './move/catch-up.ts';
import { Copier } from './move/copier.ts';
import { type Offsets, offsetsIn, watchWrites, writtenSince } from './move/ends.ts';
import { acceptLostTails, findLostTails, type LostTail, tailsAreLost } from './move/lost-tails.ts';
import { groupsAreLive, someOf } from './move/plan.ts';
import { recordKey, recordOf } from './move/record.ts';
import { findTrip, type ReturnTrip } from './move/return-trip.ts';
import { setAside } from './move/set-aside.ts';
import { byOwner, holdOf, openRecord, restartRoutes, stopRoutes } from './move/stop-routes.ts';
import { approved, type MoveOptions, type MovePlan, type MoveResult } from './move/transfer.ts';
import { Turn } from './move/turn.ts';
import { WayBack } from './move/way-back.ts';
import { residencyBetween } from './residency.ts';
import { transformsOf } from './transforms.ts';

const WATCH_MS = 1500;
const DEFAULT_WAIT_MS = 30_000;

export interface FailbackPlan extends MovePlan {
  /** Those of one-way mirrors. */
  topics: FailbackTopic[];
  /** The groups that are to move. Where they resume is known only once the records are back, and is then in `groups`. */
  moving: string[];
  /** The standby's topics that producers still write to. In a result, they did so to the end, and another run is needed. */
  stillWritten: string[];
}

export interface FailbackOptions extends MoveOptions<FailbackPlan> {
  /** Only copies the records both ways. Clients go on using the standby, and the mirror stays stopped. */
  copyOnly?: boolean | undefined;
  /** On a compacted topic, `append` lets late records replace newer values. The default sets them aside. */
  stranded?: 'set-aside' | 'append' | undefined;
  /** Goes on although the first cluster has lost records that it had before the failover. */
  acceptGap?: boolean | undefined;
  /** How long to go on copying back while producers still write to the standby. */
  waitMs?: number | undefined;
}

/** Returns to the cluster that was failed over from. Every step is safe to repeat. */
export async function failback(options: FailbackOptions): Promise<MoveResult<FailbackPlan>> {
  const { signal = NEVER } = options;
  using atlas = new Atlas(options);
  const trip = await findTrip(atlas, options, signal);
  await using turn = await Turn.join(trip.first.site.cluster, 'failback', signal);
  let { run, plan, obstacle } = await prepare(options, trip, turn.signal);
  if (!(await approved(options, plan, obstacle))) return { ...plan, done: false, failed: [] };
  // A mesh or a ring copies back through its own flows.
  if (trip.oneWay.length > 0 && (await turn.take(options.onStep))) {
    ({ run, plan, obstacle } = await prepare(options, await findTrip(atlas, options, signal), turn.signal));
    if (obstacle) throw obstacle;
  }
  return { ...plan, ...(await run.carryOut(plan)), done: true };
}

async function prepare(options: FailbackOptions, trip: ReturnTrip, signal: AbortSignal) {
  const run = new Failback(options, trip, await rolesOf(trip, options.stranded === 'append', signal), signal);
  return { run, ...(await run.plan()) };
}

class Failback {
  readonly #options: FailbackOptions;
  readonly #trip: ReturnTrip;
  readonly #signal: AbortSignal;
  readonly #roles: Roles;
  readonly #wayBack: WayBack;
  #lostTails: LostTail[] = [];

  constructor(options: FailbackOptions, trip: ReturnTrip, roles: Roles, signal: AbortSignal) {
    [this.#options, this.#trip, this.#roles, this.#signal] = [options, trip, roles, signal];
    this.#wayBack = new WayBack(trip.back, this.#roles.returning);
  }

  async plan(): Promise<{ plan: FailbackPlan; obstacle: KferryError | undefined }> {
    const { first, standby, out, back, oneWay, running, homecoming } = this.#trip;
    const [options, signal] = [this.#options, this.#signal];
    const residency = residencyBetween(options, standby.site, first.site);
    for (const { source, target } of oneWay) residency.checkProcess(target.name, source.name);
    // The transforms and the flows are sought only so that a missing config is refused before anything changes.
    await transformsOf(options, out, this.#roles.guarded, signal);
    const [onStandby, onFirst] = await Promise.all([
      watchWrites(standby.site, targetsOf(this.#roles.returning), WATCH_MS, signal),
      watchWrites(first.site, sourcesOf(this.#roles.guarded), WATCH_MS, signal),
      unservedFlows(options, out, [...this.#roles.open, ...running.out], signal),
      unservedFlows(options, back, running.back, signal),
    ]);

    const { topics, warnings } = await arrearsOf(this.#trip, this.#roles, signal);
    this.#lostTails = await findLostTails(out, this.#roles.open, signal);
    const groups = options.copyOnly ? undefined : await homecoming.plan(signal);
    const moving = groups?.transfer.groups.map(({ group }) => group) ?? [];
    const [to, from] = [out.clusters[0].name, out.clusters[1].name];
    if (
      moving.length > 0 &&
      topics.some(({ stranded, fresh, setAsideIn }) => stranded > 0 && fresh > 0 && !setAsideIn)
    ) {
      warnings.push(
        `A group that has not read the stranded records resumes before them, and so rereads what came after. To avoid that, run this with --copy-only while the groups still run on ${from}.`,
      );
    }
    const plan = {
      from,
      to,
      topics,
      moving,
      groups: [],
      unmoved: groups?.unmoved ?? [],
      warnings,
      stillWritten: onStandby.written,
    };
    const guarded = new Set(this.#roles.guarded.map(({ target }) => target.name));
    const obstacle =
      tailsAreLost(options.acceptGap ? [] : this.#lostTails, out) ??
      groupsAreLive(groups?.transfer.blocked ?? [], to) ??
      groupsAreLive(groups?.live ?? [], from, ' To copy the records while they run, add --copy-only.') ??
      stillCompacting(onFirst.written, to) ??
      stillCompacting(options.copyOnly ? [] : onStandby.written.filter((topic) => guarded.has(topic)), from);
    return { plan, obstacle };
  }

  async carryOut(
    plan: FailbackPlan,
  ): Promise<Pick<MoveResult<FailbackPlan>, 'groups' | 'unmoved' | 'failed' | 'stillWritten'>> {
    const { first, standby, out, running, homecoming } = this.#trip;
    const { onStep, copyOnly } = this.#options;
    const signal = this.#signal;
    const forward = [...this.#roles.open, ...running.out];
    // A failover that crashed, or a topic that came after it, leaves a hold with no record.
    await stopRoutes(
      standby.site,
      standby.store,
      this.#roles.open.filter((inflow) => !openRecord(standby.store, inflow)),
      signal,
    );
    await acceptLostTails(out, this.#lostTails, signal);
    const ends = await offsetsIn(first.site, sourcesOf(forward), 'committed-end', signal);
    await this.#setAside(ends);

    await using copier = new Copier(this.#options);
    onStep?.(`Copying new records from ${plan.from} to ${plan.to}.`);
    if (this.#roles.returning.length > 0) {
      await this.#wayBack.placeCursors(signal);
      copier.start(this.#wayBack.flow(this.#options));
    }
    const copied = await this.#copyBack(copier);

    onStep?.(`Copying stranded records from ${plan.to} to ${plan.from}.`);
    await restartRoutes(standby.site, this.#roles.open, signal);
    await catchUp(this.#options, out, forward, ends, signal);
    if (copyOnly) {
      await stopRoutes(standby.site, standby.store, this.#roles.open, signal);
      return { groups: [], unmoved: [], failed: [], stillWritten: [] };
    }

    onStep?.(`Committing ${plural(plan.moving.length, 'group')} on ${plan.to}.`);
    const moved = await homecoming.move(signal);
    const { stillWritten, upTo } = await this.#drain(copier, copied, plan);
    if (moved.failed.length === 0) await this.#close(upTo);
    return { ...moved, stillWritten };
  }

  async #setAside(ends: Offsets): Promise<void> {
    const { out, standby } = this.#trip;
    // After a crash the route may be running again, and its stranded records are then already out of the way.
    const held = this.#roles.guarded.filter((inflow) => holdOf(standby.site, inflow) === 'failed-over');
    const transforms = await transformsOf(this.#options, out, held, this.#signal, { readOnly: false });
    const residency = residencyBetween(this.#options, out.source, out.target);
    for (const inflows of byOwner(held).values()) {
      const routes = inflows.map((inflow) => ({
        inflow,
        transform: transforms.get(inflow),
        rules: residency.binding(inflow.source.name, inflow.target.name),
      }));
      await setAside(out, standby.store, routes, ends, this.#signal);
    }
  }

  /** Returns the standby's ends that it has reached. */
  async #copyBack(copier: Copier): Promise<Offsets> {
    const { standby, back, running } = this.#trip;
    const places = [...targetsOf(this.#roles.returning), ...sourcesOf(running.back)];
    const ends = await offsetsIn(standby.site, places, 'committed-end', this.#signal);
    await copier.reach(back, this.#wayBack.links, ends, this.#signal);
    await catchUp(this.#options, back, running.back, ends, this.#signal);
    return ends;
  }

  /** The way back ends with this process, so it goes on until producers have left the standby. */
  async #drain(
    copier: Copier,
    copied: Offsets,
    plan: FailbackPlan,
  ): Promise<{ stillWritten: string[]; upTo: Offsets }> {
    const { site } = this.#trip.standby;
    const { onStep, waitMs = DEFAULT_WAIT_MS } = this.#options;
    const { clock } = site.cluster.runtime;
    const places = targetsOf(this.#roles.returning);
    let written = await writtenSince(site, places, copied, this.#signal);
    if (written.length === 0) return { stillWritten: [], upTo: copied };
    onStep?.(
      `Point the producers of ${someOf(written)} at ${plan.to}. Until they stop writing to ${plan.from}, their records are copied back.`,
    );
    for (const deadlineMs = clock.nowMs() + waitMs; written.length > 0 && clock.nowMs() < deadlineMs;) {
      ({ written } = await watchWrites(site, places, WATCH_MS, this.#signal));
    }
    return { stillWritten: written, upTo: await this.#copyBack(copier) };
  }

  async #close(upTo: Offsets): Promise<void> {
    const { first, standby, oneWay } = this.#trip;
    const ends = await offsetsIn(first.site, sourcesOf(oneWay), 'end', this.#signal);
    const records = oneWay.map((inflow) => {
      const record = present(recordOf(standby.store, inflow));
      const [source, target] = [ends.get(inflow.source.id), upTo.get(inflow.target.id)];
      return [
        recordKey(inflow),
        { ...record, returned: true, lastReturn: source && target ? { source, target } : record.lastReturn },
      ] as const;
    });
    await standby.store.write(new Map(records), this.#signal);
  }
}

function stillCompacting(topics: readonly string[], cluster: string): KferryError | undefined {
  if (topics.length === 0) return undefined;
  return refusal({
    code: 'PRODUCERS_LIVE',
    message: `Producers write to the compacted ${topics.length === 1 ? 'topic' : 'topics'} ${someOf(topics)} on ${cluster}, so an older value could end up replacing a newer one.`,
    remedy: 'Stop them and run this again. If each key is written on one cluster only, add --stranded append.',
  });
}
