// What the two clusters of a failback owe each other.

import { present, refusal } from '../../model/errors.ts';
import type { Inflow } from '../map/inflow.ts';
import { offsetsIn } from './ends.ts';
import type { ReturnTrip } from './return-trip.ts';
import { strandedTopicOf } from './shelf.ts';
import { holdOf, openRecord } from './stop-routes.ts';
import { strandedOn } from './stranded.ts';
import { WayBack } from './way-back.ts';

export interface FailbackTopic {
  /** By its name on the first cluster. */
  topic: string;
  /** Offsets that go forward to the standby, and that come back from it. */
  stranded: number;
  fresh: number;
  /** Where the stranded records go, if not to the topic itself. */
  setAsideIn?: string;
}

/** The one-way routes of a failback, by what it has to do with them. */
export interface Roles {
  /** Failed over now, and not only in the past. */
  open: Inflow[];
  /** Those of them on which a late record must not replace a newer value. */
  guarded: Inflow[];
  /** Those whose way back the failback runs. */
  returning: Inflow[];
  /** Compacted, and already restored, so that what the standby took since is late. */
  closed: Inflow[];
}

export const sourcesOf = (inflows: readonly Inflow[]) => inflows.map(({ route }) => route.source);
export const targetsOf = (inflows: readonly Inflow[]) => inflows.map(({ into }) => into);

export async function rolesOf(
  { oneWay, running, first, standby }: ReturnTrip,
  mayReplace: boolean,
  signal: AbortSignal,
): Promise<Roles> {
  const countOf = await first.site.partitionCounts(sourcesOf(oneWay), signal);
  const gone = oneWay.find(({ route }) => countOf(route.source) === 0);
  if (gone) {
    throw refusal({
      code: 'TOPIC_REPLACED',
      message: `The topic ${gone.source.name} on ${first.site.cluster.name} has been deleted or recreated since the failover.`,
      remedy: 'Leave it out with --exclude. To fill it again, mirror it back and run "kferry cutover".',
    });
  }
  const [sources, targets] = [oneWay.map(({ source }) => source.name), oneWay.map(({ target }) => target.name)];
  const [onFirst, onStandby] = await Promise.all([
    first.site.compactedAmong(sources, signal),
    standby.site.compactedAmong(targets, signal),
  ]);
  const isGuarded = ({ source, target }: Inflow) =>
    !mayReplace && (onFirst.has(source.name) || onStandby.has(target.name));
  const isOpen = (inflow: Inflow) =>
    holdOf(standby.site, inflow) === 'failed-over' || openRecord(standby.store, inflow) !== undefined;
  const isClosed = (inflow: Inflow) => isGuarded(inflow) && !isOpen(inflow);
  const byHand = new Set(running.back.map(({ sourceId }) => sourceId));
  return {
    open: oneWay.filter(isOpen),
    guarded: oneWay.filter((inflow) => isOpen(inflow) && isGuarded(inflow)),
    returning: oneWay.filter((inflow) => !byHand.has(inflow.target.id) && !isClosed(inflow)),
    closed: oneWay.filter(isClosed),
  };
}

export async function arrearsOf(
  { first, standby, oneWay, back }: ReturnTrip,
  roles: Roles,
  signal: AbortSignal,
): Promise<{ topics: FailbackTopic[]; warnings: string[] }> {
  const ends = await offsetsIn(first.site, sourcesOf(roles.open), 'committed-end', signal);
  const uncopied = await strandedOn(standby.site, roles.open, { ends, located: [] }, signal);
  const uncopiedIn = new Map(uncopied.map(({ topic, records }) => [topic, records]));
  const wayBack = new WayBack(back, oneWay);
  const newRecords = await wayBack.newRecords(signal);
  const copies = await wayBack.copiesAhead(signal);

  const [guarded, closed] = [new Set(roles.guarded), new Set(roles.closed)];
  const warnings: string[] = [];
  const topics = oneWay.map((inflow) => {
    const { source, target } = inflow;
    const partitions = present(newRecords.get(inflow));
    const stranded = Math.max(0, (uncopiedIn.get(source.name) ?? 0) - (copies.get(inflow) ?? 0));
    const fresh = partitions.reduce((sum, { count }) => sum + count, 0);
    if (partitions.some(({ lost }) => lost)) {
      warnings.push(
        `${standby.site.cluster.name} has already deleted some of what was written to ${target.name} there.`,
      );
    }
    if (fresh > 0 && closed.has(inflow)) {
      warnings.push(
        `The late records of ${target.name} could replace newer values. Only --stranded append copies them.`,
      );
    }
    return {
      topic: source.name,
      stranded,
      fresh,
      setAsideIn: guarded.has(inflow) && stranded > 0 ? strandedTopicOf(target.name) : undefined,
    };
  });
  return { topics, warnings };
}
