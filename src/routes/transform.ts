import type { Flow } from '../config/flows.ts';
import type { Clock } from '../model/clock.ts';
import type { RecordHeader } from '../model/records.ts';
import { compileFilter } from './filter.ts';
import type { Transform } from './link.ts';
import type { Place } from './route.ts';
import { filtersFor } from './select.ts';

type End = Pick<Place, 'clusterId' | 'topic'>;

/** Undefined when the topic's batches can pass unopened. */
export function transformFor({ mirror }: Flow, source: End, target: End, clock: Clock): Transform | undefined {
  const filters = filtersFor(mirror, source.topic).map(compileFilter);
  const last = mirror.headerMode ? replicatorHeader(source, target, clock) : undefined;
  if (filters.length === 0) return last;
  return (record) => {
    for (const passes of filters) if (!passes(record)) return undefined;
    return last ? last(record) : record;
  };
}

/** Replicator adds this header to what it copies, and so does header mode. */
export const REPLICATOR_ID = Buffer.from('__replicator_id');

/** Replicator's header is `CLUSTER_ID,TOPIC,MILLISECONDS` of the first copy. A record never goes back to the topic that it names. */
function replicatorHeader(source: End, target: End, clock: Clock): Transform {
  const home = Buffer.from(`${target.clusterId},${target.topic},`);
  let stampedAtMs: number | undefined;
  let stamp: RecordHeader;
  return (record) => {
    const stamps = record.headers.filter(({ key }) => key.equals(REPLICATOR_ID));
    if (stamps.some(({ value }) => value?.subarray(0, home.length).equals(home))) return undefined;
    if (stamps.length > 0) return record;
    const nowMs = Math.floor(clock.wallMs());
    if (nowMs !== stampedAtMs)
      stamp = { key: REPLICATOR_ID, value: Buffer.from(`${source.clusterId},${source.topic},${nowMs}`) };
    stampedAtMs = nowMs;
    return { ...record, headers: [...record.headers, stamp] };
  };
}
