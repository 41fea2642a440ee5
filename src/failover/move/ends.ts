import { findOffset, type OffsetQuery } from '../../kafka/offsets.ts';
import { sleep } from '../../model/clock.ts';
import type { Place } from '../../routes/route.ts';
import { firstLocalRecord } from '../log-scan.ts';
import { topicOf } from '../map/inflow.ts';
import type { Site } from '../map/site.ts';

/** Offsets by topic id, and then by partition. */
export type Offsets = Map<string, number[]>;

export async function offsetsIn(
  site: Site,
  places: readonly Place[],
  query: OffsetQuery,
  signal: AbortSignal,
): Promise<Offsets> {
  const countOf = await site.partitionCounts(places, signal);
  const ofTopic = async (place: Place) => {
    const each = Array.from({ length: countOf(place) }, (_, partition) =>
      findOffset(site.cluster, { topic: topicOf(place), partition }, query, signal),
    );
    return [place.topicId, await Promise.all(each)] as const;
  };
  return new Map(await Promise.all(places.map(ofTopic)));
}

/** The topics that producers have written to since their logs ended at these offsets, or that have a transaction open. */
export async function writtenSince(
  site: Site,
  places: readonly Place[],
  since: Offsets,
  signal: AbortSignal,
): Promise<string[]> {
  const ends = await offsetsIn(site, places, 'end', signal);
  const committed = await offsetsIn(site, places, 'committed-end', signal);
  const isWritten = async (place: Place) => {
    const verdicts = (committed.get(place.topicId) ?? []).map(async (end, partition) => {
      if (end < (ends.get(place.topicId)?.[partition] ?? 0)) return true;
      const log = { cluster: site.cluster, topic: topicOf(place), partition };
      return (await firstLocalRecord(log, since.get(place.topicId)?.[partition] ?? 0, end, signal)) !== undefined;
    });
    return (await Promise.all(verdicts)).includes(true) ? [place.topic] : [];
  };
  return (await Promise.all(places.map(isWritten))).flat();
}

export const QUIET_MS = 3000;

/** Watches some topics for a while. `ends` is where their logs ended before that. */
export async function watchWrites(site: Site, places: readonly Place[], forMs: number, signal: AbortSignal) {
  const ends = await offsetsIn(site, places, 'committed-end', signal);
  if (places.length > 0) await sleep(site.cluster.runtime.clock, forMs, signal);
  return { ends, written: await writtenSince(site, places, ends, signal) };
}
