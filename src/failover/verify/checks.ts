import { KferryError, present } from '../../model/errors.ts';
import { inParallel } from '../../model/parallel.ts';
import { plural } from '../../model/units.ts';
import type { Transform } from '../../routes/link.ts';
import { originAt, type Place } from '../../routes/route.ts';
import { type Choice, residencyBetween, transformOf } from '../choice.ts';
import { Store } from '../groups/store.ts';
import { type Inflow, topicOf } from '../map/inflow.ts';
import type { OffsetMap } from '../map/offset-map.ts';
import type { Destination } from '../map/translation.ts';
import type { Leg } from '../move/copier.ts';
import { offsetsIn } from '../move/ends.ts';
import { recordOf } from '../move/record.ts';
import { compactedAmong } from '../move/set-aside.ts';
import { holdOf, openRecord } from '../move/stop-routes.ts';
import type { Allowances } from './comparison.ts';
import { comparePartition, type Finding } from './partition.ts';

/** Each holds a read of both logs, and one more of each on its way. */
const PARTITIONS_AT_ONCE = 12;
const REPORT_EVERY_MS = 5000;

/** One topic to compare. With no inflow there is no map, and with no target no copy. */
export interface Check {
  source: Place;
  target: Place | undefined;
  inflow?: Inflow;
  transform?: Transform | undefined;
}

export interface Difference extends Finding {
  /** By its name on the source. */
  topic: string;
  partition: number;
}

export interface Verification {
  from: string;
  to: string;
  topics: number;
  partitions: number;
  /** Records that were found equal. */
  records: number;
  /** Source offsets that the mirror has yet to reach. */
  lag: number;
  /** The first of each partition that differs. */
  differences: Difference[];
  /** Topics that kferry did not copy, which were compared record by record, in order. */
  withoutMap: string[];
}

export interface CheckOptions {
  /** Records that producers wrote straight to the target are no difference, even where a one-way mirror runs. */
  ignoreLocal?: boolean | undefined;
  onStep?: ((message: string) => void) | undefined;
}

/** Refuses a route that cannot be compared here. */
export function checksFor(choice: Choice, { source, target, clusters }: Leg, inflows: readonly Inflow[]): Check[] {
  const residency = residencyBetween(choice, source, target);
  return inflows.map((inflow) => {
    residency.checkProcess(inflow.source.name, inflow.target.name);
    return {
      source: inflow.route.source,
      target: inflow.into,
      inflow,
      transform: transformOf(choice, inflow, clusters, target),
    };
  });
}

export async function runChecks(
  leg: Leg,
  checks: readonly Check[],
  options: CheckOptions,
  signal: AbortSignal,
): Promise<Verification> {
  const { source, target } = leg;
  const { clock } = target.cluster.runtime;
  const scopes = await scopesOf(leg, checks, options, signal);
  const result: Verification = {
    from: source.cluster.name,
    to: target.cluster.name,
    topics: checks.length,
    partitions: scopes.length,
    records: 0,
    lag: scopes.reduce((sum, { lag }) => sum + lag, 0),
    differences: [],
    withoutMap: checks.filter((check) => check.target && !check.inflow).map((check) => check.source.topic),
  };
  let saidAtMs = clock.nowMs();
  const count = (records: number) => {
    result.records += records;
    if (clock.nowMs() - saidAtMs < REPORT_EVERY_MS) return;
    saidAtMs = clock.nowMs();
    options.onStep?.(`${plural(result.records, 'record')} compared.`);
  };
  const found = await inParallel(scopes, PARTITIONS_AT_ONCE, async ({ sides, allowed }) => {
    const finding = await comparePartition(sides, allowed, count, signal);
    return finding ? [{ topic: sides.source.topic.name, partition: sides.source.partition, ...finding }] : [];
  });
  return { ...result, differences: found.flat() };
}

const NO_LOG = { start: 0, end: 0 };

