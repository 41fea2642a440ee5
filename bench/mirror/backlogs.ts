import { eventually } from '../../test/support/eventually.ts';
import type { Codec, Isolation, NumberedOptions } from '../../test/support/judge-types.ts';
import type { DrainRow } from './drain.ts';
import { TOPIC } from './rig.ts';

type Backlog = Pick<DrainRow, 'codec' | 'load'>;

const PARTITIONS = 12;
const TRANSACTIONAL_PRODUCERS = 8;

/** Full batches of Java's producer, which by default ends one at about 16 kB. */
export function filled(codec: Codec, valueBytes: number, batchBytes = 16_384, more: NumberedOptions = {}): Backlog {
  const properties = { 'batch.size': batchBytes, 'linger.ms': 1000, 'send.buffer.bytes': -1 };
  return {
    codec,
    load: (judge, count) => judge.produceNumbered(TOPIC, count, { codec, valueBytes, properties, ...more }),
  };
}

export const oneToFiveABatch = (codec: Codec) =>
  filled(codec, 200, 16_384, { flushAfter: [1, 2, 3, 4, 5].map((records) => records * PARTITIONS) });

/** Each partition holds ten records, a marker, and so on. A commit is slow, so one covers every partition. */
export function tenATransaction(codec: Codec): Backlog {
  const load: Backlog['load'] = async (judge, total) => {
    const count = Math.round(total / TRANSACTIONAL_PRODUCERS);
    const options = { codec, valueBytes: 200, perTransaction: 10 * PARTITIONS, properties: { 'linger.ms': 1000 } };
    const firsts = Array.from({ length: TRANSACTIONAL_PRODUCERS }, (_, index) => index * count);
    await Promise.all(firsts.map((first) => judge.produceNumbered(TOPIC, count, { ...options, first })));
    const ends = async (isolation?: Isolation) => (await judge.endOffsets(TOPIC, isolation)).join();
    await eventually(async () => (await ends('read_committed')) === (await ends()));
  };
  return { codec, load };
}

/** Kafka's own cleaner removes every third record of each batch. */
export function aThirdCompacted(codec: Codec): Backlog {
  const load: Backlog['load'] = async (judge, count) => {
    await filled(codec, 200, 16_384, { supersedeEvery: 3 }).load(judge, count);
    await judge.alterTopicConfigs(TOPIC, { 'cleanup.policy': 'compact', 'segment.ms': 100 });
    // The cleaner leaves the active segment alone, and only a later write rolls it.
    await judge.produceNumbered(TOPIC, PARTITIONS, { codec, first: count, keys: count * 2, ageMs: -1000 });
    const cleaned = async (partition: number) => {
      return (await judge.consume(TOPIC, { partition, to: 3 })).length < 3;
    };
    for (let partition = 0; partition < PARTITIONS; partition++) {
      await eventually(() => cleaned(partition), { timeoutMs: 300_000, everyMs: 500 });
    }
  };
  return { codec, load };
}
