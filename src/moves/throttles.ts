// Which settings throttle a set of moves (KIP-73). Nothing here does I/O.

import type { TopicPartition } from '../model/topics.ts';
import { addedBy, type Move, shiftingBrokers } from './move.ts';

export const LEADER_LIST = 'leader.replication.throttled.replicas';
export const FOLLOWER_LIST = 'follower.replication.throttled.replicas';
export const LEADER_RATE = 'leader.replication.throttled.rate';
export const FOLLOWER_RATE = 'follower.replication.throttled.rate';
export const DIR_RATE = 'replica.alter.log.dirs.io.max.bytes.per.second';
export const LISTS = [LEADER_LIST, FOLLOWER_LIST];
export const RATES = [LEADER_RATE, FOLLOWER_RATE, DIR_RATE];

const LONGEST_VALUE = 32_767;

/** A topic by its name, or a broker by its id. */
export type Resource = string | number;
/** Null stands for a setting that the resource does not have itself. */
export type Values = Record<string, string | null>;
export type Wanted = Map<Resource, Values>;

export interface ThrottledMove extends TopicPartition {
  from: number[];
  to: number[];
  /** The brokers that copy it between their own disks. */
  shifting?: number[];
  leader?: number;
  /** What producers add to it, in bytes a second. */
  inflow?: number;
}

export function toThrottled(move: Move, leader: number, inflow = 0): ThrottledMove {
  const { topic, partition, from, to } = move;
  return { topic, partition, from, to, shifting: shiftingBrokers(move), leader, inflow };
}

export interface Rates {
  /** Between brokers. Undefined leaves those copies unthrottled. */
  rate?: number;
  /** Between the disks of one broker. */
  dirRate?: number;
}

/**
 * Lists only the partitions that are moving. A broker counts their live writes against its rate, those to in-sync
 * followers too, so the writes are added on top; otherwise a busy partition would never catch up.
 */
export function throttlesFor(moves: Iterable<ThrottledMove>, { rate, dirRate }: Rates): Wanted {
  const lists = new Map<string, { leader: string[]; follower: string[] }>();
  const inflows = new Map<number, Map<string, number>>();
  const limit = (broker: number, key: string, inflow: number) => {
    const byKey = inflows.getOrInsertComputed(broker, () => new Map());
    byKey.set(key, (byKey.get(key) ?? 0) + inflow);
  };
  for (const move of moves) {
    const { topic, partition, from, shifting = [], inflow = 0 } = move;
    if (dirRate !== undefined) for (const broker of shifting) limit(broker, DIR_RATE, inflow);
    const added = addedBy(move);
    if (rate === undefined || added.length === 0 || from.length === 0) continue;
    const list = lists.getOrInsertComputed(topic, () => ({ leader: [], follower: [] }));
    // Any of the earlier replicas may become the leader while the copy runs.
    list.leader.push(...from.map((broker) => `${partition}:${broker}`));
    list.follower.push(...added.map((broker) => `${partition}:${broker}`));
    for (const broker of [...from, ...added]) {
      limit(broker, LEADER_RATE, broker === move.leader ? inflow * (from.length + added.length - 1) : 0);
      limit(broker, FOLLOWER_RATE, added.includes(broker) ? inflow : 0);
    }
  }
  const wanted: Wanted = new Map();
  for (const [topic, { leader, follower }] of lists) {
    wanted.set(topic, { [LEADER_LIST]: leader.join(), [FOLLOWER_LIST]: follower.join() });
  }
  for (const [broker, byKey] of inflows) {
    const baseOf = (key: string) => (key === DIR_RATE ? dirRate : rate) ?? 0;
    wanted.set(broker, Object.fromEntries([...byKey].map(([key, sum]) => [key, String(withInflow(baseOf(key), sum))])));
  }
  return wanted;
}

/** Rises in steps of a tenth, so that noise in the measurement does not rewrite the setting every second. */
function withInflow(rate: number, inflow: number): number {
  if (inflow <= rate / 50) return rate;
  return Math.round(rate * 1.1 ** Math.ceil(Math.log1p(inflow / rate) / Math.log(1.1)));
}

export function entriesOf(list: string | null | undefined): string[] {
  return (list ?? '').split(',').flatMap((entry) => entry.trim() || []);
}

/** Our values laid over the operator's. Their list entries stay, and a list too long to store becomes `*`. */
export function overlaid(original: Values, ours: Values = {}): Values {
  const valueOf = (key: string, before: string | null) => {
    const value = ours[key];
    if (value === undefined || !LISTS.includes(key)) return value ?? before;
    const entries = new Set([...entriesOf(before), ...entriesOf(value)]);
    const list = [...entries].join();
    return entries.has('*') || list.length > LONGEST_VALUE ? '*' : list;
  };
  return Object.fromEntries(Object.entries(original).map(([key, before]) => [key, valueOf(key, before)]));
}