/** The target's ends are read first, then the maps, then the source's ends, so that each accounts for the one before. */
async function scopesOf(
  { source, target }: Leg,
  checks: readonly Check[],
  { ignoreLocal }: CheckOptions,
  signal: AbortSignal,
) {
  const [sources, targets] = [checks.map((check) => check.source), checks.flatMap((check) => check.target ?? [])];
  const [countOf, copiesOf] = await Promise.all([
    source.partitionCounts(sources, signal),
    target.partitionCounts(targets, signal),
  ]);
  const partitionsOf = (check: Check) => Array.from({ length: countOf(check.source) }, (_, partition) => partition);
  const slices = checks.flatMap((check) =>
    check.target ? { place: check.target, partitions: partitionsOf(check) } : [],
  );
  const [destinationOf, store, sourceCompacted, targetCompacted] = await Promise.all([
    target.destinations(slices, true, signal),
    new Store(target.cluster).read(signal),
    compactedAmong(
      source.cluster,
      sources.filter(countOf).map(({ topic }) => topic),
      signal,
    ),
    compactedAmong(
      target.cluster,
      targets.filter(copiesOf).map(({ topic }) => topic),
      signal,
    ),
  ]);
  const [starts, ends] = await Promise.all([
    offsetsIn(source, sources, 'start', signal),
    offsetsIn(source, sources, 'committed-end', signal),
  ]);
  const wayBackOf = ({ source: place, target: copy }: Check) =>
    source.inflowsInto(place).find(({ origins }) => copy && origins.has(originAt(copy)));
  await source.maps.flows.catchUp(
    checks.flatMap((check) => wayBackOf(check)?.journals ?? []),
    signal,
  );

  return checks.flatMap((check) => {
    const { inflow, transform } = check;
    const wayBack = wayBackOf(check);
    const isFailedOver = inflow && (holdOf(target, inflow) === 'failed-over' || openRecord(store, inflow));
    const hasWriters =
      ignoreLocal || isFailedOver || inflow?.route.shape !== 'one-way' || (wayBack && !wayBack.route.returns);
    return partitionsOf(check).map((partition) => {
      const exists = check.target !== undefined && partition < copiesOf(check.target);
      const log = exists ? destinationOf(present(check.target), partition) : NO_LOG;
      if (log instanceof KferryError) throw log;
      const [start, end] = [starts, ends].map((offsets) => offsets.get(check.source.topicId)?.[partition] ?? 0) as [
        number,
        number,
      ];
      const map = inflow && exists ? target.maps.map({ inflow, partition }) : undefined;
      // A partition that the source has just gained is lag.
      const ranges = inflow
        ? rangesOf(inflow, partition, map, { start, end }, log)
        : { source: { from: start, end }, target: { from: log.start, end: log.end } };
      const allowed: Allowances = {
        ...{
          map,
          transform,
          forwards: new Set(inflow?.route.carries.map(({ origin }) => origin)),
          drops: new Set(inflow?.route.drops),
        },
        sourceCompacted: sourceCompacted.has(check.source.topic),
        targetCompacted: map !== undefined && targetCompacted.has(present(check.target).topic),
        localBelow: hasWriters ? Infinity : ((wayBack && source.maps.flows.cursor(wayBack, partition)?.next) ?? 0),
        setAside: ((inflow && recordOf(store, inflow)?.setAside) ?? [])
          .filter(([at]) => at === partition)
          .map(([, from, to]) => [from, to]),
      };
      const sides = {
        source: { cluster: source.cluster, topic: topicOf(check.source), partition, logStart: start, ...ranges.source },
        target: {
          cluster: target.cluster,
          topic: topicOf(check.target ?? check.source),
          partition,
          logStart: log.start,
          ...ranges.target,
        },
      };
      return { sides, allowed, lag: Math.max(0, end - Math.max(ranges.source.from, ranges.source.end)) };
    });
  });
}

type Bounds = Pick<Destination, 'start' | 'end'>;

/** What lies below the start of the copy, on either side, was never meant to match. */
function rangesOf({ route }: Inflow, partition: number, map: OffsetMap | undefined, source: Bounds, target: Bounds) {
  const unconfirmed = map?.frontier.unconfirmed ?? 0;
  const hasOlderCopies = map?.hasPast && target.start < (map.start?.target ?? Infinity);
  const begins =
    hasOlderCopies || route.returns ? (map?.start?.source ?? unconfirmed) : (route.startOffsets[partition] ?? 0);
  return {
    source: { from: Math.max(source.start, begins), end: Math.min(source.end, unconfirmed) },
    target: { from: Math.max(target.start, map?.start?.target ?? (map?.hasPast ? target.end : 0)), end: target.end },
  };
}
