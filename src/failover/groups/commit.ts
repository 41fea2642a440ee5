import type { Cluster } from '../../kafka/cluster.ts';
import { BrokerError } from '../../kafka/errors.ts';
import { type CommitOptions, commitOffsets } from '../../kafka/group-commit.ts';
import { fetchCommits, type GroupCommit } from '../../kafka/groups.ts';
import { inSlices } from '../../model/lists.ts';
import { partitionName } from '../../model/topics.ts';
import { ownOffset } from './decide.ts';

/** Few enough that no group can join, commit and leave between the look at a slice and its last commit. */
const GROUPS_PER_SLICE = 250;

export interface Replacement extends GroupCommit {
  /** The commit that was there when this one was decided on. */
  replaces: GroupCommit | undefined;
}

/**
 * Commits where the group's own commit, or the lack of one, is still as it was seen, since Kafka has no conditional commit and takes
 * one that goes backwards. Returns the groups that were refused, and those that had changed.
 */
export async function replaceCommits(
  cluster: Cluster,
  replacements: ReadonlyMap<string, readonly Replacement[]>,
  options: CommitOptions,
): Promise<Map<string, BrokerError | 'changed'>> {
  const failures = new Map<string, BrokerError | 'changed'>();
  const groups = [...replacements].filter(([, commits]) => commits.length > 0);
  for (const entries of inSlices(groups, GROUPS_PER_SLICE)) {
    const slice = new Map(entries);
    for (const [group, now] of await fetchCommits(cluster, [...slice.keys()], options.signal)) {
      if (!(now instanceof BrokerError) && isUnchanged(slice.get(group) ?? [], now)) continue;
      failures.set(group, now instanceof BrokerError ? now : 'changed');
      slice.delete(group);
    }
    for (const [group, error] of await commitOffsets(cluster, slice, options)) failures.set(group, error);
  }
  return failures;
}

function isUnchanged(replacements: readonly Replacement[], now: readonly GroupCommit[]): boolean {
  const byName = new Map(now.map((commit) => [partitionName(commit), commit]));
  return replacements.every((replacement) => {
    const commit = byName.get(partitionName(replacement));
    // A running sync may have committed meanwhile, and its commits are nobody's progress.
    return ownOffset(commit) === ownOffset(replacement.replaces);
  });
}
