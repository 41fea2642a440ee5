import type { FetchedPartition, FetchPartition, FetchRequest } from '../../../src/kafka/fetch.ts';
import type { Broker, Reply } from './broker.ts';
import { CODE } from './codes.ts';
import type { Replica } from './replica.ts';

interface Wanted extends FetchPartition {
  /** The high watermark and log start that the client was last told. */
  told?: string;
}

/** An incremental fetch session (KIP-227). */
export interface FetchSession {
  epoch: number;
  partitions: Map<string, Wanted>;
}

const NOTHING = Buffer.alloc(0);
const keyOf = ({ topic, partition }: Pick<FetchPartition, 'topic' | 'partition'>) => `${topic.id}/${partition}`;

export function handleFetch(broker: Broker, request: FetchRequest, reply: Reply): void {
  const respond = (errorCode: number, sessionId: number, partitions: FetchedPartition[]) => {
    // The real frame goes back to a pool, so whatever still points into it reads another response's bytes.
    const release = () => partitions.forEach(({ records }) => records.fill(0xee));
    reply({ throttleTimeMs: broker.throttleMs, errorCode, sessionId, partitions, frame: { release } });
  };
  const session = openSession(broker, request);
  if (typeof session === 'number') return respond(session, 0, []);
  // A throttled Fetch is answered at once, and empty.
  if (broker.throttleMs > 0 && broker.cluster.dice.chance(0.5))
    return respond(0, session.incremental ? session.id : 0, []);

  const wanted = [...session.partitions.values()];
  const replicas = wanted.map((each) => replicaFor(broker, each)).filter((found) => typeof found !== 'number');
  let cancelTimeout = () => {};
  const finish = () => {
    cancelTimeout();
    for (const replica of replicas) replica.waiters.delete(check);
    respond(0, session.id, readAll(broker, request, session.partitions, session.incremental));
  };
  const isWorthAnswering = () => wanted.some((each) => hasNews(broker, each, request.readCommitted));
  const check = () => isWorthAnswering() && finish();
  if (request.maxWaitMs <= 0 || wanted.length === 0 || isWorthAnswering()) return finish();
  cancelTimeout = broker.process.after(request.maxWaitMs, finish);
  for (const replica of replicas) replica.waiters.add(check);
}

function openSession(broker: Broker, { session: asked, partitions: listed }: FetchRequest) {
  const { dice, network } = broker.cluster;
  const partitions = new Map<string, Wanted>(listed.map((wanted) => [keyOf(wanted), { ...wanted }]));
  if (partitions.size < listed.length) network.abuses.push('a Fetch listed a partition twice');
  if (!asked || asked.epoch <= 0) {
    broker.sessions.delete(asked?.id ?? 0);
    const id = asked?.epoch === 0 && partitions.size > 0 ? dice.int(1, 2 ** 31 - 1) : 0;
    if (id !== 0) broker.sessions.set(id, { epoch: 1, partitions });
    return { id, partitions, incremental: false };
  }
  const session = broker.sessions.get(asked.id);
  if (!session) return CODE.sessionNotFound;
  if (session.epoch !== asked.epoch) return CODE.invalidSessionEpoch;
  session.epoch++;
  for (const [key, wanted] of partitions) {
    session.partitions.set(key, { ...wanted, told: session.partitions.get(key)?.told });
  }
  for (const forgotten of asked.forget) session.partitions.delete(keyOf(forgotten));
  if (session.partitions.size === 0) broker.sessions.delete(asked.id);
  return { id: session.partitions.size > 0 ? asked.id : 0, partitions: session.partitions, incremental: true };
}

function replicaFor(broker: Broker, { topic: { id }, partition, leaderEpoch }: FetchPartition): Replica | number {
  const topic = broker.topicNamed(undefined, id);
  return topic ? broker.leading(topic, partition, leaderEpoch) : CODE.unknownTopicId;
}

