import { inParallel } from '../model/parallel.ts';
import { libraryApi } from './api.ts';
import type { Cluster } from './cluster.ts';
import { BrokerError, isBrokerError } from './errors.ts';
import { atCoordinators, type GroupCommit } from './groups.ts';
import { offsetCommitV8 } from './library.ts';

const offsetCommitApi = libraryApi('OffsetCommit', offsetCommitV8);

/** A request holds one group and waits for its replication, and a broker serves a connection one request at a time. */
const MOST_LANES = 32;
const GROUPS_PER_LANE = 8;
const NO_GENERATION = -1;
/** Another cluster's leader epoch would make a consumer suspect a truncation (KIP-320). */
const NO_LEADER_EPOCH = -1;

/** Whether a commit was refused because the group has members. */
export function isGroupInUse(error: unknown): boolean {
  return isBrokerError(error, 'UNKNOWN_MEMBER_ID', 'ILLEGAL_GENERATION', 'REBALANCE_IN_PROGRESS');
}

export interface CommitOptions {
  /** Called just before each request. It throws to send nothing more. */
  guard?: () => void;
  signal?: AbortSignal;
}

/** Commits from outside the groups, which the broker allows only while they have no members. Returns the refusals. */
export async function commitOffsets(
  cluster: Cluster,
  commits: ReadonlyMap<string, readonly GroupCommit[]>,
  { guard, signal }: CommitOptions = {},
): Promise<Map<string, BrokerError>> {
  async function commit(broker: number, group: string, lane: string): Promise<[string, BrokerError | undefined]> {
    const topics = [...Map.groupBy(commits.get(group) ?? [], ({ topic }) => topic)].map(([name, partitions]) => ({
      name,
      partitions: partitions.map(({ partition, offset, metadata }) => ({
        partitionIndex: partition,
        committedOffset: BigInt(offset),
        committedLeaderEpoch: NO_LEADER_EPOCH,
        committedMetadata: metadata,
      })),
    }));
    // Connecting can take long, so it comes before the guard.
    await cluster.channel(broker, lane);
    guard?.();
    const response = await cluster.send(broker, offsetCommitApi, [group, NO_GENERATION, '', null, topics], {
      signal,
      lane,
    });
    const failed = response.topics.flatMap(({ partitions }) => partitions).find(({ errorCode }) => errorCode !== 0);
    return [group, failed && new BrokerError(failed.errorCode, `commit for the group on cluster ${cluster.name}`)];
  }

  const visit = (broker: number, groups: string[]) =>
    inParallel(groups, Math.min(MOST_LANES, Math.ceil(groups.length / GROUPS_PER_LANE)), (group, lane) =>
      commit(broker, group, `commits ${lane}`),
    );
  const results = await atCoordinators(cluster, [...commits.keys()], visit, signal);
  return new Map(results.entries().flatMap(([group, error]) => (error ? [[group, error] as const] : [])));
}
