import { type Api, libraryApi } from './api.ts';
import type { CallOptions, Cluster } from './cluster.ts';
import { throwOnError } from './errors.ts';
import { describeQuorumV1 } from './library.ts';

const describeQuorumApi: Api<
  Parameters<typeof describeQuorumV1.createRequest>,
  ReturnType<typeof describeQuorumV1.parseResponse>
> = libraryApi('DescribeQuorum', describeQuorumV1);

/** A follower fetches twice a second, and calls an election after two silent seconds. */
const SILENT_MS = 10_000;

export interface Voter {
  id: number;
  /** Whether it leads the quorum, or has lately fetched from the leader. */
  following: boolean;
}

/** The voters of the KRaft quorum. One attempt. */
export async function quorumVoters(cluster: Cluster, options: CallOptions = {}): Promise<Voter[]> {
  const topics = [{ topicName: '__cluster_metadata', partitions: [{ partitionIndex: 0 }] }];
  const response = await cluster.send('any', describeQuorumApi, [topics], options);
  const quorum = response.topics[0]?.partitions[0];
  throwOnError(
    response.errorCode || (quorum?.errorCode ?? -1),
    `read the controller quorum of cluster ${cluster.name}`,
  );
  const voters = quorum?.currentVoters ?? [];
  const newestMs = Math.max(...voters.map(({ lastFetchTimestamp }) => Number(lastFetchTimestamp)));
  return voters.map(({ replicaId: id, lastFetchTimestamp: fetchedAtMs }) => ({
    id,
    following: id === quorum?.leaderId || (fetchedAtMs >= 0 && newestMs - Number(fetchedAtMs) < SILENT_MS),
  }));
}
