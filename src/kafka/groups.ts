import { present } from '../model/errors.ts';
import { inSlices } from '../model/lists.ts';
import type { TopicPartition } from '../model/topics.ts';
import { libraryApi } from './api.ts';
import type { Cluster } from './cluster.ts';
import { findCoordinators } from './coordinator.ts';
import { BrokerError, isPassing, throwOnError } from './errors.ts';
import { listGroupsV4, offsetFetchV8 } from './library.ts';

const listGroupsApi = libraryApi('ListGroups', listGroupsV4);
const offsetFetchApi = libraryApi('OffsetFetch', offsetFetchV8);

/** Keeps a response to a few megabytes, and the pause while it is parsed short. */
const GROUPS_PER_REQUEST = 500;
const GROUP_ID_NOT_FOUND = 69;

export interface GroupCommit extends TopicPartition {
  offset: number;
  metadata: string;
}

/** Every group that we may describe, of any protocol, and whether it has members. */
export function listGroups(cluster: Cluster, signal?: AbortSignal): Promise<Map<string, { live: boolean }>> {
  return cluster.retry(async () => {
    const { brokers } = await cluster.metadata([], signal);
    const answers = await Promise.all(
      brokers.map(({ id }) => cluster.send(id, listGroupsApi, [[], []], { signal, lane: 'groups' })),
    );
    const found = new Map<string, { live: boolean }>();
    for (const { errorCode, groups } of answers) {
      throwOnError(errorCode, `list the groups of cluster ${cluster.name}`);
      for (const { groupId, groupState } of groups) found.set(groupId, { live: !/^(empty|dead)$/i.test(groupState) });
    }
    return found;
  }, signal);
}

/** Does some work at one coordinator, and answers for each of its groups. */
type Visit<Result> = (broker: number, groups: string[]) => Promise<Iterable<[string, Result | BrokerError]>>;

/** Visits the coordinators of many groups. Those that meet a passing error are looked up and tried again. */
export async function atCoordinators<Result>(
  cluster: Cluster,
  groups: readonly string[],
  visit: Visit<Result>,
  signal?: AbortSignal,
): Promise<Map<string, Result | BrokerError>> {
  const results = new Map<string, Result | BrokerError>();
  const isOpen = (group: string) => !results.has(group) || isPassing(results.get(group));

  async function attempt(slice: readonly string[]): Promise<void> {
    const coordinators = await findCoordinators(cluster, slice.filter(isOpen), signal);
    const visits = [...Map.groupBy(coordinators, ([, found]) => (found instanceof BrokerError ? found : found.id))];
    const outcomes = await Promise.allSettled(
      visits.map(async ([broker, members]) => {
        const names = members.map(([group]) => group);
        if (broker instanceof BrokerError) results.set(present(names[0]), broker);
        else for (const [group, result] of await visit(broker, names)) results.set(group, result);
      }),
    );
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    const open = slice.find(isOpen);
    if (open !== undefined) throw results.get(open);
  }

  let late = false;
  for (const slice of inSlices(groups, GROUPS_PER_REQUEST)) {
    // One coordinator that stays away must cost one wait, and no other group its answer.
    await cluster
      .retry(() => attempt(slice), signal, late ? 0 : undefined)
      .catch((error: unknown) => {
        if (!(error instanceof BrokerError) || slice.some((group) => !results.has(group))) throw error;
        late = true;
      });
  }
  return results;
}

/** Each group's commits. A group that does not exist has none. Offsets of an open transaction do not count. */
export function fetchCommits(
  cluster: Cluster,
  groups: readonly string[],
  signal?: AbortSignal,
): Promise<Map<string, GroupCommit[] | BrokerError>> {
  const visit: Visit<GroupCommit[]> = async (broker, names) => {
    const request = names.map((groupId) => ({ groupId, memberEpoch: -1, topics: null }));
    const response = await cluster.send(broker, offsetFetchApi, [request, false], { signal, lane: 'groups' });
    return response.groups.map(({ groupId, errorCode, topics }) => {
      if (errorCode !== 0 && errorCode !== GROUP_ID_NOT_FOUND)
        return [groupId, new BrokerError(errorCode, `read the group's offsets on cluster ${cluster.name}`)];
      const commits = topics.flatMap(({ name, partitions }) =>
        partitions.map(({ partitionIndex, committedOffset, metadata }) => ({
          topic: name,
          partition: partitionIndex,
          offset: Number(committedOffset),
          metadata: metadata ?? '',
        })),
      );
      return [groupId, commits.filter(({ offset }) => offset >= 0)];
    });
  };
  return atCoordinators(cluster, groups, visit, signal);
}
