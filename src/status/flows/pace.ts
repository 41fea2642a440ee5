// Lag, rate and time to catch up, from two samples of a flow.

import { completeAtOf } from '../../mirror/report.ts';
import { present } from '../../model/errors.ts';
import type { PartitionSample, Sample, ShardSample, TopicSample } from './sample.ts';
import type { Pace } from './shapes.ts';

/** Figures that add up over partitions. The rates are a second's. */
export interface Measure {
  lagRecords: number;
  lagIsLowerBound: boolean;
  lagMs: number | undefined;
  /** Records written, offsets passed, and offsets that the source gained. The first two differ where records are dropped. */
  written: number;
  passed: number;
  arrived: number;
}

const NOTHING: Measure = { lagRecords: 0, lagIsLowerBound: false, lagMs: 0, written: 0, passed: 0, arrived: 0 };
/** Stored cursors trail the copy, so this much of the source's traffic is no backlog. */
const TRAILING_SECONDS = 2;
/** Two writes that are closer than this say little of a rate. */
const LEAST_SPAN_MS = 250;

export function addUp(measures: readonly Measure[]): Measure {
  const sum = { ...NOTHING };
  let isUnknown = false;
  for (const each of measures) {
    for (const key of ['lagRecords', 'written', 'passed', 'arrived'] as const) sum[key] += each[key];
    sum.lagIsLowerBound ||= each.lagIsLowerBound;
    sum.lagMs = Math.max(sum.lagMs ?? 0, each.lagMs ?? 0);
    isUnknown ||= each.lagMs === undefined;
  }
  return isUnknown && sum.lagMs === 0 ? { ...sum, lagMs: undefined } : sum;
}

export function paceOf({ lagRecords, lagIsLowerBound, lagMs, written, passed, arrived }: Measure): Pace {
  const shrinks = lagRecords > TRAILING_SECONDS * arrived && passed > arrived && !lagIsLowerBound;
  return {
    lagRecords,
    lagIsLowerBound,
    lagSeconds: lagMs === undefined ? undefined : Math.round(lagMs / 100) / 10,
    recordsPerSecond: Math.round(written * 10) / 10,
    catchUpSeconds: shrinks ? Math.ceil(lagRecords / (passed - arrived)) : undefined,
  };
}

export function measureTopic(topic: TopicSample, earlier: TopicSample | undefined, now: Sample, then: Sample): Measure {
  const completeAt = now.shards.map(({ note, serving }) =>
    note && serving.has(topic.id) ? completeAtOf(note, topic.topic) : undefined,
  );
  const measures = topic.partitions.map((partition, index): Measure => {
    const shard = present(now.shards[partition.shard]);
    const { copiedUpTo = 0, end, heardEnd = 0 } = partition;
    const lagRecords = Math.max(0, (end ?? heardEnd) - copiedUpTo);
    const isComplete = end !== undefined && lagRecords === 0;
    const lagMs = lagMsOf(shard, completeAt[partition.shard], isComplete, now.wallMs);
    const before = earlier?.partitions[index];
    const rates = before && ratesOf(partition, before, now, then);
    return { ...NOTHING, ...rates, lagRecords, lagIsLowerBound: end === undefined, lagMs };
  });
  return addUp(measures);
}

/** A live shard's lag is taken at its last write, which leaves this machine's clock out of it. */
function lagMsOf(shard: ShardSample, completeAtMs: number | undefined, isComplete: boolean, wallMs: number) {
  if (shard.presence === 'alive' && completeAtMs !== undefined) return Math.max(0, shard.writtenAtMs - completeAtMs);
  if (isComplete) return 0;
  return completeAtMs === undefined ? undefined : Math.max(0, wallMs - completeAtMs);
}

/** Cursors move with their shard's writes, so the time between those is what they are divided by. */
function ratesOf(partition: PartitionSample, before: PartitionSample, now: Sample, then: Sample) {
  const [shard, was] = [present(now.shards[partition.shard]), present(then.shards[partition.shard])];
  const spanMs = shard.presence === 'alive' ? Math.max(LEAST_SPAN_MS, shard.writtenAtMs - was.writtenAtMs) : Infinity;
  const perSecond = (to: number | undefined, from: number | undefined, ms: number) =>
    to === undefined || from === undefined ? 0 : (1000 * Math.max(0, to - from)) / ms;
  const { count = 0, producer } = partition.written ?? {};
  const countBefore = before.written && before.written.producer === producer ? before.written.count : 0;
  return {
    // Sequences wrap at 2^31.
    written: perSecond((count - countBefore) & 0x7fff_ffff, 0, spanMs),
    passed: perSecond(partition.copiedUpTo, before.copiedUpTo, spanMs),
    arrived: perSecond(partition.end, before.end, Math.max(LEAST_SPAN_MS, now.endsAtMs - then.endsAtMs)),
  };
}
