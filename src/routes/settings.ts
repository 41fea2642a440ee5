// Which settings a target topic gets, and which of the source's later changes it follows.

import type { MirrorConfig } from '../config/config.ts';
import type { TopicSettings } from '../kafka/topic-watch.ts';

type Values = Readonly<Record<string, string>>;

/** Throttles, placement, durability, tiering and time belong to the cluster that a topic is in. */
const NEVER_COPIED =
  /\.throttled\.replicas$|^(min\.insync\.replicas|unclean\.leader\.election\.enable)$|^(message\.(timestamp|format|downconversion)|remote|local\.retention|confluent)\./;

/** These decide what a topic keeps, so a different default in the target must not stand in for them. */
const RETENTION = ['retention.ms', 'retention.bytes'];
const POLICY = 'cleanup.policy';
const SIZE_LIMIT = 'max.message.bytes';
const SEGMENT = 'segment.bytes';
const TIMESTAMP_TYPE = 'message.timestamp.type';

/** Kafka 3.6 split the first bound into the other two, and 4.0 removed it. */
const TIMESTAMP_BOUNDS = ['difference', 'before', 'after'].map((kind) => `message.timestamp.${kind}.max.ms`);
const UNBOUNDED = String(2n ** 63n - 1n);
/** Kafka 4 refuses a smaller segment. */
const LEAST_SEGMENT_BYTES = 2 ** 20;
const DEFAULT_SIZE_LIMIT = 1_048_588;
const PROVENANCE_HEADER_BYTES = 512;

export function isCompacted({ values }: TopicSettings): boolean {
  return values.get(POLICY)?.includes('compact') ?? false;
}

export function maxBatchBytes({ values }: TopicSettings): number {
  return Math.min(Number(values.get(SIZE_LIMIT) ?? DEFAULT_SIZE_LIMIT), Number(values.get(SEGMENT) ?? Infinity));
}

/** `sample` is any target topic with no retention of its own. It shows which keys the target knows, and its defaults. */
export function settingsToCopy(mirror: MirrorConfig, source: TopicSettings, sample: TopicSettings): Values {
  const copied = new Map<string, string>();
  for (const [key, value] of source.values) {
    if (NEVER_COPIED.test(key) || !sample.values.has(key)) continue;
    const isPinned = key === POLICY || (RETENTION.includes(key) && value !== sample.values.get(key));
    if (isPinned || source.own.has(key)) copied.set(key, value);
  }
  const sizeLimit = Number(source.values.get(SIZE_LIMIT) ?? DEFAULT_SIZE_LIMIT);
  copied.set(SIZE_LIMIT, String(Math.min(2 ** 31 - 1, sizeLimit + (mirror.headerMode ? PROVENANCE_HEADER_BYTES : 0))));
  if (Number(copied.get(SEGMENT)) < LEAST_SEGMENT_BYTES) copied.set(SEGMENT, String(LEAST_SEGMENT_BYTES));
  return Object.fromEntries(copied);
}

/** What lets a target take every record with the time that it has. */
export function settingsForTimestamps(sample: TopicSettings): Values {
  const bounds = TIMESTAMP_BOUNDS.filter((key) => sample.values.has(key));
  return Object.fromEntries([[TIMESTAMP_TYPE, 'CreateTime'], ...bounds.map((key) => [key, UNBOUNDED] as const)]);
}

/** Whether a topic that somebody else created would replace the records' times with its own. */
export function restampsRecords({ values }: TopicSettings): boolean {
  return values.get(TIMESTAMP_TYPE) === 'LogAppendTime';
}

export function hasSettings(target: TopicSettings, wanted: Values): boolean {
  return Object.entries(wanted).every(([key, value]) => target.own.has(key) && target.values.get(key) === value);
}

/**
 * Follows the source's changes since `last`, the settings that kferry last gave the topic. A setting that somebody
 * has changed on the target since is theirs. The size limit never falls, as batches from before may be on their way.
 * Null removes a setting.
 */
export function followSettings(
  last: Values,
  wanted: Values,
  target: TopicSettings,
): { changes: Map<string, string | null>; applied: Values } {
  const changes = new Map<string, string | null>();
  const applied = new Map(Object.entries(last));
  for (const key of new Set([...Object.keys(last), ...Object.keys(wanted)])) {
    const now = target.own.has(key) ? target.values.get(key) : undefined;
    const value = wanted[key];
    if (value === last[key] || (now !== last[key] && now !== value)) continue;
    if (key === SIZE_LIMIT && Number(value) < Number(now)) continue;
    if (now !== value) changes.set(key, value ?? null);
    if (value === undefined) applied.delete(key);
    else applied.set(key, value);
  }
  return { changes, applied: Object.fromEntries(applied) };
}

/** Such as `retention.ms is 1000 here and 5000 in the source`. */
export function differences(source: TopicSettings, target: TopicSettings): string[] {
  const keys = new Set([POLICY, ...RETENTION, SIZE_LIMIT, ...source.own, ...target.own]);
  return [...keys].flatMap((key) => {
    const [there, here] = [source.values.get(key), target.values.get(key)];
    if (NEVER_COPIED.test(key) || there === undefined || here === undefined || there === here) return [];
    if (key === SIZE_LIMIT && Number(here) > Number(there)) return [];
    if (key === SEGMENT && Number(here) === LEAST_SEGMENT_BYTES && Number(there) < Number(here)) return [];
    return `${key} is ${here} here and ${there} in the source`;
  });
}
