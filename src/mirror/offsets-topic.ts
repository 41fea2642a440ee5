// The offset map outgrows the cursors, so its older runs move to one topic for each target cluster. Runs are numbered,
// and a segment's key says which it holds: every writer of a key writes the same facts, so this topic needs no fence.

import { checkVersion, entryRecord, parseEntry } from '../journal/format.ts';
import { ensureStateTopic } from '../journal/state-topic.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { readLog } from '../kafka/fetch.ts';
import { leaderIfExists, withLeader } from '../kafka/leaders.ts';
import { offsetAt } from '../kafka/offsets.ts';
import { appendBatch } from '../kafka/produce.ts';
import { inSlices } from '../model/lists.ts';
import type { KafkaRecord } from '../model/records.ts';
import { STATE_TOPIC_PREFIX } from '../model/topics.ts';
import { batchesIn, offsetAfter } from '../records/batch.ts';
import { decodeBatch } from '../records/decode.ts';
import { encodeBatch } from '../records/encode.ts';
import type { OriginId } from '../routes/origin.ts';
import type { Cursor } from './cursor.ts';
import type { Run, Runs } from './runs.ts';
import { type Ends, packRuns, partitionKey, SHARDS, shardOf, unpackRuns, VERSION } from './stored.ts';

export const OFFSETS_TOPIC = `${STATE_TOPIC_PREFIX}offsets`;

const TOMBSTONES_PER_BATCH = 5000;

export interface Segment {
  version: number;
  /** The numbers of its first run, and of the one after its last. */
  first: number;
  end: number;
  origins: OriginId[];
  /** As in a stored cursor: `unpackRuns` reads them. */
  runs: string;
  /** The segment is of no more use once the target's log starts here. */
  targetEnd: number;
}

/** Names one cursor's map. A cursor that is made anew draws another producer id, and so starts another map. */
export function mapKey(link: Ends, partition: number, cursor: Pick<Cursor, 'idHigh'>): string {
  return `${partitionKey(link, partition)}/${cursor.idHigh}`;
}

export function segmentRecord(map: string, first: number, runs: Runs): KafkaRecord {
  const origins: OriginId[] = [];
  let targetEnd = 0;
  for (const { target, length } of runs) targetEnd = Math.max(targetEnd, target + length);
  const end = first + runs.length;
  const segment: Segment = { version: VERSION, first, end, runs: packRuns(runs, origins), origins, targetEnd };
  return entryRecord(`${map} ${first}+${runs.length}`, segment);
}

/** Writes segments, or their tombstones. A partition's segments go to the partition with its shard's number. */
export async function writeSegments(
  target: Cluster,
  shard: number,
  records: KafkaRecord[],
  signal?: AbortSignal,
): Promise<void> {
  if (!target.knownTopic(OFFSETS_TOPIC))
    await ensureStateTopic(target, { name: OFFSETS_TOPIC, partitions: SHARDS }, signal);
  const batch = encodeBatch(records, 'zstd');
  await withLeader(
    target,
    { topic: OFFSETS_TOPIC, partition: shard },
    (leader) => appendBatch(target, { ...leader, batch }),
    signal,
  );
}

/** Follows one partition of the offsets topic. Read it after the cursors, and no run is missing between the two. */
export class SegmentReader {
  readonly #target: Cluster;
  readonly #shard: number;
  #position = 0;

  constructor(target: Cluster, shard: number) {
    this.#target = target;
    this.#shard = shard;
  }

  /** Visits what was written since the last call. A deleted segment comes as undefined. */
  read(visit: (map: string, key: string, segment: Segment | undefined) => void, signal?: AbortSignal): Promise<void> {
    const target = this.#target;
    const where = `${OFFSETS_TOPIC} on cluster ${target.name}`;
    return target.retry(async () => {
      const leader = await leaderIfExists(target, OFFSETS_TOPIC, this.#shard);
      if (!leader) return;
      for (const end = await offsetAt(target, leader, 'end'); this.#position < end; signal?.throwIfAborted()) {
        const { records } = await readLog(target, { ...leader, offset: this.#position, maxBytes: 2 ** 20 });
        for (const batch of batchesIn(records)) {
          for (const record of decodeBatch(batch)) {
            const [key, segment] = parseEntry(record, where) as [string, Segment | undefined];
            if (segment) checkVersion(segment, VERSION, where);
            visit(key.slice(0, key.indexOf(' ')), key, segment);
          }
          this.#position = offsetAfter(batch);
        }
      }
    }, signal);
  }
}

/** All that is left of one partition's map, in the order confirmed. */
export async function runsOf(
  target: Cluster,
  link: Ends,
  partition: number,
  cursor: Cursor,
  signal?: AbortSignal,
): Promise<Run[]> {
  const wanted = mapKey(link, partition, cursor);
  const runs: Run[] = [];
  const place = (first: number, some: Runs) => [...some].forEach((run, index) => (runs[first + index] = run));
  await new SegmentReader(target, shardOf(link.source.id, partition)).read((map, _key, segment) => {
    if (segment && map === wanted) place(segment.first, unpackRuns(segment.runs, segment.origins));
  }, signal);
  place(cursor.sealedRuns, cursor.runs);
  return runs.filter(Boolean);
}

/** Deletes the segments that end below a target offset, which `limitOf` gives for each `partitionKey`. */
export async function dropSegments(
  target: Cluster,
  shard: number,
  limitOf: (partition: string) => Promise<number>,
  signal?: AbortSignal,
): Promise<void> {
  const segments = new Map<string, { key: string; partition: string; targetEnd: number }>();
  await new SegmentReader(target, shard).read((map, key, segment) => {
    if (segment)
      segments.set(key, { key, partition: map.slice(0, map.lastIndexOf('/')), targetEnd: segment.targetEnd });
    else segments.delete(key);
  }, signal);
  const expired = Map.groupBy(segments.values(), ({ partition }) => partition)
    .entries()
    .map(async ([partition, some]) => {
      const limit = await limitOf(partition);
      return some.filter(({ targetEnd }) => targetEnd < limit).map(({ key }) => entryRecord(key, undefined));
    });
  const tombstones = (await Promise.all(expired)).flat();
  for (const slice of inSlices(tombstones, TOMBSTONES_PER_BATCH)) await writeSegments(target, shard, slice, signal);
}
