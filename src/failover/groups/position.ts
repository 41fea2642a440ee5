import type { OriginId } from '../../routes/origin.ts';
import type { Unread } from '../map/translation.ts';

/** Where a group stands in one partition, in a form that the target can finish translating alone. */
export interface PartitionPosition {
  partition: number;
  /** The commit on the source. */
  offset: number;
  metadata: string;
  unread: Unread;
  /** Its translation when it was stored. */
  resume: number;
  /**
   * The group's own commit on the target when the source's last changed, or -1. If the target has another by now,
   * the group has run there since, and that one is the newer.
   */
  outdated: number;
}

/** Where a group stands in one topic. */
export interface GroupPosition {
  group: string;
  /** Of the target's topic. */
  topicId: string;
  /** The topic on which the group committed. */
  home: OriginId;
  changedAtMs: number;
  /** A failover, failback or cutover has begun to commit it. */
  moved: boolean;
  partitions: PartitionPosition[];
}

export type PositionId = Pick<GroupPosition, 'group' | 'topicId' | 'home'>;

export const POSITION_PREFIX = 'position/';

export function positionKey({ topicId, home, group }: PositionId): string {
  return `${POSITION_PREFIX}${topicId}/${home}/${group}`;
}

export function parsePositionKey(key: string): PositionId {
  const [, topicId = '', home, ...group] = key.split('/');
  return { topicId, home: Number(home) as OriginId, group: group.join('/') };
}

export interface StoredPosition extends Pick<GroupPosition, 'changedAtMs' | 'moved'> {
  origins: OriginId[];
  /** `unread` is in the order of `origins`. */
  partitions: [
    partition: number,
    offset: number,
    metadata: string,
    resume: number,
    outdated: number,
    ...unread: number[],
  ][];
}

/** Keeps one entry well inside a batch, even with thousands of partitions. Offsets matter more than their metadata. */
const MOST_METADATA_CHARS = 128 * 1024;

export function storePosition({ changedAtMs, moved, partitions }: GroupPosition): StoredPosition {
  const fits = partitions.reduce((sum, { metadata }) => sum + metadata.length, 0) <= MOST_METADATA_CHARS;
  const origins = [...new Set(partitions.flatMap(({ unread }) => [...unread.keys()]))];
  return {
    changedAtMs,
    moved,
    origins,
    partitions: partitions.map((p) => [
      p.partition,
      p.offset,
      fits ? p.metadata : '',
      p.resume,
      p.outdated,
      ...origins.map((origin) => p.unread.get(origin) ?? 0),
    ]),
  };
}

export function loadPosition(
  id: PositionId,
  { changedAtMs, moved, origins, partitions }: StoredPosition,
): GroupPosition {
  return {
    ...id,
    changedAtMs,
    moved,
    partitions: partitions.map(([partition, offset, metadata, resume, outdated, ...unread]) => ({
      partition,
      offset,
      metadata,
      resume,
      outdated,
      unread: new Map(origins.map((origin, index) => [origin, unread[index] ?? 0])),
    })),
  };
}
