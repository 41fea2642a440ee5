import { hasCode } from '../model/errors.ts';
import { inLoads } from '../model/lists.ts';
import { partitionName } from '../model/topics.ts';
import { type Api, libraryApi } from './api.ts';
import type { Cluster } from './cluster.ts';
import { describeTopicPartitionsV0 } from './library.ts';
import type { TopicMetadata } from './metadata.ts';

type Request = Parameters<typeof describeTopicPartitionsV0.createRequest>;

const describeTopicPartitionsApi: Api<Request, ReturnType<typeof describeTopicPartitionsV0.parseResponse>> = libraryApi(
  'DescribeTopicPartitions',
  describeTopicPartitionsV0,
);

/** Brokers cut an answer off at this many partitions, unless they are set to fewer. */
const PAGE_PARTITIONS = 2000;

/** The replicas that may lead although they are out of sync (KIP-966). */
export interface Eligible {
  now: number[];
  lastKnown: number[];
}

/** By partition name, for the partitions that have any. Undefined from a broker too old to know of them. */
export async function eligibleLeaders(
  cluster: Cluster,
  topics: readonly TopicMetadata[],
  { pagePartitions = PAGE_PARTITIONS, signal }: { pagePartitions?: number; signal?: AbortSignal } = {},
): Promise<Map<string, Eligible> | undefined> {
  const found = new Map<string, Eligible>();
  const readPages = async (group: readonly TopicMetadata[]) => {
    let cursor: Request[2];
    do {
      const request: Request = [group.map(({ name }) => ({ name })), pagePartitions, cursor];
      const page = await cluster.ask(describeTopicPartitionsApi, request, { signal });
      for (const { name, partitions } of page.topics) {
        for (const { partitionIndex: partition, eligibleLeaderReplicas, lastKnownElr } of partitions) {
          if (!eligibleLeaderReplicas?.length && !lastKnownElr?.length) continue;
          const eligible = { now: eligibleLeaderReplicas ?? [], lastKnown: lastKnownElr ?? [] };
          found.set(partitionName({ topic: name ?? '', partition }), eligible);
        }
      }
      cursor = page.nextCursor ?? undefined;
    } while (cursor);
  };
  try {
    // Each request names its topics again, so naming only about a page's worth keeps the work linear.
    for (const group of inLoads(topics, PAGE_PARTITIONS, ({ partitions }) => partitions.length)) await readPages(group);
    return found;
  } catch (error) {
    if (hasCode(error, 'UNSUPPORTED_API')) return undefined;
    throw error;
  }
}
