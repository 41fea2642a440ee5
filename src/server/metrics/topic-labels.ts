import type { Figures } from './render.ts';

export const MOST_NAMED_TOPICS = 200;
/** No topic can have this name. */
export const OTHER = '(other)';

/** Bounds one flow's series. A topic keeps its label for as long as it is there, and those past the limit share one. */
export class TopicLabels {
  #named = new Set<string>();

  update(topics: readonly string[]): void {
    this.#named = this.#named.intersection(new Set(topics));
    for (const topic of topics) if (this.#named.size < MOST_NAMED_TOPICS) this.#named.add(topic);
  }

  of(topic: string): string {
    return this.#named.has(topic) ? topic : OTHER;
  }
}

export interface TopicLag {
  topic: string;
  lagSeconds?: number;
  lagRecords?: number;
  isHeld: boolean;
}

/** By label. Held topics are kept out of the shared one, where their lag would hide that of the rest. */
export function lagFigures(topics: readonly TopicLag[], labels: TopicLabels): Map<string, Figures> {
  const byLabel = new Map<string, Figures>();
  for (const { topic, lagSeconds, lagRecords, isHeld } of topics) {
    const label = labels.of(topic);
    if (isHeld && label === OTHER) continue;
    const figures = byLabel.get(label) ?? {};
    byLabel.set(label, figures);
    if (lagSeconds !== undefined) figures.mirror_lag_seconds = Math.max(figures.mirror_lag_seconds ?? 0, lagSeconds);
    if (lagRecords !== undefined) figures.mirror_lag_records = (figures.mirror_lag_records ?? 0) + lagRecords;
    if (isHeld) figures.mirror_topic_held = 1;
  }
  return byLabel;
}
