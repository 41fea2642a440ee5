import type { GroupCommit } from '../../kafka/groups.ts';
import { KferryError, refusal } from '../../model/errors.ts';
import { firstFew } from '../../model/units.ts';
import type { Replacement } from '../groups/commit.ts';
import { againstRivals, commitsIn, keepsOwn, ownOffset } from '../groups/decide.ts';
import type { GroupPosition } from '../groups/position.ts';
import type { Pair } from '../map/atlas.ts';
import { type Arrival, arrive, type Destination } from '../map/translation.ts';

export interface PartitionMove {
  /** By its name on the cluster that the group goes to. */
  topic: string;
  partition: number;
  /** The group's last known commit on the cluster that it leaves. */
  sourceOffset: number;
  /** Where it resumes. */
  offset: number;
  /** Records that it reads a second time. */
  rereads: number;
  /** Offsets between where it resumes and the end of the log. */
  lag: number;
  /** `kept`: it has a newer commit of its own there, which stays. */
  note?: Arrival['note'] | 'kept';
}

export interface GroupMove {
  group: string;
  partitions: PartitionMove[];
}

export interface Unmoved {
  group: string;
  reason: string;
}

/** One group's stand in one topic. */
export interface Standing {
  pair: Pair;
  position: GroupPosition;
  rivals: readonly GroupPosition[];
}

export interface GroupFacts {
  group: string;
  standings: readonly Standing[];
  /** Both on the cluster that it goes to. */
  commits: readonly GroupCommit[];
  live: boolean;
}

export interface Decision {
  move: GroupMove;
  commits: Replacement[];
  /** It has members where it is to be committed. */
  blocked: boolean;
  /** Why some of its partitions need no move. */
  shortfall?: string;
  /** Why some of its partitions cannot be moved. */
  fault?: KferryError;
}

/** The commits are not marked: from here on they are the group's own, and no sync replaces them. */
export function decideMove(
  { group, standings, commits: present, live }: GroupFacts,
  destinationOf: (pair: Pair, partition: number) => Destination | KferryError,
): Decision {
  const decision: Decision = { move: { group, partitions: [] }, commits: [], blocked: false };
  for (const { pair, position, rivals } of standings) {
    const { topic } = pair.to;
    const onTarget = commitsIn(present, topic);
    for (const at of position.partitions) {
      const { partition } = at;
      const destination = destinationOf(pair, partition);
      const { superseded, ceiling } = againstRivals(position, at, rivals);
      if (superseded) {
        decision.shortfall ??= 'It has since committed on another cluster.';
        continue;
      }
      if (destination instanceof KferryError) {
        decision.fault ??= destination;
        continue;
      }
      const arrival = arrive(destination, at.unread, true);
      const resume = Math.max(destination.start, Math.min(arrival.offset, ceiling));
      const replaces = onTarget.get(partition);
      const own = ownOffset(replaces);
      const isKept = own !== undefined && keepsOwn(position, at, own, resume);
      const offset = isKept ? own : resume;
      const outcome = isKept ? { rereads: 0, note: 'kept' as const } : { rereads: arrival.rereads, note: arrival.note };
      decision.move.partitions.push({
        topic,
        partition,
        sourceOffset: at.offset,
        offset,
        lag: Math.max(0, destination.end - offset),
        ...outcome,
      });
      if (own !== offset) decision.commits.push({ topic, partition, offset, metadata: at.metadata, replaces });
      // A group that an earlier run has moved may well be running by now.
      decision.blocked ||= live && !(position.moved && own === offset);
    }
  }
  decision.move.partitions.sort(byPartition);
  return decision;
}

export function byPartition(a: PartitionMove, b: PartitionMove): number {
  return a.topic === b.topic ? a.partition - b.partition : a.topic < b.topic ? -1 : 1;
}

/** One reason for each group: the last. */
export function oncePerGroup(...lists: readonly Unmoved[][]): Unmoved[] {
  return [...new Map(lists.flat().map((each) => [each.group, each])).values()];
}

const MOST_NAMED = 10;

export function someOf(names: readonly string[]): string {
  return firstFew(names, MOST_NAMED);
}

export function groupsAreLive(groups: readonly string[], cluster: string, orElse = ''): KferryError | undefined {
  if (groups.length === 0) return undefined;
  return refusal({
    code: 'GROUP_LIVE',
    message: `${groups.length === 1 ? 'This group has' : 'These groups have'} members on ${cluster}: ${someOf(groups)}.`,
    remedy: `Stop those consumers and run this again, or leave them out with --exclude-groups.${orElse}`,
  });
}
