import { batchesIn, offsetAfter, readBatch } from '../../../src/records/batch.ts';
import { decodeBatch } from '../../../src/records/decode.ts';
import type { Broker } from '../model/broker.ts';
import type { Call } from './connection.ts';

const json = (value: unknown) =>
  JSON.stringify(value, function (this: any, key, field) {
    return Buffer.isBuffer(this[key]) || typeof field === 'bigint' ? String(this[key]) : field;
  });

/** One line of a trace. */
export function describeCall({ api, request, response, sentAtMs }: Call, nowMs: number, broker: Broker): string {
  const head = `${api} (${Math.round(nowMs - sentAtMs)} ms)`;
  if (api === 'Produce') {
    const parts = request.batches.map((item: any, at: number) => describeWrite(item, response.partitions[at]));
    return `${head} acks=${request.acks} ${parts.join('; ')}`;
  }
  if (api === 'Fetch') {
    const asked = request.partitions.map(
      (p: any) => `${p.topic.name}-${p.partition}@${p.offset}/e${p.lastFetchedEpoch}`,
    );
    const got = response.partitions.map((p: any) => describeRead(p, broker));
    return `${head} ${asked.join(' ')} => ${response.errorCode ? `error ${response.errorCode}` : got.join('; ')}`;
  }
  if (api === 'Metadata') {
    const leaders = (topic: any) => topic.partitions.map((p: any) => `${p.leaderId}/e${p.leaderEpoch}`);
    return `${head} ${response.topics.map((topic: any) => `${topic.name}:${topic.errorCode || leaders(topic)}`).join(' ')}`;
  }
  return `${head} ${json(request)} => ${json(response).slice(0, 600)}`;
}

function describeWrite({ topic, partition, batch: bytes }: any, { errorCode, baseOffset }: any): string {
  const batch = readBatch(bytes, 0)!;
  const what = topic.name.startsWith('_kferry-')
    ? decodeBatch(batch).map(({ key, value }) => (String(key) === '_owner' ? '' : ` ${String(key)}=${String(value)}`))
    : [];
  const sequences = `${batch.producerEpoch}:${batch.baseSequence}+${batch.count}`;
  return `${topic.name}-${partition} ${sequences} ${errorCode ? `error ${errorCode}` : `at ${baseOffset}`}${what.join('')}`;
}

function describeRead({ topicId, partition, errorCode, records, highWatermark, divergesAt }: any, broker: Broker) {
  const name = `${broker.topicNamed(undefined, topicId)?.name}-${partition}`;
  if (errorCode) return `${name} error ${errorCode}`;
  if (divergesAt !== undefined) return `${name} diverges at ${divergesAt}`;
  const batches = [...batchesIn(records)];
  const range = batches.length > 0 ? `${batches[0]!.baseOffset}..${offsetAfter(batches.at(-1)!)}` : 'nothing';
  return `${name} ${range} hw ${highWatermark}`;
}