/** An error code, where the logs part, or nothing. After Partition.readRecords. */
function objection(
  replica: Replica,
  { offset, lastFetchedEpoch }: FetchPartition,
): Partial<FetchedPartition> | undefined {
  const { log } = replica;
  const end = lastFetchedEpoch >= 0 ? replica.endOfEpoch(lastFetchedEpoch) : undefined;
  if (end?.offset === -1 || offset < log.start) return { errorCode: CODE.offsetOutOfRange };
  if (end && (end.epoch < lastFetchedEpoch || end.offset < offset)) return { divergesAt: end.offset };
  return offset > log.end ? { errorCode: CODE.offsetOutOfRange } : undefined;
}

function hasNews(broker: Broker, wanted: Wanted, readCommitted: boolean): boolean {
  const replica = replicaFor(broker, wanted);
  if (typeof replica === 'number' || objection(replica, wanted)) return true;
  return wanted.offset < (readCommitted ? replica.log.lastStableOffset : replica.log.highWatermark);
}

function readAll(broker: Broker, request: FetchRequest, partitions: Map<string, Wanted>, incremental: boolean) {
  const results: FetchedPartition[] = [];
  let roomBytes = request.maxBytes;
  for (const [key, wanted] of Array.from(partitions)) {
    const limits = { maxBytes: Math.min(roomBytes, wanted.maxBytes), atLeastOne: roomBytes === request.maxBytes };
    const result = read(broker, wanted, request.readCommitted, limits);
    roomBytes -= result.records.length;
    const told = result.errorCode === 0 ? `${result.highWatermark}/${result.logStartOffset}` : undefined;
    const unchanged = told !== undefined && told === wanted.told && result.divergesAt === undefined;
    wanted.told = told;
    if (!incremental || !unchanged || result.records.length > 0) results.push(result);
    // Partitions that were served go to the back, so that none starves.
    if (incremental && result.records.length > 0 && partitions.delete(key)) partitions.set(key, wanted);
  }
  return results;
}

function read(
  broker: Broker,
  wanted: Wanted,
  readCommitted: boolean,
  { maxBytes, atLeastOne }: { maxBytes: number; atLeastOne: boolean },
): FetchedPartition {
  const replica = replicaFor(broker, wanted);
  const objected = typeof replica === 'number' ? { errorCode: replica } : objection(replica, wanted);
  const log = typeof replica === 'number' || objected?.errorCode ? undefined : replica.log;
  const result: FetchedPartition = {
    topicId: wanted.topic.id,
    partition: wanted.partition,
    errorCode: objected?.errorCode ?? 0,
    highWatermark: log?.highWatermark ?? -1,
    lastStableOffset: log?.lastStableOffset ?? -1,
    logStartOffset: log?.start ?? -1,
    aborted: [],
    records: NOTHING,
    divergesAt: objected?.divergesAt,
  };
  if (!log || objected) return result;

  const limit = readCommitted ? result.lastStableOffset : result.highWatermark;
  const { segmentBatches } = broker.cluster.traits;
  const pieces: Buffer[] = [];
  let [sizeBytes, reached] = [0, wanted.offset];
  for (let at = log.indexOf(wanted.offset); at < log.entries.length; at++) {
    const { served, end } = log.entries[at]!;
    if (end > limit || (pieces.length > 0 && (sizeBytes >= maxBytes || at % segmentBatches === 0))) break;
    if (served) pieces.push(served);
    [sizeBytes, reached] = [sizeBytes + (served?.length ?? 0), end];
  }
  const firstBytes = pieces[0]?.length ?? 0;
  if (firstBytes === 0 || (firstBytes > maxBytes && !atLeastOne)) return result;
  result.records = Buffer.concat(pieces, Math.min(sizeBytes, Math.max(maxBytes, firstBytes)));
  if (readCommitted) result.aborted = log.abortedBetween(wanted.offset, reached);
  return result;
}
