import type { TopicPartition } from '../model/topics.ts';
import type { Api } from './api.ts';
import type { CallOptions, Cluster } from './cluster.ts';
import { throwOnError } from './errors.ts';
import { Writer } from './library.ts';
import { controllerTimeoutMs, inRequests, type PartitionOutcome, underTopics } from './partitions.ts';
import { WireReader } from './wire.ts';

/** The code of a partition that already has the leader that the election would give it. */
export const ELECTION_NOT_NEEDED = 84;

export interface ElectLeadersRequest {
  type: 'preferred' | 'unclean';
  partitions: readonly TopicPartition[] | 'all';
  timeoutMs: number;
}

export interface ElectLeadersResponse {
  throttleTimeMs: number;
  errorCode: number;
  outcomes: PartitionOutcome[];
}

/** The library has no codec for it. */
const electLeadersApi: Api<ElectLeadersRequest, ElectLeadersResponse> = {
  name: 'ElectLeaders',
  key: 43,
  versions: [2],

  encode({ type, partitions, timeoutMs }) {
    const topics = partitions === 'all' ? null : underTopics(partitions, ({ partition }) => partition);
    const out = Writer.create().appendInt8(type === 'preferred' ? 0 : 1);
    out.appendArray(topics, (_, topic) => {
      out.appendString(topic.name).appendArray(topic.partitions, (__, index) => out.appendInt32(index), true, false);
    });
    return [out.appendInt32(timeoutMs).appendTaggedFields().buffer];
  },

  decode(body) {
    const reader = new WireReader(body);
    const response: ElectLeadersResponse = { throttleTimeMs: reader.int32(), errorCode: reader.int16(), outcomes: [] };
    for (let topics = reader.length(); topics > 0; topics--) {
      const topic = reader.string();
      for (let count = reader.length(); count > 0; count--) {
        const partition = reader.int32();
        response.outcomes.push({ topic, partition, errorCode: reader.int16(), errorMessage: reader.string() });
        reader.tags();
      }
      reader.tags();
    }
    return response;
  },
};

/** One attempt, which is safe to repeat. Asked for all, the controller leaves out those that need no election. */
export async function electLeaders(
  cluster: Cluster,
  partitions: ElectLeadersRequest['partitions'],
  { type = 'preferred', ...options }: CallOptions & { type?: ElectLeadersRequest['type'] } = {},
): Promise<PartitionOutcome[]> {
  const answers: PartitionOutcome[][] = [];
  for (const some of partitions === 'all' ? [partitions] : inRequests(partitions)) {
    const request = { type, partitions: some, timeoutMs: controllerTimeoutMs(options) };
    const { errorCode, outcomes } = await cluster.send('any', electLeadersApi, request, options);
    throwOnError(errorCode, `elect leaders on cluster ${cluster.name}`);
    answers.push(outcomes);
  }
  return answers.flat();
}
