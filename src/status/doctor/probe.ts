import { uniqueId } from '../../journal/format.ts';
import { ensureStateTopic } from '../../journal/state-topic.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { isBrokerError } from '../../kafka/errors.ts';
import { readLog } from '../../kafka/fetch.ts';
import { withLeader } from '../../kafka/leaders.ts';
import { appendBatch } from '../../kafka/produce.ts';
import type { Rights } from '../../kafka/rights.ts';
import { deleteTopics } from '../../kafka/topics.ts';
import { present } from '../../model/errors.ts';
import { STATE_TOPIC_PREFIX } from '../../model/topics.ts';
import { formatDuration } from '../../model/units.ts';
import { readBatch } from '../../records/batch.ts';
import { decodeBatch } from '../../records/decode.ts';
import { encodeBatch } from '../../records/encode.ts';
import { stamp } from '../../records/stamp.ts';
import { newProducerIdHigh } from '../../routes/origin.ts';
import { type Finding, findingsOf } from './finding.ts';

const { ok, skipped, problem } = findingsOf('producer-ids');
const clockFinding = findingsOf('clock');

export const PROBE_TOPIC = `${STATE_TOPIC_PREFIX}doctor`;
const TOLERATED_SKEW_MS = 2000;
const UNFIT = 'kferry needs brokers that treat producer ids as Apache Kafka does, and no proxy that rewrites batches.';

const ID_REFUSALS = [
  'UNKNOWN_PRODUCER_ID',
  'INVALID_PRODUCER_ID_MAPPING',
  'INVALID_PRODUCER_EPOCH',
  'OUT_OF_ORDER_SEQUENCE_NUMBER',
  'INVALID_RECORD',
  'UNSUPPORTED_FOR_MESSAGE_FORMAT',
];

export interface ProbeResult {
  idKept: boolean;
  deduplicated: boolean;
  fenced: boolean;
  /** How far the broker's clock is from ours at the least; above zero if it is ahead. */
  skewMs: number;
}

/** Writes two small records to a topic of our own, which is deleted afterwards if we have the right. */
export async function probeProducerIds(cluster: Cluster, rights: Rights, signal?: AbortSignal): Promise<Finding[]> {
  if (!(['Create', 'Write', 'Read'] as const).every((operation) => rights('topic', PROBE_TOPIC, operation))) {
    return [skipped('Producer ids and the clock were not checked.', `Grant Create, Write and Read on ${PROBE_TOPIC}.`)];
  }
  // A name of its own, so that another doctor's probe is not deleted under it.
  const own = `${PROBE_TOPIC}-${uniqueId(cluster.runtime.random)}`;
  const topic = rights('topic', PROBE_TOPIC, 'Delete') ? own : PROBE_TOPIC;
  try {
    await ensureStateTopic(cluster, { name: topic, partitions: 1 }, signal);
    return judgeProbe(await probe(cluster, topic, signal));
  } catch (error) {
    if (!isBrokerError(error, ...ID_REFUSALS)) throw error;
    return [problem(error.message, UNFIT)];
  } finally {
    if (topic === own) await deleteTopics(cluster, [own]);
  }
}

async function probe(cluster: Cluster, topic: string, signal?: AbortSignal): Promise<ProbeResult> {
  const { clock, random } = cluster.runtime;
  const id = { idHigh: newProducerIdHigh(random), idLow: Math.floor(random() * 2 ** 31) };
  const where = { topic, partition: 0 };
  const write = (epoch: number, sequence: number) => {
    const record = { timestampMs: clock.wallMs(), key: Buffer.from('probe'), value: null, headers: [] };
    const batch = encodeBatch([record]);
    stamp(batch, { ...id, epoch }, sequence);
    return withLeader(cluster, where, (leader) => appendBatch(cluster, { ...leader, batch }), signal);
  };
  const first = await write(0, 0);
  const deduplicated = await write(0, 0).then(
    (again) => again === first,
    (error: unknown) => isBrokerError(error, 'DUPLICATE_SEQUENCE_NUMBER') || Promise.reject(error),
  );
  const sentAtMs = clock.wallMs();
  const offset = await write(1, 0);
  const answeredAtMs = clock.wallMs();
  const fenced = await write(0, 1).then(
    () => false,
    (error: unknown) => isBrokerError(error, 'INVALID_PRODUCER_EPOCH', 'PRODUCER_FENCED') || Promise.reject(error),
  );
  const read = await withLeader(
    cluster,
    where,
    (leader) => readLog(cluster, { ...leader, offset, maxBytes: 1024 }),
    signal,
  );
  const stored = readBatch(read.records, 0);
  const brokerMs = stored ? present(decodeBatch(stored)[0]).timestampMs : sentAtMs;
  const skewMs = Math.max(0, brokerMs - answeredAtMs) + Math.min(0, brokerMs - sentAtMs);
  return { idKept: stored?.idHigh === id.idHigh && stored.idLow === id.idLow, deduplicated, fenced, skewMs };
}

export function judgeProbe({ idKept, deduplicated, fenced, skewMs }: ProbeResult): Finding[] {
  const faults = [
    ...(idKept ? [] : ['did not store the producer id that kferry chose']),
    ...(deduplicated ? [] : ['stored a resent batch twice']),
    ...(fenced ? [] : ['took a batch from a producer that had been replaced']),
  ];
  const skew = `A broker's clock is ${formatDuration(Math.abs(skewMs))} ${skewMs > 0 ? 'ahead of' : 'behind'} this machine's`;
  return [
    faults.length > 0
      ? problem(`The cluster ${faults.join(', and ')}, so nothing is exactly once on it.`, UNFIT)
      : ok('The cluster takes the producer ids that kferry chooses, drops a resent batch and fences an old writer.'),
    Math.abs(skewMs) > TOLERATED_SKEW_MS
      ? clockFinding.warning(
          `${skew}, which distorts lag and the ages that status shows.`,
          'Synchronise both with NTP.',
        )
      : clockFinding.ok(`A broker's clock is within ${formatDuration(TOLERATED_SKEW_MS)} of this machine's.`),
  ];
}
