import { eventually } from '../../test/support/eventually.ts';
import type { Codec, NumberedOptions } from '../../test/support/judge-types.ts';
import type { DrainRow } from './drain.ts';
import { TOPIC } from './rig.ts';

type Backlog = Pick<DrainRow, 'codec' | 'load'>;

const PARTITIONS = 12;
const TRANSACTIONAL_PRODUCERS = 48;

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

/** Each transaction writes ten records to one partition. A commit is slow, so many producers share the work. */
export function tenATransaction(codec: Codec): Backlog {
  const load: Backlog['load'] = (judge, total) => {
    const count = Math.round(total / TRANSACTIONAL_PRODUCERS);
    const options = { codec, valueBytes: 200, perTransaction: 10, properties: { 'retry.backoff.ms': 2 } };
    const producers = Array.from({ length: TRANSACTIONAL_PRODUCERS }, (_, index) =>
      judge.produceNumbered(TOPIC, count, { ...options, first: index * count, partitions: [index % PARTITIONS] }),
    );
    return Promise.all(producers).then(() =>
      eventually(async () => {
        const [stable, end] = await Promise.all([judge.endOffsets(TOPIC, 'read_committed'), judge.endOffsets(TOPIC)]);
        return stable.join() === end.join();
      }),
    );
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
      const [{ offsets }] = (await judge.consumeNumbers(TOPIC, { partition, to: 3 })) as [any];
      return offsets.length < 3;
    };
    for (let partition = 0; partition < PARTITIONS; partition++) {
      await eventually(() => cleaned(partition), { timeoutMs: 300_000, everyMs: 500 });
    }
  };
  return { codec, load };
}
