// On a compacted topic, a stranded record that is appended now would replace whatever its key has been given since.

import { LEASE_MS } from '../../journal/format.ts';
import { type Log, readFrom } from '../../kafka/log-reader.ts';
import { findOffset } from '../../kafka/offsets.ts';
import { type Cursor, firstUnconfirmed, newCursor, startEpoch } from '../../mirror/cursor.ts';
import { explainStop, isRetried } from '../../mirror/stop.ts';
import { KferryError, present } from '../../model/errors.ts';
import { sourceOffset } from '../../model/offsets.ts';
import { inParallel } from '../../model/parallel.ts';
import type { TopicRef } from '../../model/topics.ts';
import { committedBatches } from '../../records/committed.ts';
import { decodeBatch } from '../../records/decode.ts';
import type { Transform } from '../../routes/link.ts';
import { newProducerIdHigh, originOf } from '../../routes/origin.ts';
import type { StoredRule } from '../../routes/route.ts';
import type { Store } from '../groups/store.ts';
import type { Inflow } from '../map/inflow.ts';
import { confirmPromises } from '../map/map-reader.ts';
import type { Leg } from './copier.ts';
import type { Offsets } from './ends.ts';
import { Fence } from './fence.ts';
import { recordKey, recordOf } from './record.ts';
import { ensureStrandedTopic, Shelf } from './shelf.ts';

const PARTITIONS_AT_ONCE = 8;

export interface Diversion {
  inflow: Inflow;
  transform: Transform | undefined;
  /** The residency rules that bind its records. */
  rules: readonly StoredRule[];
}

/** Copies what the held routes of one flow have yet to copy, up to `ends`, to `TOPIC.stranded`, and moves their cursors past it. */
export async function setAside(
  leg: Leg,
  store: Store,
  routes: readonly Diversion[],
  ends: Offsets,
  signal: AbortSignal,
): Promise<void> {
  const { cluster } = leg.target;
  await using fence = await Fence.raise(
    cluster,
    routes.map(({ inflow }) => inflow),
    signal,
  );
  for (const route of routes) {
    const { inflow, rules } = route;
    const ofTopic = ends.get(inflow.source.id) ?? [];
    let made: Promise<TopicRef> | undefined;
    const topic = () =>
      (made ??= ensureStrandedTopic(leg.target, inflow, { partitions: ofTopic.length, rules }, signal));
    const ranges = await inParallel([...ofTopic.entries()], PARTITIONS_AT_ONCE, async ([partition, end]) => {
      const source = { cluster: leg.source.cluster, topic: inflow.source, partition };
      const cursor = await soundCursor(leg, fence, inflow, source, signal);
      const from = firstUnconfirmed(cursor);
      const found = await copy(source, route, new Shelf(cluster, topic, source, signal), { from, end }, signal).catch(
        (error: unknown) => {
          fence.claimOf(inflow, partition).settledAtMs = cluster.runtime.clock.nowMs() + 2 * LEASE_MS;
          throw error;
        },
      );
      if (!found) return [];
      startEpoch(cursor, sourceOffset(end));
      fence.set(inflow, partition, cursor);
      return [[partition, from, end] as [number, number, number]];
    });
    if (!made) continue;
    const record = present(recordOf(store, inflow));
    await store.write(
      new Map([[recordKey(inflow), { ...record, setAside: [...record.setAside, ...ranges.flat()] }]]),
      signal,
    );
    await fence.store();
  }
}

/** A stop that needs the operator's choice ends the failback, since the mirror would go on from it into the topic itself. */
async function soundCursor(
  { target, clusters: [first, standby] }: Leg,
  fence: Fence,
  inflow: Inflow,
  source: Log,
  signal: AbortSignal,
): Promise<Cursor> {
  const { cluster, partition } = source;
  const start = sourceOffset(await findOffset(cluster, source, 'start', signal));
  const begins = sourceOffset(inflow.route.startOffsets[partition] ?? start);
  const cursor = fence.cursor(inflow, partition) ?? newCursor(begins, newProducerIdHigh(cluster.runtime.random));
  // A failover can leave promises open, and those that have landed are not stranded.
  if (cursor.pending.length > 0 && !cursor.stop)
    await confirmPromises(target.cluster, { inflow, partition }, cursor, signal);
  const offset = firstUnconfirmed(cursor);
  if (cursor.stop?.reason === 'retention' && cursor.stop.resumeAt !== undefined) startEpoch(cursor, start);
  else if (offset < start && (!cursor.stop || isRetried(cursor.stop)))
    cursor.stop = { reason: 'retention', offset, end: start, detail: '' };
  if (!cursor.stop || isRetried(cursor.stop)) return cursor;
  fence.set(inflow, partition, cursor);
  await fence.store();
  throw new KferryError(
    explainStop(
      cursor.stop,
      inflow.source.name,
      partition,
      `--from ${first.name} --to ${standby.name} --name ${inflow.route.mirror}`,
    ),
  );
}

/** Whether the range holds any record to copy. */
async function copy(
  source: Log,
  { inflow, transform }: Diversion,
  shelf: Shelf,
  range: { from: number; end: number },
  signal: AbortSignal,
): Promise<boolean> {
  let found = false;
  for (let offset = range.from; offset < range.end;) {
    const { records, aborted, next } = await readFrom(source, offset, signal);
    for (const batch of committedBatches(records, aborted)) {
      const origin = originOf(batch.idHigh, batch.idLow);
      if (origin !== undefined && inflow.route.drops.includes(origin)) continue;
      for (const record of decodeBatch(batch).filter((each) => each.offset >= offset && each.offset < range.end)) {
        const kept = transform ? transform(record) : record;
        if (kept) await shelf.add({ ...record, ...kept });
        found ||= kept !== undefined;
      }
    }
    offset = next;
  }
  await shelf.flush();
  return found;
}
