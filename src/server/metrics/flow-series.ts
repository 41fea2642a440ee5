import type { Stoppage } from '../../mirror/stop.ts';
import type { Figures, Series } from './render.ts';

export const MOST_NAMED_TOPICS = 200;
/** No topic can have this name. */
export const OTHER = '(other)';

/** Bounds one flow's series. A topic keeps its label for as long as it is there, and those past the limit share one. */
export class TopicLabels {
  #named = new Set<string>();

  update(topics: readonly string[]): void {
    this.#named = this.#named.intersection(new Set(topics));
    for (const topic of topics.toSorted()) if (this.#named.size < MOST_NAMED_TOPICS) this.#named.add(topic);
  }

  of(topic: string): string {
    return this.#named.has(topic) ? topic : OTHER;
  }
}

export interface TopicFigures {
  topic: string;
  isHeld: boolean;
  lagSeconds?: number;
  lagRecords?: number;
  records?: number;
  bytes?: number;
}

export interface FlowFigures {
  mirror: string;
  source: string;
  target: string;
  figures: Figures;
  stopped: readonly Stoppage[];
  topics: readonly TopicFigures[];
}

export function flowSeries(
  { mirror, source, target, figures, stopped, topics }: FlowFigures,
  names: TopicLabels,
): Series[] {
  const labels = { mirror, source, target };
  const partitions = stopped.filter(({ partition }) => partition !== undefined).length;
  const stops = { mirror_stopped_partitions: partitions, mirror_blocked_topics: stopped.length - partitions };
  names.update(topics.map(({ topic }) => topic));
  const byLabel = [...Map.groupBy(topics, ({ topic }) => names.of(topic))];
  return [
    { labels, figures: { ...figures, ...stops } },
    ...byLabel.map(([topic, alike]) => ({ labels: { ...labels, topic }, figures: figuresOf(topic, alike) })),
  ];
}

/** Held topics are kept out of the shared lag, where theirs would hide that of the rest. */
function figuresOf(label: string, topics: readonly TopicFigures[]): Figures {
  const lagging = label === OTHER ? topics.filter(({ isHeld }) => !isHeld) : topics;
  const fold = (values: (number | undefined)[], combine = (a: number, b: number) => a + b) => {
    const known = values.filter((value) => value !== undefined);
    return known.length > 0 ? known.reduce((a, b) => combine(a, b)) : undefined;
  };
  const seconds = lagging.map(({ lagSeconds }) => lagSeconds);
  return {
    mirror_lag_seconds: fold(seconds, Math.max),
    mirror_lag_records: fold(lagging.map(({ lagRecords }) => lagRecords)),
    mirror_records_total: fold(topics.map(({ records }) => records)),
    mirror_bytes_total: fold(topics.map(({ bytes }) => bytes)),
    mirror_topic_held: lagging.some(({ isHeld }) => isHeld) ? 1 : undefined,
  };
}
