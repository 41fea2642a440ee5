import { present } from '../model/errors.ts';
import type { AbortedTransaction } from '../model/records.ts';
import type { TopicRef } from '../model/topics.ts';
import type { Api } from './api.ts';
import type { CallOptions, Cluster } from './cluster.ts';
import { throwOnError } from './errors.ts';
import type { Frame } from './frames.ts';
import { type Leader, leaderCall, leaderName } from './leaders.ts';
import { byTopic, WireReader, WireWriter } from './wire.ts';

export interface FetchPartition {
  topic: TopicRef;
  partition: number;
  leaderEpoch: number;
  offset: number;
  /** The leader epoch of the batch before `offset`, or -1. With it the broker tells us of a truncation. */
  lastFetchedEpoch: number;
  maxBytes: number;
}

export interface FetchRequest {
  maxWaitMs: number;
  /** A soft limit: the first batch comes whatever its size. */
  maxBytes: number;
  readCommitted: boolean;
  partitions: readonly FetchPartition[];
  /** An incremental session (KIP-227). Epoch 0 opens one. */
  session?: { id: number; epoch: number; forget: readonly Pick<FetchPartition, 'topic' | 'partition'>[] };
}

export interface FetchedPartition {
  topicId: string;
  partition: number;
  errorCode: number;
  highWatermark: number;
  lastStableOffset: number;
  logStartOffset: number;
  aborted: AbortedTransaction[];
  /** Whole batches, but the last may be cut short. */
  records: Buffer;
  /** Where the broker's log parts from the one that we were reading. */
  divergesAt?: number;
}

export interface FetchResponse {
  throttleTimeMs: number;
  errorCode: number;
  sessionId: number;
  partitions: FetchedPartition[];
  frame: Pick<Frame, 'release'>;
}

export const FETCH_TIMEOUT_MS = 30_000;

const CONSUMER = -1;
const DIVERGING_EPOCH_TAG = 0;

/** Version 13 is the first to name topics by id, so that a recreated topic is an error, and Kafka 3.3 has it. */
export const fetchApi: Api<FetchRequest, FetchResponse> = {
  name: 'Fetch',
  key: 1,
  versions: [13],
  pooled: true,

  encode({ maxWaitMs, maxBytes, readCommitted, partitions, session }) {
    const out = new WireWriter()
      .int32(CONSUMER)
      .int32(maxWaitMs)
      .int32(1)
      .int32(maxBytes)
      .int8(readCommitted ? 1 : 0);
    out.int32(session?.id ?? 0).int32(session?.epoch ?? -1);
    writeTopics(out, partitions, (p) => {
      out.int32(p.leaderEpoch).int64(p.offset).int32(p.lastFetchedEpoch).int64(-1).int32(p.maxBytes).noTags();
    });
    writeTopics(out, session?.forget ?? [], () => {});
    const noRack = 0;
    return out.length(noRack).noTags().finish();
  },

  decode(body, _version, frame) {
    const reader = new WireReader(body);
    const throttleTimeMs = reader.int32();
    const errorCode = reader.int16();
    const sessionId = reader.int32();
    const partitions: FetchedPartition[] = [];
    for (let topics = reader.length(); topics > 0; topics--) {
      const topicId = reader.topicId();
      for (let count = reader.length(); count > 0; count--) partitions.push(readPartition(reader, topicId));
      reader.tags();
    }
    return { throttleTimeMs, errorCode, sessionId, partitions, frame };
  },
};

function writeTopics<P extends Pick<FetchPartition, 'topic' | 'partition'>>(
  out: WireWriter,
  partitions: readonly P[],
  writeFields: (partition: P) => void,
): void {
  const topics = byTopic(partitions);
  out.length(topics.length);
  for (const group of topics) {
    out.topicId(group[0].topic.id).length(group.length);
    for (const partition of group) {
      out.int32(partition.partition);
      writeFields(partition);
    }
    out.noTags();
  }
}

function readPartition(reader: WireReader, topicId: string): FetchedPartition {
  const partition = reader.int32();
  const errorCode = reader.int16();
  const highWatermark = reader.int64();
  const lastStableOffset = reader.int64();
  const logStartOffset = reader.int64();
  const aborted: AbortedTransaction[] = [];
  for (let count = reader.length(); count > 0; count--) {
    aborted.push({ idHigh: reader.int32(), idLow: reader.int32(), firstOffset: reader.int64() });
    reader.tags();
  }
  const preferredReplicaBytes = 4;
  reader.skip(preferredReplicaBytes);
  const records = reader.bytes();
  const diverging = reader.tags(DIVERGING_EPOCH_TAG);
  diverging?.int32();
  const divergesAt = diverging?.int64();
  return {
    topicId,
    partition,
    errorCode,
    highWatermark,
    lastStableOffset,
    logStartOffset,
    aborted,
    records,
    divergesAt,
  };
}

/** One read with a request of its own, so that the caller can release its frame. */
export async function readAlone(
  cluster: Cluster,
  wanted: Leader & { offset: number; maxBytes: number },
  { readCommitted, ...options }: Pick<CallOptions, 'lane' | 'signal'> & { readCommitted: boolean },
): Promise<{ fetched: FetchedPartition; frame: FetchResponse['frame'] }> {
  const partitions = [{ ...wanted, lastFetchedEpoch: -1 }];
  const request = { maxWaitMs: 0, maxBytes: wanted.maxBytes, readCommitted, partitions };
  const response = await cluster.send(wanted.broker, fetchApi, request, { ...options, timeoutMs: FETCH_TIMEOUT_MS });
  const [fetched] = response.partitions;
  throwOnError(
    response.errorCode || (fetched?.errorCode ?? 0),
    `read ${leaderName(wanted)} on cluster ${cluster.name}`,
  );
  return { fetched: present(fetched), frame: response.frame };
}

function readAt(readCommitted: boolean) {
  return leaderCall<Leader & { offset: number; maxBytes: number }, FetchedPartition>(
    'read',
    async (cluster, broker, items) => {
      const partitions = items.map((item) => ({ ...item, lastFetchedEpoch: -1 }));
      const request = { maxWaitMs: 0, maxBytes: 8 * 2 ** 20, readCommitted, partitions };
      const response = await cluster.send(broker, fetchApi, request, { lane: 'reads', timeoutMs: FETCH_TIMEOUT_MS });
      throwOnError(response.errorCode, `read from cluster ${cluster.name}`);
      const names = new Map(items.map(({ topic }) => [topic.id, topic.name]));
      return response.partitions.map((result) => {
        return {
          topic: names.get(result.topicId) ?? '',
          partition: result.partition,
          errorCode: result.errorCode,
          result,
        };
      });
    },
  );
}

/**
 * One read that never waits. Reads of many partitions share a request and its size limit, so one can come back
 * with no whole batch although the log has more: read again.
 */
export const readLog = readAt(false);
export const readCommittedLog = readAt(true);
