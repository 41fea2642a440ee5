import { type FetchResponse, readAlone, type readLog } from '../../kafka/fetch.ts';
import { type Log, readFrom } from '../../kafka/log-reader.ts';

/** A broker serves a connection one request at a time, and a far one only so many bytes each round trip. */
const LANES = 4;

/** Gives the frame too, for the caller to release. Reusing frames spares a long scan its page faults. */
export async function readPooled(log: Log, offset: number, readCommitted: boolean, signal: AbortSignal) {
  let frame: FetchResponse['frame'] | undefined;
  const read: typeof readLog = async (cluster, wanted) => {
    try {
      const answer = await readAlone(cluster, wanted, {
        readCommitted,
        lane: `scan ${wanted.partition % LANES}`,
        signal,
      });
      frame = answer.frame;
      return answer.fetched;
    } catch (error) {
      cluster.forgetTopic(wanted.topic.name);
      throw error;
    }
  };
  return { ...(await readFrom(log, offset, signal, read)), frame };
}
