import { type Api, libraryApi } from './api.ts';
import { type Cluster, REQUEST_TIMEOUT_MS } from './cluster.ts';
import { BrokerError, throwOnError } from './errors.ts';
import { OPERATIONS, type Operation, type Resource } from './grants.ts';
import { atCoordinators } from './groups.ts';
import { describeGroupsV5 } from './library.ts';
import { metadataApi } from './metadata.ts';
import { createTopicsApi } from './topics.ts';
import { WireReader, WireWriter } from './wire.ts';

const describeGroupsApi = libraryApi('DescribeGroups', describeGroupsV5);

/** Version 0, which Kafka 3.3 has. The rights are its last field, before an empty set of tags. */
const clusterRightsApi: Api<undefined, { errorCode: number; rights: number }> = {
  name: 'DescribeCluster',
  key: 60,
  versions: [0],
  encode: () => new WireWriter().int8(1).noTags().finish(),
  decode: (body) => ({
    errorCode: new WireReader(body.subarray(4)).int16(),
    rights: body.readInt32BE(body.length - 5),
  }),
};

/** What a broker says that we may do, without our trying it. It tells nothing of a resource that we may not describe. */
export type Rights = (resource: Resource, name: string, operation: Operation) => boolean;

/** The topics and groups need not exist, and none is created. */
export async function readRights(
  cluster: Cluster,
  { topics, groups }: { topics: readonly string[]; groups: readonly string[] },
  signal?: AbortSignal,
): Promise<Rights> {
  const [own, metadata, group] = await Promise.all([
    cluster.ask(clusterRightsApi, undefined, { signal }),
    cluster.ask(metadataApi, [[...topics], false, true], { signal, timeoutMs: 2 * REQUEST_TIMEOUT_MS }),
    groupRights(cluster, groups, signal),
  ]);
  throwOnError(own.errorCode, `read the rights on cluster ${cluster.name}`);
  const topic = new Map(metadata.topics.map((each) => [each.name ?? '', each.topicAuthorizedOperations]));
  const bits = { topic, group, cluster: new Map([['', own.rights]]) };
  const listed: Rights = (resource, name, operation) =>
    ((bits[resource].get(name) ?? 0) & (1 << OPERATIONS[operation])) !== 0;
  const doubtful = topics.find((name) => !listed('topic', name, 'Create'));
  const createsAny = doubtful !== undefined && (await mayCreateAnyTopic(cluster, signal));
  return (resource, name, operation) => listed(resource, name, operation) || (operation === 'Create' && createsAny);
}

/** Create on the cluster stands for Create on every topic, but shows only to those who may describe the cluster. */
async function mayCreateAnyTopic(cluster: Cluster, signal?: AbortSignal): Promise<boolean> {
  const name = `${cluster.runtime.random().toString(36).slice(2)}-kferry-never-created`;
  const topic = { name, numPartitions: 1, replicationFactor: 1, assignments: [], configs: [] };
  const validateOnly = true;
  const [answer] = (await cluster.ask(createTopicsApi, [[topic], 5000, validateOnly], { signal })).topics;
  return (
    answer !== undefined && (answer.errorCode === 0 || !new BrokerError(answer.errorCode, 'create a topic').denied)
  );
}

async function groupRights(cluster: Cluster, groups: readonly string[], signal?: AbortSignal) {
  const visit = async (broker: number, names: string[]) => {
    const response = await cluster.send(broker, describeGroupsApi, [names, true], { signal, lane: 'groups' });
    return response.groups.map(({ groupId, errorCode, authorizedOperations }): [string, number | BrokerError] => [
      groupId,
      errorCode === 0 ? authorizedOperations : new BrokerError(errorCode, `read a group on cluster ${cluster.name}`),
    ]);
  };
  const rights = new Map<string, number>();
  for (const [group, answer] of await atCoordinators(cluster, groups, visit, signal)) {
    if (!(answer instanceof BrokerError)) rights.set(group, answer);
    else if (!answer.denied) throw answer;
  }
  return rights;
}
