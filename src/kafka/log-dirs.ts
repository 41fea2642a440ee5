import type { TopicPartition } from '../model/topics.ts';
import { type Api, libraryApi } from './api.ts';
import type { CallOptions, Cluster } from './cluster.ts';
import { throwOnError } from './errors.ts';
import { alterReplicaLogDirsV2, describeLogDirsV4 } from './library.ts';
import { noteRefusal, type PartitionRefusals, underTopics } from './partitions.ts';
import { WireReader } from './wire.ts';

const alterLogDirsApi = libraryApi('AlterReplicaLogDirs', alterReplicaLogDirsV2);

export interface StoredReplica extends TopicPartition {
  bytes: number;
  /** True only of a future replica; a new replica on another broker always reports 0. */
  offsetLag: number;
  /** The copy that a move between two of the broker's dirs is making. */
  future: boolean;
}

export interface DescribedDir {
  path: string;
  /** The disk has failed, so nothing else is known of it. */
  failed: boolean;
  /** Closed to new replicas (KIP-1066). */
  cordoned: boolean;
  totalBytes?: number;
  usableBytes?: number;
  replicas: StoredReplica[];
}

export interface LogDirsResponse {
  throttleTimeMs: number;
  errorCode: number;
  dirs: DescribedDir[];
}

const FIRST_VERSION_WITH_CORDON = 5;

/** The library lacks version 5, and makes two bigints for each replica. Undefined asks for every partition. */
const describeLogDirsApi: Api<readonly TopicPartition[] | undefined, LogDirsResponse> = {
  name: 'DescribeLogDirs',
  key: 35,
  versions: [FIRST_VERSION_WITH_CORDON, 4],
  encode: (partitions) => [
    describeLogDirsV4.createRequest(partitions ? underTopics(partitions, ({ partition }) => partition) : null).buffer,
  ],
  decode(body, version) {
    const reader = new WireReader(body);
    const throttleTimeMs = reader.int32();
    const errorCode = reader.int16();
    const dirs: DescribedDir[] = [];
    for (let count = reader.length(); count > 0; count--) dirs.push(readDir(reader, version));
    return { throttleTimeMs, errorCode, dirs };
  },
};

function readDir(reader: WireReader, version: number): DescribedDir {
  const failed = reader.int16() !== 0;
  const path = reader.string();
  const replicas: StoredReplica[] = [];
  for (let topics = reader.length(); topics > 0; topics--) {
    const topic = reader.string();
    for (let count = reader.length(); count > 0; count--) {
      const partition = reader.int32();
      replicas.push({ topic, partition, bytes: reader.int64(), offsetLag: reader.int64(), future: reader.boolean() });
      reader.tags();
    }
    reader.tags();
  }
  const [totalBytes, usableBytes] = [reader.int64(), reader.int64()].map((bytes) => (bytes < 0 ? undefined : bytes));
  const cordoned = version >= FIRST_VERSION_WITH_CORDON && reader.boolean();
  reader.tags();
  return { path, failed, cordoned, totalBytes, usableBytes, replicas };
}

/** One attempt. Every dir is listed, with all its replicas or only those of `partitions`. */
export async function describeLogDirs(
  cluster: Cluster,
  broker: number,
  { partitions, ...options }: CallOptions & { partitions?: readonly TopicPartition[] } = {},
): Promise<DescribedDir[]> {
  const { errorCode, dirs } = await cluster.send(broker, describeLogDirsApi, partitions, options);
  throwOnError(errorCode, `read the log dirs of broker ${broker} of cluster ${cluster.name}`);
  return dirs;
}

/**
 * One attempt. A replica that the broker does not have yet is refused with REPLICA_NOT_AVAILABLE, and is still
 * created in that dir when it comes. Naming the dir that a replica is in cancels its move to another.
 */
export async function alterLogDirs(
  cluster: Cluster,
  broker: number,
  replicas: readonly (TopicPartition & { dir: string })[],
  options: CallOptions = {},
): Promise<PartitionRefusals> {
  const dirs = [...Map.groupBy(replicas, ({ dir }) => dir)].map(([path, inDir]) => ({
    path,
    topics: underTopics(inDir, ({ partition }) => partition),
  }));
  const { results } = await cluster.send(broker, alterLogDirsApi, [dirs], options);
  const refusals: PartitionRefusals = new Map();
  for (const { topicName: topic, partitions } of results) {
    for (const { partitionIndex: partition, errorCode } of partitions) {
      noteRefusal(refusals, `set broker ${broker}'s log dir for`, { topic, partition, errorCode });
    }
  }
  return refusals;
}
