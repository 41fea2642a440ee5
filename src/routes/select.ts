import type { MirrorConfig, RecordFilter } from '../config/config.ts';
import { matchesAny, type Pattern } from '../model/patterns.ts';
import { isKafkaInternal, isStateTopic } from '../model/topics.ts';

export type Selection =
  { kind: 'selected' | 'excluded' | 'internal' | 'not-listed'; pattern: string } | { kind: 'unmatched' };

/** Whether a mirror's patterns pick a topic, and the pattern that decides it. */
export function select(mirror: MirrorConfig, topic: string): Selection {
  if (mirror.returns) return mirror.returns.has(topic) ? { kind: 'selected', pattern: topic } : { kind: 'unmatched' };
  const matching = mirror.topics.filter((pattern) => pattern.matches(topic));
  const pattern = matching[0]?.source;
  if (pattern === undefined) return { kind: 'unmatched' };
  if (isKafkaInternal(topic) || isStateTopic(topic)) return { kind: 'internal', pattern };
  const exclusion = mirror.exclude.find((each) => each.matches(topic));
  if (exclusion) return { kind: 'excluded', pattern: exclusion.source };
  const needsListing = topic.startsWith('_') && !matching.some((each) => listsExactly(each, topic));
  return { kind: needsListing ? 'not-listed' : 'selected', pattern };
}

export function filtersFor(mirror: MirrorConfig, topic: string): RecordFilter[] {
  return mirror.filters.filter(({ topics }) => !topics || matchesAny(topics, topic));
}

export function listsExactly({ source }: Pick<Pattern, 'source'>, topic: string): boolean {
  return source.split('|').some((name) => name.replace(/\\(?=[.-])/g, '') === topic);
}

export function describeSelection(selection: Selection): string {
  if (selection.kind === 'unmatched') return 'no pattern of "topics" matches it.';
  return {
    selected: `it matches '${selection.pattern}'.`,
    excluded: `it is excluded by '${selection.pattern}'.`,
    internal: "Kafka's internal topics and kferry's own are never copied.",
    'not-listed': 'a name that starts with _ is copied only when it is listed exactly.',
  }[selection.kind];
}
