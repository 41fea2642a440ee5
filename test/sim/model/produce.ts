import { type ProduceRequest, REPLICATION_TIMEOUT_MS } from '../../../src/kafka/produce.ts';
import { AT, ATTRIBUTE, type Batch, isDense, readBatch } from '../../../src/records/batch.ts';
import { checksum } from '../../../src/records/crc.ts';
import { decodeBatch } from '../../../src/records/decode.ts';
import type { Call } from '../world/connection.ts';
import { seal } from './batches.ts';
import type { Broker, Reply } from './broker.ts';
import { CODE } from './codes.ts';
import type { Arrival, Entry } from './log.ts';
import type { Replica } from './replica.ts';

export function handleProduce(broker: Broker, call: Call, reply: Reply): void {
  const { acks, batches } = call.request as ProduceRequest;
  const { timeline, network } = broker.cluster;
  const byId = call.version >= 13;
  if (new Set(batches.map(({ topic, partition }) => `${topic.name}-${partition}`)).size < batches.length) {
    network.abuses.push('a Produce listed a partition twice');
  }

  const unreplicated: { answer: { errorCode: number }; replica: Replica; end: number; leaderEpoch: number }[] = [];
  const partitions = batches.map(({ topic: { name, id }, partition, batch }) => {
    const topic = byId ? broker.topicNamed(undefined, id) : broker.topicNamed(name);
    const replica = byId && !topic ? CODE.unknownTopicId : broker.leading(topic, partition);
    const answer = { topic: byId ? id : name, partition, errorCode: 0, errorMessage: '', baseOffset: -1 };
    if (typeof replica === 'number') return { ...answer, errorCode: replica };
    if (acks === 'all' && replica.underMinIsr) return { ...answer, errorCode: CODE.notEnoughReplicas };
    const arrival = { travelledMs: timeline.nowMs - call.sentAtMs, misdirected: topic?.id !== id };
    const entry = append(replica, Buffer.from(batch), arrival);
    if (typeof entry === 'number') return { ...answer, errorCode: entry };
    answer.baseOffset = entry.offset;
    if (acks === 'all') {
      answer.errorCode = CODE.timedOut;
      unreplicated.push({ answer, replica, end: entry.end, leaderEpoch: replica.state.leaderEpoch });
    }
    return answer;
  });

  let cancelTimeout: (() => void) | undefined;
  const finish = () => {
    cancelTimeout?.();
    for (const { replica } of unreplicated) replica.waiters.delete(check);
    reply({ partitions, throttleTimeMs: broker.throttleMs });
  };
  const check = () => {
    for (const { answer, replica, end } of unreplicated) {
      if (answer.errorCode !== CODE.timedOut) continue;
      if (!replica.leads) answer.errorCode = CODE.notLeader;
      else if (replica.log.highWatermark < end) continue;
      else answer.errorCode = replica.underMinIsr ? CODE.notEnoughReplicasAfterAppend : 0;
    }
    if (unreplicated.every(({ answer }) => answer.errorCode !== CODE.timedOut)) finish();
  };
  if (unreplicated.length > 0) cancelTimeout = broker.process.after(REPLICATION_TIMEOUT_MS, finish);
  for (const { replica } of unreplicated) replica.waiters.add(check);
  check();
}

/** The new entry, the old one that it repeats, or an error code. */
function append(replica: Replica, bytes: Buffer, arrival: Arrival): Entry | number {
  const { timeline, dice, traits } = replica.broker.cluster;
  const batch = readBatch(bytes, 0);
  const refusal = batch ? validate(replica, batch, timeline.wallMs) : CODE.invalidRecord;
  if (!batch || refusal !== 0) return refusal;
  if (traits.sweepChance > 0 && dice.chance(traits.sweepChance)) {
    replica.log.expireProducers(timeline.wallMs);
  }
  return replica.log.checkSequence(batch) || store(replica, bytes, arrival);
}

/** Appends with no checks, as the source's own producers do. */
export function store(replica: Replica, bytes: Buffer, arrival: Arrival): Entry {
  const { timeline } = replica.broker.cluster;
  if (replica.setting('message.timestamp.type') === 'LogAppendTime') {
    bytes.writeBigInt64BE(BigInt(timeline.wallMs), AT.maxTimestamp);
    seal(bytes, ATTRIBUTE.logAppendTime);
  }
  const entry = replica.log.append(bytes, replica.state.leaderEpoch, { ...arrival, atMs: timeline.nowMs });
  replica.changed();
  return entry;
}

/** After UnifiedLog.analyzeAndValidateRecords and LogValidator. */
function validate(replica: Replica, batch: Batch, nowMs: number): number {
  const { bytes } = batch;
  if (batch.sizeBytes !== bytes.length || batch.baseOffset !== 0) return CODE.invalidRecord;
  if (bytes.length > Number(replica.setting('max.message.bytes'))) return CODE.tooLarge;
  if (checksum(bytes, AT.attributes, bytes.length) !== batch.crc) return CODE.corruptMessage;
  if (!isDense(batch) || batch.isControl || (batch.idHigh !== -1 && batch.baseSequence < 0)) return CODE.invalidRecord;
  const createTime = replica.setting('message.timestamp.type') === 'CreateTime';
  if (!createTime && batch.isLogAppendTime) return CODE.invalidTimestamp;
  // State topics take most of the writes, and their records are read back by the code under test.
  if (replica.topic.name.startsWith('_kferry-')) return 0;

  const records = decodeBatch(batch);
  if (records.some(({ offset }, at) => offset !== at)) return CODE.invalidRecord;
  const compacted = replica.setting('cleanup.policy').includes('compact');
  if (compacted && records.some(({ key }) => key === null)) return CODE.invalidRecord;
  const earliestMs = nowMs - Number(replica.setting('message.timestamp.before.max.ms'));
  const latestMs = nowMs + Number(replica.setting('message.timestamp.after.max.ms'));
  const outside = records.some(({ timestampMs: ms }) => ms !== -1 && (ms < earliestMs || ms > latestMs));
  return createTime && outside ? CODE.invalidTimestamp : 0;
}
