// One look at a flow: its journal in the target, and then the ends of its source, so that no lag comes out negative.

import type { Flow } from '../../config/flows.ts';
import type { GroupStatus } from '../../failover/groups/sync-state.ts';
import { checkVersion, type Holder } from '../../journal/format.ts';
import type { Journal, LastWrite } from '../../journal/journal.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { leaderOf } from '../../kafka/leaders.ts';
import type { Metadata } from '../../kafka/metadata.ts';
import { offsetAt } from '../../kafka/offsets.ts';
import { type Cursor, firstUnconfirmed } from '../../mirror/cursor.ts';
import { type FlowReport, REPORT_KEY, type ShardNote } from '../../mirror/report.ts';
import type { Stop } from '../../mirror/stop.ts';
import { SERVING_KEY, shardOf, VERSION } from '../../mirror/stored.ts';
import { sum } from '../../model/arithmetic.ts';
import { sleep } from '../../model/clock.ts';
import { KferryError } from '../../model/errors.ts';
import type { Held, ListedRoute } from '../../routes/changes.ts';
import { type Connections, PATIENCE_MS } from '../connections.ts';
import { type Presence, presenceOf } from './presence.ts';
import { storesIn } from './target.ts';

export interface ShardSample {
  presence: Presence;
  holder?: Holder;
  /** By the broker's clock. */
  writtenAtMs: number;
  note?: ShardNote;
  /** Source topic ids. */
  serving: ReadonlySet<string>;
}

export interface PartitionSample {
  shard: number;
  /** Absent until the partition has a cursor or the source has told its start. */
  copiedUpTo?: number;
  /** The source's committed end, if it answered. */
  end?: number;
  /** What the worker last heard of that. */
  heardEnd?: number;
  /** Under one producer, the sum of the sequences goes up by one for each record written. */
  written?: { producer: string; count: number };
  stop?: Stop;
}

export interface TopicSample {
  id: string;
  topic: string;
  targetTopic: string;
  held?: Held;
  partitions: PartitionSample[];
}

export interface Sample extends GroupStatus {
  /** When the journal was read, by both of our clocks. */
  nowMs: number;
  wallMs: number;
  /** When the source's ends were asked for, by the monotonic one. */
  endsAtMs: number;
  shards: ShardSample[];
  topics: TopicSample[];
  report?: FlowReport;
  sourceFailure?: KferryError;
}

export interface Subject {
  flow: Flow;
  journal: string;
  routes: readonly ListedRoute[];
  source: Cluster | KferryError;
  target: Cluster;
}

export class Sampler {
  readonly #connections: Connections;
  readonly #firstSeen = new WeakMap<Journal, LastWrite | undefined>();
  /** By broker. One that is frozen is asked nothing more until it has answered, or questions would pile up. */
  readonly #lastAsked = new Map<number, Promise<unknown>>();

  constructor(connections: Connections) {
    this.#connections = connections;
  }

  /** With `settle`, it waits until each shard's owner is known to be alive or not, which takes a lease at most. */
  async take(subject: Subject, settle: boolean, signal: AbortSignal): Promise<Sample> {
    const { flow, source, target, routes } = subject;
    const names = routes.map(({ route }) => route.source.topic);
    const [journal, listed] = await Promise.all([
      this.#readJournal(subject, settle, signal),
      source instanceof KferryError
        ? source
        : this.#connections.within(flow.source.name, PATIENCE_MS, (until) => source.metadata(names, until)),
    ]);
    const inSource = listed instanceof KferryError ? undefined : listed;
    const isHidden = ({ route }: ListedRoute) => !inSource || inSource.errors.get(route.source.topic)?.denied;
    const hidden = routes.filter(isHidden).map(({ target: { name } }) => name);
    const inTarget = hidden.length > 0 ? await target.metadata(hidden, signal) : undefined;
    const topics = routes.flatMap((route) => topicOf(target, route, isHidden(route) ? undefined : inSource, inTarget));

    const endsAtMs = this.#connections.clock.nowMs();
    const failure = source instanceof KferryError || !inSource ? listed : await this.#readEnds(source, topics);
    return { ...journal, topics, endsAtMs, sourceFailure: failure instanceof KferryError ? failure : undefined };
  }

