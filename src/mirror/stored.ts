// How a flow's state is stored in its journal. Offsets in lists are differences from the entry before, which keeps them short.

import { createHash } from 'node:crypto';
import { checkVersion } from '../journal/format.ts';
import { present } from '../model/errors.ts';
import { sourceOffset, targetOffset } from '../model/offsets.ts';
import { STATE_TOPIC_PREFIX } from '../model/topics.ts';
import { NumberPacker, unpackNumbers } from '../model/varints.ts';
import type { Link } from '../routes/link.ts';
import type { OriginId } from '../routes/origin.ts';
import type { Cursor } from './cursor.ts';
import { Runs } from './runs.ts';

export const VERSION = 1;

/** A journal's partitions, and so the most workers that one flow can use. Many counts divide it evenly. */
export const SHARDS = 12;

export const JOURNAL_PREFIX = `${STATE_TOPIC_PREFIX}journal-`;

/** The name of a flow's journal topic, and of its workers' group. Both are in the target. */
export function journalName(mirror: string, sourceClusterId: string): string {
  const digest = createHash('sha256').update(`${sourceClusterId}/${mirror}`).digest('hex').slice(0, 12);
  const readable = mirror.replace(/[^a-zA-Z0-9]+/g, '-').slice(0, 40);
  return `${JOURNAL_PREFIX}${readable}-${digest}`.replace(/-+/g, '-');
}

/** A topic's partitions go to consecutive shards. */
export function shardOf(sourceTopicId: string, partition: number): number {
  return (Buffer.from(sourceTopicId, 'base64url').readUInt16BE(14) + partition) % SHARDS;
}

export type Ends = Pick<Link, 'source' | 'target'>;

export function partitionKey({ source, target }: Ends, partition: number): string {
  return `${source.id}/${target.id}/${partition}`;
}

export const CURSOR_PREFIX = 'cursor/';

/** The tenure counts the route's owners, so a topic that returns to a mirror does not meet its old cursor there. */
export function cursorKey(link: Ends, partition: number, tenure: number): string {
  return `${CURSOR_PREFIX}${partitionKey(link, partition)}/${tenure}`;
}

/** The ids of the source topics that a shard's owner copies. */
export const SERVING_KEY = 'serving';

export interface StoredCursor extends Omit<Cursor, 'sequences' | 'pending' | 'runs'> {
  version: number;
  origins: OriginId[];
  /** In the order of `origins`. */
  sequences: number[];
  /** Packed threes: gap, length, index of the origin. */
  pending: string;
  /** Packed fours: source gap, length, index of the origin, target gap. */
  runs: string;
}

/** Gives varints in base64, and adds the origins that it meets to `origins`. */
export function packRuns(runs: Runs, origins: OriginId[], width: 3 | 4 = 4): string {
  const numbers = new NumberPacker(width * runs.length);
  let sourceEnd = 0;
  let targetEnd = 0;
  let index = 0;
  for (let at = 0; at < runs.length; at++) {
    const run = runs.at(at)!;
    if (origins[index] !== run.origin) index = origins.indexOf(run.origin);
    if (index < 0) index = origins.push(run.origin) - 1;
    numbers.add(run.offset - sourceEnd);
    numbers.add(run.length);
    numbers.add(index);
    sourceEnd = run.offset + run.length;
    if (width === 3) continue;
    numbers.add(run.target - targetEnd);
    targetEnd = run.target + run.length;
  }
  return numbers.finish().toString('base64');
}

export function unpackRuns(packed: string, origins: readonly OriginId[], width: 3 | 4 = 4): Runs {
  const numbers = unpackNumbers(Buffer.from(packed, 'base64'));
  const runs = new Runs();
  for (let at = 0, sourceEnd = 0, targetEnd = 0; at < numbers.length; at += width) {
    const offset = sourceOffset(sourceEnd + present(numbers[at]));
    const length = present(numbers[at + 1]);
    const target = targetOffset(width === 3 ? 0 : targetEnd + present(numbers[at + 3]));
    runs.push({ offset, length, origin: present(origins[present(numbers[at + 2])]), target });
    sourceEnd = offset + length;
    targetEnd = target + length;
  }
  return runs;
}

export function storeCursor(cursor: Cursor): StoredCursor {
  const origins = [...cursor.sequences.keys()];
  const sequences = [...cursor.sequences.values()];
  const pending = packRuns(cursor.pending, origins, 3);
  return { version: VERSION, ...cursor, origins, sequences, pending, runs: packRuns(cursor.runs, origins) };
}

/** `where` names the journal, for errors. */
export function loadCursor(value: unknown, where: string): Cursor {
  const { version, origins, sequences, pending, runs, ...rest } = value as StoredCursor;
  checkVersion({ version }, VERSION, `A cursor in ${where}`);
  return {
    ...rest,
    sequences: new Map(sequences.map((sequence, index) => [present(origins[index]), sequence])),
    pending: unpackRuns(pending, origins, 3),
    runs: unpackRuns(runs, origins),
  };
}
