import type { Broker } from './broker.ts';
import { survivorsOf } from './cleaner.ts';
import { CODE } from './codes.ts';
import type { Replica } from './replica.ts';

const LATEST = -1;
const EARLIEST = -2;

function listOffset(
  replica: Replica,
  timestamp: number,
  readCommitted: boolean,
): { errorCode: number; offset: number } {
  const { log } = replica;
  if (timestamp === EARLIEST) return { errorCode: 0, offset: log.start };
  // A new leader's high watermark may be behind one that its predecessor has shown (KIP-207).
  if (log.highWatermark < replica.epochStart) return { errorCode: CODE.offsetNotAvailable, offset: -1 };
  const end = readCommitted ? log.lastStableOffset : log.highWatermark;
  if (timestamp === LATEST) return { errorCode: 0, offset: end };
  const found = log.entries
    .flatMap(survivorsOf)
    .find(({ offset, timestampMs }) => offset >= log.start && offset < end && timestampMs >= timestamp);
  return { errorCode: 0, offset: found?.offset ?? -1 };
}

export const OFFSET_HANDLERS = {
  ListOffsets: (broker: Broker, [, isolationLevel, topics]: any) => ({
    topics: topics.map(({ name, partitions }: any) => ({
      name,
      partitions: partitions.map(({ partitionIndex, currentLeaderEpoch, timestamp }: any) => {
        const replica = broker.leading(broker.topicNamed(name), partitionIndex, currentLeaderEpoch);
        if (typeof replica === 'number') return { partitionIndex, errorCode: replica, offset: -1n };
        const { errorCode, offset } = listOffset(replica, Number(timestamp), isolationLevel === 1);
        return { partitionIndex, errorCode, offset: BigInt(offset) };
      }),
    })),
  }),

  OffsetForLeaderEpoch: (broker: Broker, [, topics]: any) => ({
    topics: topics.map(({ name, partitions }: any) => ({
      topic: name,
      partitions: partitions.map(({ partitionIndex: partition, currentLeaderEpoch, leaderEpoch }: any) => {
        const replica = broker.leading(broker.topicNamed(name), partition, currentLeaderEpoch);
        if (typeof replica === 'number') return { partition, errorCode: replica, leaderEpoch: -1, endOffset: -1n };
        const { epoch, offset } = replica.endOfEpoch(leaderEpoch);
        return { partition, errorCode: 0, leaderEpoch: epoch, endOffset: BigInt(offset) };
      }),
    })),
  }),

  // Followers answer this one too.
  DescribeProducers: (broker: Broker, [topics]: any) => ({
    topics: topics.map(({ name, partitionIndexes }: any) => ({
      name,
      partitions: partitionIndexes.map((partitionIndex: number) => {
        const topic = broker.topicNamed(name);
        const log = broker.replicas.get(topic?.id ?? '')?.[partitionIndex]?.log;
        const errorCode = log && !broker.cluster.denied.has(name) ? 0 : broker.leading(topic, partitionIndex);
        const activeProducers = [...(log?.producers ?? [])].map(([id, { epoch, recent }]) => {
          const [high, low] = id.split('/').map(Number);
          const last = recent.at(-1)?.batch;
          const lastSequence = last ? (last.baseSequence + last.count - 1) % 2 ** 31 : -1;
          return { producerId: (BigInt(high!) << 32n) | BigInt(low! >>> 0), producerEpoch: epoch, lastSequence };
        });
        return { partitionIndex, errorCode, activeProducers };
      }),
    })),
  }),
};