  async #readJournal({ target, journal, routes }: Subject, settle: boolean, signal: AbortSignal) {
    const { clock } = this.#connections;
    const { journals, groups } = storesIn(target);
    const earlierOwners = routes.flatMap(({ route }) => route.journals.filter((name) => name !== journal));
    for (;;) {
      const look = { nowMs: clock.nowMs(), wallMs: clock.wallMs() };
      const [status] = await Promise.all([groups.read(journal, signal), journals.catchUp(earlierOwners, signal)]);
      const shards = journals.shards(journal).map((shard) => this.#shardOf(shard, look));
      if (settle && shards.some(({ presence }) => presence === 'unsure')) {
        await sleep(clock, 100, signal);
        continue;
      }
      const report = journals.shards(journal)[0]?.entries.get(REPORT_KEY) as FlowReport | undefined;
      if (report) checkVersion(report, VERSION, `The report in ${journal} on cluster ${target.name}`);
      return { ...status, nowMs: clock.nowMs(), wallMs: look.wallMs, shards, report };
    }
  }

  #shardOf(shard: Journal, look: { nowMs: number; wallMs: number }): ShardSample {
    const { last } = shard;
    if (!this.#firstSeen.has(shard)) this.#firstSeen.set(shard, last);
    return {
      presence: presenceOf(last, this.#firstSeen.get(shard), look),
      holder: last?.owner.holder,
      writtenAtMs: last?.writtenAtMs ?? 0,
      note: last?.owner.note as ShardNote | undefined,
      serving: new Set(shard.entries.get(SERVING_KEY) as string[] | undefined),
    };
  }

  /** Each partition is asked once, so one that is offline delays no other. Returns the first failure. */
  #readEnds(source: Cluster, topics: readonly TopicSample[]): Promise<KferryError | undefined> {
    const unanswered = new Map(this.#lastAsked);
    return this.#connections.within(source.name, PATIENCE_MS, async (signal) => {
      const readEnd = async ({ topic: name, id }: TopicSample, sample: PartitionSample, partition: number) => {
        const leader = await leaderOf(source, { name, id }, partition);
        await unanswered.get(leader.broker);
        if (signal.aborted) return;
        const asked = offsetAt(source, leader, 'committed-end');
        this.#lastAsked.set(
          leader.broker,
          asked.catch(() => {}),
        );
        const end = await asked;
        sample.copiedUpTo ??= end === 0 ? 0 : await offsetAt(source, leader, 'start');
        sample.end = end;
      };
      const reads = topics.flatMap((topic) => topic.partitions.map((sample, index) => readEnd(topic, sample, index)));
      for (const result of await Promise.allSettled(reads)) if (result.status === 'rejected') throw result.reason;
      return undefined;
    });
  }
}

/** A topic that the source has deleted is left out. Where the source cannot tell its partitions, the target's stand in. */
function topicOf(
  cluster: Cluster,
  { route, target, held }: ListedRoute,
  inSource: Metadata | undefined,
  inTarget: Metadata | undefined,
): TopicSample[] {
  const { topic, topicId: id } = route.source;
  const found = inSource ? inSource.topics.get(topic) : inTarget?.topics.get(target.name);
  if (inSource && found?.id !== id) return [];
  const ends = { source: { name: topic, id }, target: { name: target.name, id: target.id ?? '' } };
  const link = { ...ends, journals: route.journals };
  const { journals } = storesIn(cluster);
  const partitions = (found?.partitions ?? []).map(({ partition }) =>
    partitionOf(shardOf(id, partition), journals.cursor(link, partition), route.startOffsets[partition]),
  );
  return [{ id, topic, targetTopic: target.name, held, partitions }];
}

function partitionOf(shard: number, cursor: Cursor | undefined, start: number | undefined): PartitionSample {
  if (!cursor) return { shard, copiedUpTo: start };
  const count = sum(cursor.sequences.values());
  const written = { producer: `${cursor.idHigh}/${cursor.epoch}`, count };
  return { shard, copiedUpTo: firstUnconfirmed(cursor), heardEnd: cursor.sourceEnd, written, stop: cursor.stop };
}
