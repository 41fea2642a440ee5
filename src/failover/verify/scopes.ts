import { KferryError, present } from '../../model/errors.ts';
import { indices } from '../../model/lists.ts';
import type { Transform } from '../../routes/link.ts';
import { originAt, type Place } from '../../routes/route.ts';
import { Store } from '../groups/store.ts';
import { type Inflow, topicOf } from '../map/inflow.ts';
import type { OffsetMap } from '../map/offset-map.ts';
import type { ByPartition } from '../map/site.ts';
import type { Destination } from '../map/translation.ts';
import type { Leg } from '../move/copier.ts';
import { type Offsets, offsetsIn } from '../move/ends.ts';
import { recordOf } from '../move/record.ts';
import { holdOf, openRecord } from '../move/stop-routes.ts';
import type { Allowances } from './comparison.ts';
import type { Side } from './partition.ts';

/** One topic to compare. With no inflow there is no map, and with no target no copy. */
export interface Check {
  source: Place;
  target: Place | undefined;
  inflow?: Inflow;
  transform?: Transform | undefined;
}

/** What to compare in one partition. */
export interface Scope {
  sides: { source: Side; target: Side };
  allowed: Allowances;
  lag: number;
}

type Bounds = Pick<Destination, 'start' | 'end'>;

interface Facts extends Leg {
  store: Store;
  ignoreLocal: boolean;
  starts: Offsets;
  ends: Offsets;
  copiesOf: (place: Place) => number;
  destinationOf: ByPartition<Destination>;
  compacted: { source: ReadonlySet<string>; target: ReadonlySet<string> };
}

/** The target's ends are read first, then the maps, then the source's ends, so that each accounts for the one before. */
export async function scopesOf(
  leg: Leg,
  checks: readonly Check[],
  ignoreLocal: boolean,
  signal: AbortSignal,
): Promise<Scope[]> {
  const { source, target } = leg;
  const [sources, targets] = [checks.map((check) => check.source), checks.flatMap((check) => check.target ?? [])];
  const [countOf, copiesOf] = await Promise.all([
    source.partitionCounts(sources, signal),
    target.partitionCounts(targets, signal),
  ]);
  const partitionsOf = (check: Check) => indices(countOf(check.source));
  const slices = checks.flatMap((check) =>
    check.target ? { place: check.target, partitions: partitionsOf(check) } : [],
  );
  const [destinationOf, store, onSource, onTarget] = await Promise.all([
    target.destinations(slices, true, signal),
    new Store(target.cluster).read(signal),
    source.compactedAmong(
      sources.filter(countOf).map(({ topic }) => topic),
      signal,
    ),
    target.compactedAmong(
      targets.filter(copiesOf).map(({ topic }) => topic),
      signal,
    ),
  ]);
  const [starts, ends] = await Promise.all([
    offsetsIn(source, sources, 'start', signal),
    offsetsIn(source, sources, 'committed-end', signal),
    source.maps.flows.catchUp(
      checks.flatMap((check) => wayBackOf(leg, check)?.journals ?? []),
      signal,
    ),
  ]);
  const compacted = { source: onSource, target: onTarget };
  const facts = { ...leg, store, ignoreLocal, starts, ends, copiesOf, destinationOf, compacted };
  return checks.flatMap((check) => partitionsOf(check).map((partition) => scopeOf(facts, check, partition)));
}

function scopeOf(facts: Facts, check: Check, partition: number): Scope {
  const { inflow, transform, source: place, target: copy } = check;
  const exists = copy !== undefined && partition < facts.copiesOf(copy);
  const target = exists ? facts.destinationOf(copy, partition) : { start: 0, end: 0 };
  if (target instanceof KferryError) throw target;
  const offsetIn = (offsets: Offsets) => offsets.get(place.topicId)?.[partition] ?? 0;
  const source = { start: offsetIn(facts.starts), end: offsetIn(facts.ends) };
  const map = inflow && exists ? facts.target.maps.map({ inflow, partition }) : undefined;
  const ranges = inflow ? rangesOf(inflow, partition, map, source, target) : { source, target };
  const setAside = (inflow && recordOf(facts.store, inflow)?.setAside) ?? [];
  const sideOf = (side: 'source' | 'target', topic: Place, { start: logStart }: Bounds): Side => {
    const { start: from, end } = ranges[side];
    return { cluster: facts[side].cluster, topic: topicOf(topic), partition, logStart, from, end };
  };
  return {
    sides: { source: sideOf('source', place, source), target: sideOf('target', copy ?? place, target) },
    allowed: {
      map,
      transform,
      forwards: new Set(inflow?.route.carries.map(({ origin }) => origin)),
      drops: new Set(inflow?.route.drops),
      sourceCompacted: facts.compacted.source.has(place.topic),
      targetCompacted: map !== undefined && facts.compacted.target.has(present(copy).topic),
      localBelow: localBelow(facts, check, partition),
      setAside: setAside.filter(([at]) => at === partition).map(([, from, to]) => [from, to]),
    },
    lag: Math.max(0, source.end - Math.max(ranges.source.start, ranges.source.end)),
  };
}

/** What lies below the start of the copy, on either side, was never meant to match. With no map yet, all is lag. */
function rangesOf({ route }: Inflow, partition: number, map: OffsetMap | undefined, source: Bounds, target: Bounds) {
  const unconfirmed = map?.frontier.unconfirmed ?? 0;
  const hasOlderCopies = map?.hasPast && target.start < (map.start?.target ?? Infinity);
  const begins =
    hasOlderCopies || route.returns ? (map?.start?.source ?? unconfirmed) : (route.startOffsets[partition] ?? 0);
  return {
    source: { start: Math.max(source.start, begins), end: Math.min(source.end, unconfirmed) },
    target: { start: Math.max(target.start, map?.start?.target ?? (map?.hasPast ? target.end : 0)), end: target.end },
  };
}

/** The route by which the target's own records reach the source. */
function wayBackOf({ source }: Leg, { source: place, target: copy }: Check): Inflow | undefined {
  return copy && source.inflowsInto(place).find(({ origins }) => origins.has(originAt(copy)));
}

/** Producers belong on the target of a mesh, and on one that has taken over. Elsewhere, only what a failback brought home does. */
function localBelow(facts: Facts, check: Check, partition: number): number {
  const { inflow } = check;
  const wayBack = wayBackOf(facts, check);
  if (facts.ignoreLocal || inflow?.route.shape !== 'one-way' || (wayBack && !wayBack.route.returns)) return Infinity;
  if (holdOf(facts.target, inflow) === 'failed-over' || openRecord(facts.store, inflow)) return Infinity;
  return (wayBack && facts.source.maps.flows.cursor(wayBack, partition)?.next) ?? 0;
}
