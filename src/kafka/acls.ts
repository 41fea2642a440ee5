import { inSlices } from '../model/lists.ts';
import { libraryApi } from './api.ts';
import type { Cluster } from './cluster.ts';
import { throwOnError } from './errors.ts';
import { createAclsV3, deleteAclsV3, describeAclsV3 } from './library.ts';

const describeAclsApi = libraryApi('DescribeAcls', describeAclsV3);
const createAclsApi = libraryApi('CreateAcls', createAclsV3);
const deleteAclsApi = libraryApi('DeleteAcls', deleteAclsV3);

/** Kafka's numbers, from AclOperation and AclPermissionType. */
export const ALL_OPERATIONS = 2;
export const DENY = 2;

const ANY = 1;
const TOPIC = 2;
const LITERAL = 3;
/** The controller refuses a request that would write more than 10,000 metadata records. */
const ACLS_PER_REQUEST = 1000;

export interface Permission {
  principal: string;
  host: string;
  operation: number;
  permissionType: number;
}

export interface TopicAcl extends Permission {
  /** A name, `*` for every topic, or a prefix. */
  topic: string;
  prefixed?: boolean;
}

type WireAcl = Parameters<typeof createAclsV3.createRequest>[0][number];

function* requestsFor(acls: readonly TopicAcl[]): Generator<WireAcl[]> {
  for (const slice of inSlices(acls, ACLS_PER_REQUEST)) {
    yield slice.map(
      (acl) => ({ ...acl, resourceType: TOPIC, resourceName: acl.topic, resourcePatternType: LITERAL }) as WireAcl,
    );
  }
}

export async function topicAcls(cluster: Cluster, signal?: AbortSignal): Promise<TopicAcl[]> {
  const anyone = { principal: null, host: null, operation: ANY, permissionType: ANY } as const;
  const filter = { ...anyone, resourceType: TOPIC, resourceName: null, resourcePatternType: ANY } as const;
  const { errorCode, errorMessage, resources } = await cluster.ask(describeAclsApi, [filter], { signal });
  throwOnError(errorCode, `list the ACLs of cluster ${cluster.name}`, errorMessage);
  return resources.flatMap(({ resourceName, resourcePatternType, acls }) =>
    acls.map((acl) => ({ ...acl, topic: resourceName, prefixed: resourcePatternType !== LITERAL })),
  );
}

/** On topics by their exact names. */
export async function createTopicAcls(
  cluster: Cluster,
  acls: readonly TopicAcl[],
  signal?: AbortSignal,
): Promise<void> {
  for (const request of requestsFor(acls)) {
    const { results } = await cluster.ask(createAclsApi, [request], { signal });
    for (const each of results)
      throwOnError(each.errorCode, `create ACLs on cluster ${cluster.name}`, each.errorMessage);
  }
}

export async function deleteTopicAcls(
  cluster: Cluster,
  acls: readonly TopicAcl[],
  signal?: AbortSignal,
): Promise<void> {
  for (const request of requestsFor(acls)) {
    const { filterResults } = await cluster.ask(deleteAclsApi, [request], { signal });
    for (const each of filterResults)
      throwOnError(each.errorCode, `delete ACLs on cluster ${cluster.name}`, each.errorMessage);
  }
}
