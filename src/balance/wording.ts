/** Phrases that notes and refusals share. */
import { partitionName, type TopicPartition } from '../model/topics.ts';
import { formatCount, plural } from '../model/units.ts';

/** `a, b, c and 12 more`. */
export function some(names: (string | number)[], shown = 5): string {
  const more = names.length - shown;
  return more > 0 ? `${names.slice(0, shown).join(', ')} and ${formatCount(more)} more` : names.join(', ');
}

export function brokersNamed(ids: number[]): string {
  return `${ids.length === 1 ? 'broker' : 'brokers'} ${some(ids, 10)}`;
}

/** `2 partitions (orders-0, orders-3)`. */
export function partitionsNamed(partitions: TopicPartition[]): string {
  return `${plural(partitions.length, 'partition')} (${some(partitions.map(partitionName), 3)})`;
}

export function percent(fraction: number): string {
  return `${Number((fraction * 100).toFixed(1))}%`;
}

/** A pattern that matches these topics alone, quoted for a shell. Legal names hold no other special character. */
export function patternFor(topics: string[]): string {
  return `'${topics.map((topic) => topic.replaceAll('.', '\\.')).join('|')}'`;
}
