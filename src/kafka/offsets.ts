import type { Producer } from '../model/records.ts';
import type { TopicRef } from '../model/topics.ts';
import { libraryApi } from './api.ts';
import type { Cluster } from './cluster.ts';
import { type Leader, leaderCall, withLeader } from './leaders.ts';
import { describeProducersV0, listOffsetsV7, offsetForLeaderEpochV4 } from './library.ts';
import { byTopic } from './wire.ts';

/** @internal */
export const listOffsetsApi = libraryApi('ListOffsets', listOffsetsV7);
const offsetForLeaderEpochApi = libraryApi('OffsetForLeaderEpoch', offsetForLeaderEpochV4);
/** @internal */
export const describeProducersApi = libraryApi('DescribeProducers', describeProducersV0);

const CONSUMER = -1;
const LATEST = -1;
const EARLIEST = -2;

/**
 * `end` is the high watermark; `committed-end` stops before the first open transaction. A new leader refuses both
 * until they are sure not to have gone back (KIP-207). A number is a time, and gives -1 if no record is that late.
 */
export type OffsetQuery = 'start' | 'end' | 'committed-end' | number;

function listOffsetsAt(isolationLevel: number) {
  return leaderCall<Leader & { timestamp: number }, number>('find offsets of', async (cluster, broker, items) => {
    const topics = byTopic(items).map((group) => ({
      name: group[0].topic.name,
      partitions: group.map((item) => ({
        partitionIndex: item.partition,
        currentLeaderEpoch: item.leaderEpoch,
        timestamp: BigInt(item.timestamp),
      })),
    }));
    const response = await cluster.send(broker, listOffsetsApi, [CONSUMER, isolationLevel, topics], { lane: 'logs' });
    return response.topics.flatMap(({ name, partitions }) =>
      partitions.map((p) => ({
        topic: name,
        partition: p.partitionIndex,
        errorCode: p.errorCode,
        result: Number(p.offset),
      })),
    );
  });
}

const listUncommitted = listOffsetsAt(0);
const listCommitted = listOffsetsAt(1);

/** One attempt at a known leader. */
export function offsetAt(cluster: Cluster, leader: Leader, query: OffsetQuery): Promise<number> {
  const timestamp = typeof query === 'number' ? query : query === 'start' ? EARLIEST : LATEST;
  return (query === 'start' || query === 'end' ? listUncommitted : listCommitted)(cluster, { ...leader, timestamp });
}

/** Follows the leader. Call it for many partitions at once: they share one request per broker. */
export function findOffset(
  cluster: Cluster,
  where: { topic: string | TopicRef; partition: number },
  query: OffsetQuery,
  signal?: AbortSignal,
): Promise<number> {
  return withLeader(cluster, where, (leader) => offsetAt(cluster, leader, query), signal);
}

/**
 * Where a leader epoch ended, or -1 if the log has nothing that old (KIP-101).
 * For the present epoch that is the log's end, unreplicated tail included.
 */
export const epochEnd = leaderCall<Leader & { epoch: number }, number>(
  'find the end of',
  async (cluster, broker, items) => {
    const topics = byTopic(items).map((group) => ({
      name: group[0].topic.name,
      partitions: group.map((item) => ({
        partitionIndex: item.partition,
        currentLeaderEpoch: item.leaderEpoch,
        leaderEpoch: item.epoch,
      })),
    }));
    const response = await cluster.send(broker, offsetForLeaderEpochApi, [CONSUMER, topics], { lane: 'logs' });
    return response.topics.flatMap(({ topic, partitions }) =>
      partitions.map(({ partition, errorCode, endOffset }) => ({
        topic,
        partition,
        errorCode,
        result: Number(endOffset),
      })),
    );
  },
);

/** The producers whose state the leader still holds. It counts unreplicated writes too. */
export const producerStates = leaderCall<Leader, (Producer & { lastSequence: number })[]>(
  'list the producers of',
  async (cluster, broker, items) => {
    const topics = byTopic(items).map((group) => ({
      name: group[0].topic.name,
      partitionIndexes: group.map((item) => item.partition),
    }));
    const response = await cluster.send(broker, describeProducersApi, [topics], { lane: 'logs' });
    return response.topics.flatMap(({ name, partitions }) =>
      partitions.map(({ partitionIndex, errorCode, activeProducers }) => ({
        topic: name,
        partition: partitionIndex,
        errorCode,
        result: activeProducers.map(({ producerId, producerEpoch, lastSequence }) => ({
          epoch: producerEpoch,
          lastSequence,
          idHigh: Number(producerId >> 32n),
          idLow: Number(BigInt.asIntN(32, producerId)),
        })),
      })),
    );
  },
);
