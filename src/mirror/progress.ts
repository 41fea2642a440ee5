import type { FlowContext, Tally } from './context.ts';
import type { PartitionCopy } from './copy.ts';
import { firstUnconfirmed } from './cursor.ts';
import { type Bottleneck, completeAtOf, noteOf, type ShardNote } from './report.ts';
import { explainStop, type Stoppage } from './stop.ts';

/** One topic, as far as this worker copies it. The counts run from the worker's start. */
export interface TopicProgress extends Tally {
  topic: string;
  /** Source offsets that are not copied yet. Transaction markers and compacted records take offsets too. */
  lagRecords: number;
  /** When the target was last known to be complete. */
  completeAtMs: number;
}

export interface FlowProgress {
  mirror: string;
  source: string;
  target: string;
  /** `starting` until the clusters have answered and the group has shared out the work. */
  state: 'starting' | 'running';
  /** How many of the flow's shards this worker holds. */
  shards: number;
  /** Bytes of batches over the link from the source, and over that to the target. */
  fetchedBytes: number;
  sentBytes: number;
  topics: TopicProgress[];
  stopped: Stoppage[];
  bottleneck?: Bottleneck;
  /** A passing fault that has lasted. */
  fault?: string;
}

export interface Survey {
  topics: Map<string, TopicProgress>;
  stopped: Stoppage[];
}

/** Brings the lag of one shard's copies up to date, adds them to the survey, and returns the shard's note. */
export function surveyShard(
  flow: FlowContext,
  copies: Iterable<PartitionCopy>,
  survey: Survey,
  capped: boolean,
): ShardNote {
  const completeAt = new Map<string, number>();
  let worst: PartitionCopy | undefined;
  for (const copy of copies) {
    const { cursor, intake, link, partition } = copy;
    const { lag } = intake;
    const topic = link.source.name;
    const copiedUpTo = firstUnconfirmed(cursor);
    lag.check(copiedUpTo, flow.fetcher.heardAtMs(intake));
    const total = survey.topics.getOrInsertComputed(topic, () => ({
      topic,
      ...flow.tallyOf(topic),
      lagRecords: 0,
      completeAtMs: Infinity,
    }));
    total.lagRecords += Math.max(0, lag.sourceEnd - copiedUpTo);
    total.completeAtMs = Math.min(total.completeAtMs, lag.completeAtMs);
    completeAt.set(topic, Math.min(completeAt.get(topic) ?? Infinity, lag.completeAtMs));
    if (cursor.stop) survey.stopped.push(explainStop(cursor.stop, topic, partition, flow.selector));
    else if (!link.held && lag.completeAtMs < (worst?.intake.lag.completeAtMs ?? Infinity)) worst = copy;
  }
  const nowMs = flow.clock.wallMs();
  const note = noteOf(completeAt, nowMs);
  if (worst && note.behind.some(([topic]) => topic === worst.link.source.name))
    note.bottleneck = bottleneckOf(worst, capped);
  return note;
}

/** What was copied still counts after its shards have gone, and a shard that is ours but not claimed falls behind. */
export function surveyUnheld(
  survey: Survey,
  tallies: ReadonlyMap<string, Tally>,
  notes: ShardNote[],
  nowMs: number,
): void {
  for (const [topic, tally] of tallies) {
    const total = survey.topics.get(topic) ?? { topic, ...tally, lagRecords: 0, completeAtMs: nowMs };
    total.completeAtMs = Math.min(total.completeAtMs, ...notes.map((note) => completeAtOf(note, topic)));
    survey.topics.set(topic, total);
  }
}

function bottleneckOf({ state, intake, outbox }: PartitionCopy, capped: boolean): Bottleneck {
  if (state === 'syncing' || intake.appetite === 'soon') return 'target';
  if (intake.lag.behindOpenTransaction && outbox.parcels.length === 0) return 'open-transaction';
  return capped ? 'bandwidth' : 'source';
}

export function totalsOf({ topics }: Pick<FlowProgress, 'topics'>): Omit<TopicProgress, 'topic'> {
  return topics.reduce(addTopic, { records: 0, bytes: 0, droppedBytes: 0, lagRecords: 0, completeAtMs: Infinity });
}

function addTopic<T extends Omit<TopicProgress, 'topic'>>(sum: T, more: TopicProgress): T {
  return {
    ...sum,
    records: sum.records + more.records,
    bytes: sum.bytes + more.bytes,
    droppedBytes: sum.droppedBytes + more.droppedBytes,
    lagRecords: sum.lagRecords + more.lagRecords,
    completeAtMs: Math.min(sum.completeAtMs, more.completeAtMs),
  };
}

/** Adds up the progress of workers that run the same flows. */
export function combineProgress([first = [], ...others]: readonly (FlowProgress[] | undefined)[]): FlowProgress[] {
  return first.map((flow, index) => others.flatMap((flows) => flows?.[index] ?? []).reduce(addFlow, flow));
}

function addFlow(sum: FlowProgress, more: FlowProgress): FlowProgress {
  const byTopic = Map.groupBy([...sum.topics, ...more.topics], ({ topic }) => topic);
  return {
    ...sum,
    shards: sum.shards + more.shards,
    fetchedBytes: sum.fetchedBytes + more.fetchedBytes,
    sentBytes: sum.sentBytes + more.sentBytes,
    topics: [...byTopic.values()].map((parts) => parts.reduce(addTopic)),
    // Every worker lists the topics that are blocked.
    stopped: [...sum.stopped, ...more.stopped.filter(({ partition }) => partition !== undefined)],
    bottleneck: sum.bottleneck ?? more.bottleneck,
    fault: sum.fault ?? more.fault,
  };
}
