/** Phrases that notes and refusals share. */
import { partitionName, type TopicPartition } from '../model/topics.ts';
import { firstFew, plural } from '../model/units.ts';

export function brokersNamed(ids: number[]): string {
  return `${ids.length === 1 ? 'broker' : 'brokers'} ${firstFew(ids, 10)}`;
}

/** `2 partitions (orders-0, orders-3)`. */
export function partitionsNamed(partitions: TopicPartition[]): string {
  return `${plural(partitions.length, 'partition')} (${firstFew(partitions.map(partitionName), 3)})`;
}

export function percent(fraction: number): string {
  return `${Number((fraction * 100).toFixed(1))}%`;
}

/** A pattern that matches these topics alone, quoted for a shell. Legal names hold no other special character. */
export function patternFor(topics: string[]): string {
  return `'${topics.map((topic) => topic.replaceAll('.', '\\.')).join('|')}'`;
}
