import type { FlowProgress, TopicProgress } from '../../mirror/progress.ts';
import type { Stoppage } from '../../mirror/stop.ts';
import type { Clock } from '../../model/clock.ts';
import { formatDuration } from '../../model/units.ts';
import type { FlowNotes } from '../../status/flows/notes.ts';
import { flowTitle } from '../../status/wording.ts';
import type { Figures, Series } from './render.ts';
import { lagFigures, OTHER, TopicLabels, type TopicLag } from './topic-labels.ts';

const REPORT_EVERY_MS = 1000;
const SICK_AFTER_MS = 30_000;
/** A topic that has left this worker keeps its counters for a last scrape, and may yet turn out to be lost. */
const REMEMBER_MS = 60_000;

interface Sighting {
  progress: TopicProgress;
  atMs: number;
  shards: number;
  /** It went because of a fault, and not to another worker, so its lag goes on rising here. */
  isLost: boolean;
}

/** Turns what a process's workers report each second into series. */
export class WorkerMeter {
  readonly flows = new Map<string, FlowMeter>();
  readonly #clock: Clock;
  #heardAtMs: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#heardAtMs = clock.nowMs();
  }

  observe(flows: readonly FlowProgress[]): void {
    this.#heardAtMs = this.#clock.nowMs();
    for (const progress of flows) {
      const meter = this.flows.get(flowTitle(progress)) ?? new FlowMeter(this.#clock, progress);
      this.flows.set(flowTitle(progress), meter);
      meter.observe(progress);
    }
  }

  /** A cluster that is down is no sickness of the process: a restart would mend nothing. */
  sickness(): string | undefined {
    const silentMs = this.#clock.nowMs() - this.#heardAtMs;
    return silentMs > SICK_AFTER_MS ? `The mirror has not reported for ${formatDuration(silentMs)}.` : undefined;
  }
}

export class FlowMeter {
  readonly #clock: Clock;
  readonly #startedAtMs: number;
  readonly #labels = new TopicLabels();
  readonly #sightings = new Map<string, Sighting>();
  /** By label. A topic's own tally falls when a worker hands it over, so these add up the rises. */
  readonly #counters = new Map<string, { mirror_records_total: number; mirror_bytes_total: number }>();
  #progress: FlowProgress;
  #atMs: number;

  constructor(clock: Clock, progress: FlowProgress) {
    this.#clock = clock;
    this.#progress = progress;
    this.#atMs = this.#startedAtMs = clock.wallMs();
  }

  observe(flow: FlowProgress): void {
    const atMs = this.#clock.wallMs();
    const { shards, fault } = flow;
    [this.#progress, this.#atMs] = [flow, atMs];
    const remembered: string[] = [];
    for (const [topic, sighting] of this.#sightings) {
      const isRecent = atMs - sighting.atMs < REMEMBER_MS;
      const isFaulty = fault !== undefined && (isRecent || sighting.isLost);
      sighting.isLost = shards < sighting.shards && (isFaulty || (isRecent && shards === 0));
      if (isRecent || sighting.isLost) remembered.push(topic);
    }
    this.#labels.update([...flow.topics.map(({ topic }) => topic), ...remembered]);
    for (const label of this.#counters.keys()) if (this.#labels.of(label) !== label) this.#counters.delete(label);

    for (const progress of flow.topics) {
      const before = this.#sightings.get(progress.topic)?.progress;
      const label = this.#labels.of(progress.topic);
      const counters = this.#counters.get(label) ?? { mirror_records_total: 0, mirror_bytes_total: 0 };
      counters.mirror_records_total += Math.max(0, progress.records - (before?.records ?? 0));
      counters.mirror_bytes_total += Math.max(0, progress.bytes - (before?.bytes ?? 0));
      this.#counters.set(label, counters);
      this.#sightings.set(progress.topic, { progress, atMs, shards, isLost: false });
    }
  }

  series(notes: FlowNotes | undefined, syncsGroups: boolean): Series[] {
    const { mirror, source, target, shards, fetchedBytes, sentBytes, stopped, fault } = this.#progress;
    const labels = { mirror, source, target };
    const syncAgeMs = Math.max(0, this.#clock.wallMs() - (notes?.groupsSyncedAtMs ?? this.#startedAtMs));
    const figures: Figures = {
      ...stopFigures(stopped),
      mirror_shards: shards,
      mirror_retrying: Number(fault !== undefined),
      mirror_fetched_bytes_total: fetchedBytes,
      mirror_sent_bytes_total: sentBytes,
      mirror_group_sync_age_seconds: syncsGroups && notes && !notes.isFailedOver ? syncAgeMs / 1000 : undefined,
      mirror_topics_written_after_failover: notes?.alarms,
    };
    const byTopic = [...lagFigures(this.#lags(notes), this.#labels), ...this.#counters];
    return [{ labels, figures }, ...byTopic.map(([topic, each]) => ({ labels: { ...labels, topic }, figures: each }))];
  }

  /** Lag is as of the last report, and grows by itself once the next is overdue. */
  #lags(notes: FlowNotes | undefined): TopicLag[] {
    const asOfMs = Math.max(this.#atMs, this.#clock.wallMs() - REPORT_EVERY_MS);
    const secondsSince = (atMs: number) => Math.max(0, asOfMs - atMs) / 1000;
    const lost = this.#sightings.values().flatMap(({ progress, isLost }) => (isLost ? [progress] : []));
    const lags = [...this.#progress.topics, ...lost].map(({ topic, completeAtMs, lagRecords }) => {
      return { topic, lagSeconds: secondsSince(completeAtMs), lagRecords, isHeld: notes?.held.has(topic) ?? false };
    });
    const { state, shards, fault } = this.#progress;
    const cannotStart = this.#sightings.size === 0 && (state === 'starting' || (shards === 0 && fault !== undefined));
    if (!cannotStart) return lags;
    return [{ topic: OTHER, lagSeconds: secondsSince(this.#startedAtMs), isHeld: notes?.isFailedOver ?? false }];
  }
}

export function stopFigures(stopped: readonly Stoppage[]): Figures {
  const partitions = stopped.filter(({ partition }) => partition !== undefined).length;
  return { mirror_stopped_partitions: partitions, mirror_blocked_topics: stopped.length - partitions };
}
