import { throwOnError } from '../../kafka/errors.ts';
import { type FetchResponse, fetchApi, type readLog } from '../../kafka/fetch.ts';
import { leaderName } from '../../kafka/leaders.ts';
import { type Log, readFrom } from '../../kafka/log-reader.ts';
import { present } from '../../model/errors.ts';

const TIMEOUT_MS = 60_000;
/** A broker serves a connection one request at a time, and a far one only so many bytes each round trip. */
const LANES = 4;

/** Reads with a request of its own, so that the frame can be released. Reusing frames spares a long scan its page faults. */
export async function readPooled(log: Log, offset: number, readCommitted: boolean, signal: AbortSignal) {
  let frame: FetchResponse['frame'] | undefined;
  const read: typeof readLog = async (cluster, wanted) => {
    const partitions = [{ ...wanted, lastFetchedEpoch: -1 }];
    const request = { maxWaitMs: 0, maxBytes: wanted.maxBytes, readCommitted, partitions };
    const options = { lane: `scan ${wanted.partition % LANES}`, timeoutMs: TIMEOUT_MS, signal };
    try {
      const response = await cluster.send(wanted.broker, fetchApi, request, options);
      const [fetched] = response.partitions;
      throwOnError(
        response.errorCode || (fetched?.errorCode ?? 0),
        `read ${leaderName(wanted)} on cluster ${cluster.name}`,
      );
      frame = response.frame;
      return present(fetched);
    } catch (error) {
      cluster.forgetTopic(wanted.topic.name);
      throw error;
    }
  };
  return { ...(await readFrom(log, offset, signal, read)), frame };
}
