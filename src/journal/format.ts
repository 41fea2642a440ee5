// A journal is one partition of a compacted topic that holds JSON values under text keys. One owner writes at a
// time. The broker fences earlier owners, because all of them write under one producer id, each at a higher epoch.

import { KferryError } from '../model/errors.ts';
import type { KafkaRecord, Producer } from '../model/records.ts';

const VERSION = 1;

/** Ends every batch, so the last batch alone tells who owns the journal and where to replay from. */
export const OWNER_KEY = '_owner';

/** An owner may act for this long after starting a write that was acknowledged. */
export const LEASE_MS = 3000;

/** Who writes, for people and for telling our own earlier claims from others'. */
export interface Holder {
  /** Unique to one process or worker. */
  id: string;
  /** Such as `ana@build-7 (pid 4121)`. */
  label: string;
}

export function uniqueId(random: () => number): string {
  return Math.floor(random() * 2 ** 53).toString(36);
}

export interface Owner {
  version: number;
  holder: Holder;
  /** Unique to one claim. In a race the broker tells both claimants that they won, and stores one nonce. */
  nonce: string;
  /** Every live key was last written at or after this offset. */
  since: number;
  /** Set on release: how much longer requests of this or an earlier owner may still be on their way. */
  quietMs?: number;
  /** Whatever the owner reports with each write. */
  note?: unknown;
}

export function newOwner(owner: Omit<Owner, 'version'>): Owner {
  return { version: VERSION, ...owner };
}

/** Undefined deletes the key. The broker sets the time, since the topic uses LogAppendTime. */
export function entryRecord(key: string, value: unknown): KafkaRecord {
  const json = value === undefined ? null : Buffer.from(JSON.stringify(value));
  return { timestampMs: 0, key: Buffer.from(key), value: json, headers: [] };
}

export function sizeOf({ key, value }: KafkaRecord): number {
  return (key?.length ?? 0) + (value?.length ?? 0);
}

/** `where` names the topic and cluster. */
export function parseEntry({ key, value }: KafkaRecord, where: string): [key: string, value: unknown] {
  try {
    return [String(key), value === null ? undefined : JSON.parse(value.toString())];
  } catch (cause) {
    throw new KferryError({
      code: 'STATE_UNREADABLE',
      message: `${where} holds a record that kferry did not write.`,
      remedy: 'Stop whatever else writes to topics named _kferry-*.',
      cause,
    });
  }
}

/** Every stored format has a version. One from a later release is refused, so that it is neither misread nor overwritten. */
export function checkVersion(stored: { version?: unknown } | undefined, known: number, where: string): void {
  if (stored?.version === known) return;
  throw new KferryError({
    code: 'STATE_TOO_NEW',
    message: `${where} is in format version ${String(stored?.version)}, and this kferry reads version ${known}.`,
    remedy: 'Upgrade kferry.',
  });
}

export function toOwner(value: unknown, where: string): Owner {
  checkVersion(value as Owner | undefined, VERSION, where);
  return value as Owner;
}

/** Above 2^62, which brokers never issue, and apart from the tag of mirrored records. */
const ID_HIGH = 0x6b50_0000;
const LAST_EPOCH = 32_767;

/** The producer of the next claim. When the epoch runs out, the journal goes on under the next producer id. */
export function successorOf(last: Producer | undefined): Producer {
  if (!last) return { idHigh: ID_HIGH, idLow: 0, epoch: 0 };
  return last.epoch === LAST_EPOCH ? { ...last, idLow: last.idLow + 1, epoch: 0 } : { ...last, epoch: last.epoch + 1 };
}

/** Nothing could fence an owner at the last epoch, so that claim only shuts out the earlier ones. */
export function isClosing(producer: Producer): boolean {
  return producer.epoch === LAST_EPOCH;
}
