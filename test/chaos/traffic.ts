import type { History } from '../sim/judge/checkers.ts';
import { DAY } from '../sim/world/timeline.ts';
import type { NumberedOptions } from '../support/judge-types.ts';
import { historiesOf } from './history.ts';
import type { Lateness } from './lateness.ts';
import type { Stage } from './stage.ts';

const PARTITIONS = 3;
const PER_SECOND = 60;
/** Each topic numbers its records from its own multiple of this. */
const NUMBERS = 100_000_000;

export const TRANSACTIONAL = 'chaos-transactional';
const OLD = 'chaos-week-old';
const COMPACTED = 'chaos-compacted';

/** A small limit turns every backlog into many batches, and so into trains. */
const NARROW = { 'max.message.bytes': 4096 };
const PRODUCER = { 'batch.size': 2048, 'delivery.timeout.ms': 600_000, 'max.block.ms': 600_000 };

const STREAMS: Record<string, { configs: Record<string, string | number>; writes: NumberedOptions }> = {
  [OLD]: { configs: NARROW, writes: { ageMs: 7 * DAY } },
  'chaos-fresh': { configs: NARROW, writes: { codec: 'lz4' } },
  [TRANSACTIONAL]: { configs: {}, writes: { codec: 'zstd', perTransaction: 30, abortEvery: 3 } },
  [COMPACTED]: {
    configs: { ...NARROW, 'cleanup.policy': 'compact', 'segment.ms': 3000, 'min.cleanable.dirty.ratio': 0 },
    writes: { codec: 'gzip', supersedeEvery: 2 },
  },
};

export const STEADY_TOPICS = Object.keys(STREAMS);
export const isWeekOld = (id: number) => id < NUMBERS;

/** Keeps four kinds of topic busy. Returns the way to stop, which gives each partition's history. */
export async function startTraffic(stage: Stage, lateness: Lateness) {
  const { source, target } = stage;
  const shape = { partitions: PARTITIONS, replicas: 3 };
  await source.judge.createTopics(STEADY_TOPICS.map((name) => ({ name, ...shape, configs: STREAMS[name]!.configs })));
  // Its segment never rolls, so the target's cleaner cannot hide a repeat.
  await target.judge.createTopic(COMPACTED, { ...shape, configs: { ...NARROW, 'cleanup.policy': 'compact' } });
  const producers = await Promise.all(
    STEADY_TOPICS.map((topic, at) => {
      const pace = { first: at * NUMBERS, perSecond: PER_SECOND, properties: PRODUCER };
      return source.judge.startProducer(topic, { ...pace, ...STREAMS[topic]!.writes });
    }),
  );

  return async () => {
    for (const { failed, firstError } of await Promise.all(producers.map((producer) => producer.stop()))) {
      if (failed.length > 0) throw new Error(`The judge could not write ${failed.length} records: ${firstError}`);
    }
    const histories: History[] = [];
    let [excepted, compacted] = [0, 0];
    for (const topic of STEADY_TOPICS) {
      await stage.caughtUp(topic);
      for (const history of await historiesOf(stage, topic)) {
        if (topic === OLD) excepted += lateness.exceptRepeats(history);
        if (topic === COMPACTED) compacted += restoreCompacted(history);
        histories.push(history);
      }
    }
    return { histories, excepted, compacted };
  };
}

/**
 * Records that the source has cleaned away since are known only from their copies. A record's number gives its
 * offset, so their order and the map are still judged. Returns how many offsets the cleaner has emptied.
 */
function restoreCompacted(history: History): number {
  const gaps = history.source.at(-1)!.offset + 1 - history.source.length;
  const known = new Set(history.source.map(({ id }) => id));
  for (const { id, content } of history.target.filter((record) => !known.has(record.id))) {
    history.source.push({ id, content, offset: Math.floor((id % NUMBERS) / PARTITIONS), fate: 'optional' });
  }
  return gaps;
}
