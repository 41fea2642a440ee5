import type { Address } from './address.ts';
import { libraryApi } from './api.ts';
import type { Cluster } from './cluster.ts';
import { BrokerError } from './errors.ts';
import { findCoordinatorV4 } from './library.ts';

const findCoordinatorApi = libraryApi('FindCoordinator', findCoordinatorV4);

const GROUP = 0;

/** One attempt to find each group's coordinator. A fresh cluster answers with a passing error at first. */
export async function findCoordinators(
  cluster: Cluster,
  groups: readonly string[],
  signal?: AbortSignal,
): Promise<Map<string, (Address & { id: number }) | BrokerError>> {
  const { coordinators } = await cluster.send('any', findCoordinatorApi, [GROUP, [...groups]], { signal });
  return new Map(
    coordinators.map(({ key, nodeId, host, port, errorCode, errorMessage }) => [
      key,
      errorCode === 0
        ? { id: nodeId, host, port }
        : new BrokerError(errorCode, `find the coordinator of group ${key} on cluster ${cluster.name}`, errorMessage),
    ]),
  );
}
