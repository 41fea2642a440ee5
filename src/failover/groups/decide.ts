// Which position stands, and whose commit may be replaced.

import type { GroupCommit } from '../../kafka/groups.ts';
import { isMarked } from './mark.ts';
import type { GroupPosition, PartitionPosition } from './position.ts';

/** A group's commits in one topic of the target, by partition. */
export type TopicCommits = ReadonlyMap<number, GroupCommit>;

export function commitsIn(commits: readonly GroupCommit[], topic: string): TopicCommits {
  return new Map(commits.filter((commit) => commit.topic === topic).map((commit) => [commit.partition, commit]));
}

/** The offset of a commit that the group made itself. */
export function ownOffset(commit: GroupCommit | undefined): number | undefined {
  return commit && !isMarked(commit) ? commit.offset : undefined;
}

export type Sighting = Omit<PartitionPosition, 'outdated'>;

/** Lays what the source shows now over what was stored, and returns `before` itself if there is nothing to store. */
export function updatePosition(
  id: Pick<GroupPosition, 'group' | 'topicId' | 'home'>,
  before: GroupPosition | undefined,
  seen: { partitions: readonly Sighting[]; onTarget: TopicCommits; nowMs: number },
): GroupPosition {
  const earlier = new Map(before?.partitions.map((position) => [position.partition, position]));
  let [hasCommitted, differs] = [false, earlier.size !== seen.partitions.length];
  const partitions = seen.partitions.map((sighting) => {
    const old = earlier.get(sighting.partition);
    const isSame = old?.offset === sighting.offset;
    hasCommitted ||= !isSame;
    differs ||= old?.resume !== sighting.resume || old.unread.size !== sighting.unread.size;
    // A source that comes back shows its last commits late, and they do not outdate what the group has done since it moved.
    const outdated = old && (isSame || before?.moved) ? old.outdated : ownOffset(seen.onTarget.get(sighting.partition));
    const { partition, offset, metadata, unread, resume } = sighting;
    return { partition, offset, metadata, unread, resume, outdated: outdated ?? -1 };
  });
  if (before && !hasCommitted) return differs ? { ...before, partitions } : before;
  return { ...id, changedAtMs: seen.nowMs, moved: false, partitions };
}

/** Whether two positions are in the same records. If not, the group reads two sources that share a target. */
function overlap(a: PartitionPosition, b: PartitionPosition): boolean {
  return a.unread.keys().some((origin) => b.unread.has(origin));
}

/**
 * A group can have committed on several clusters that feed one topic. Among positions in the same records the
 * newest stands, and this one is `superseded` by any newer. Positions in other records each set a `ceiling`.
 */
export function againstRivals(
  mine: GroupPosition,
  at: PartitionPosition,
  rivals: readonly GroupPosition[],
): { superseded: boolean; ceiling: number } {
  const verdict = { superseded: false, ceiling: Infinity };
  for (const rival of rivals) {
    const theirs = rival.partitions.find(({ partition }) => partition === at.partition);
    if (!theirs) continue;
    if (overlap(at, theirs))
      verdict.superseded ||= (rival.changedAtMs - mine.changedAtMs || rival.home - mine.home) > 0;
    else verdict.ceiling = Math.min(verdict.ceiling, theirs.resume);
  }
  return verdict;
}

/** Whether a move leaves the group's own commit alone, because the group has run on the target since it last ran on the source. */
export function keepsOwn(
  { moved }: GroupPosition,
  { outdated }: PartitionPosition,
  own: number,
  resume: number,
): boolean {
  return own !== outdated && (moved || own >= resume);
}
