// Kafka's scripts print some lists in the order of a Java hash table. Keeping it lets old and new output be diffed.

import type { TopicPartition } from '../../model/topics.ts';

const DEFAULT_SLOTS = 16;
const LOAD_FACTOR = 0.75;

export function hashOfText(text: string): number {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return hash;
}

export function hashOfPartition({ topic, partition }: TopicPartition): number {
  return (Math.imul(31, 31 + partition) + hashOfText(topic)) | 0;
}

/** The order in which a `HashMap` that began with `slots` gives back the items, once they are all put in. */
export function inHashOrder<T>(items: Iterable<T>, hashOf: (item: T) => number, slots = DEFAULT_SLOTS): T[] {
  const all = [...items];
  const mask = 2 ** Math.ceil(Math.log2(Math.max(slots, all.length / LOAD_FACTOR, 1))) - 1;
  const slotOf = (hash: number) => (hash ^ (hash >>> 16)) & mask;
  return all
    .map((item) => ({ item, slot: slotOf(hashOf(item)) }))
    .sort((a, b) => a.slot - b.slot)
    .map(({ item }) => item);
}
