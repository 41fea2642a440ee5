import type { FlowProgress } from '../../mirror/progress.ts';
import type { Clock } from '../../model/clock.ts';
import { formatDuration } from '../../model/units.ts';
import type { FlowNotes } from '../../status/flows/notes.ts';
import { flowTitle } from '../../status/wording.ts';
import { flowSeries, OTHER, type TopicFigures, TopicLabels } from './flow-series.ts';
import type { Figures, Series } from './render.ts';

const REPORT_EVERY_MS = 1000;
const SICK_AFTER_MS = 30_000;

/** Keeps what a process's workers last reported, and turns it into series when it is scraped. */
export class WorkerMeter {
  readonly #clock: Clock;
  readonly #startedAtMs: number;
  readonly #labels = new Map<string, TopicLabels>();
  #flows: readonly FlowProgress[] = [];
  #heard: { nowMs: number; wallMs: number };

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#heard = { nowMs: clock.nowMs(), wallMs: clock.wallMs() };
    this.#startedAtMs = this.#heard.wallMs;
  }

  observe(flows: readonly FlowProgress[]): void {
    this.#flows = flows;
    this.#heard = { nowMs: this.#clock.nowMs(), wallMs: this.#clock.wallMs() };
  }

  /** A cluster that is down is no sickness of the process: a restart would mend nothing. */
  sickness(): string | undefined {
    const silentMs = this.#clock.nowMs() - this.#heard.nowMs;
    return silentMs > SICK_AFTER_MS ? `The mirror has not reported for ${formatDuration(silentMs)}.` : undefined;
  }

  runs(title: string): boolean {
    return this.#flows.some((flow) => flowTitle(flow) === title);
  }

  series(title: string, notes: FlowNotes | undefined, syncsGroups: boolean): Series[] {
    const flow = this.#flows.find((each) => flowTitle(each) === title);
    if (!flow) return [];
    const syncAgeMs = Math.max(0, this.#clock.wallMs() - (notes?.groupsSyncedAtMs ?? this.#startedAtMs));
    const figures: Figures = {
      mirror_shards: flow.shards,
      mirror_held: notes && Number(notes.isHeld),
      mirror_retrying: Number(flow.fault !== undefined),
      mirror_fetched_bytes_total: flow.fetchedBytes,
      mirror_sent_bytes_total: flow.sentBytes,
      mirror_group_sync_age_seconds: syncsGroups && notes && !notes.isFailedOver ? syncAgeMs / 1000 : undefined,
      mirror_topics_written_after_failover: notes?.alarms,
    };
    const labels = this.#labels.getOrInsertComputed(title, () => new TopicLabels());
    return flowSeries({ ...flow, figures, topics: this.#topicsOf(flow, notes) }, labels);
  }

  /** Lag is as of the last report, and grows by itself once the next is overdue. */
  #topicsOf({ topics, state, fault }: FlowProgress, notes: FlowNotes | undefined): TopicFigures[] {
    const asOfMs = Math.max(this.#heard.wallMs, this.#clock.wallMs() - REPORT_EVERY_MS);
    const secondsSince = (atMs: number) => Math.max(0, asOfMs - atMs) / 1000;
    if (topics.length === 0 && (state === 'starting' || fault !== undefined))
      return [{ topic: OTHER, lagSeconds: secondsSince(this.#startedAtMs), isHeld: notes?.isFailedOver ?? false }];
    return topics.map((each) => {
      return { ...each, lagSeconds: secondsSince(each.completeAtMs), isHeld: notes?.held.has(each.topic) ?? false };
    });
  }
}
