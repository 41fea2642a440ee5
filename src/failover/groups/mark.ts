// Group sync marks its commits in their metadata. A commit with no mark is the group's own.

import type { GroupCommit } from '../../kafka/groups.ts';
import type { OriginId } from '../../routes/origin.ts';
import type { Position } from '../map/translation.ts';

const PREFIX = 'kferry:1 ';
const MARK = /^kferry:1 (-?\d+)((?: -?\d+=\d+)*)$/;

export interface Mark {
  /** The topic on which the group made the commit that this one stands for. */
  home: OriginId;
  /** In a ring the next flow needs more than the one offset, or each hop would add rereads. */
  byOrigin?: Position['byOrigin'];
}

export function formatMark({ home, byOrigin = new Map() }: Mark): string {
  return PREFIX + [home, ...[...byOrigin].map(([origin, offset]) => `${origin}=${offset}`)].join(' ');
}

/** A mark of a later release counts too, so that it is never taken for a group's own progress. */
export function isMarked({ metadata }: Pick<GroupCommit, 'metadata'>): boolean {
  return /^kferry:\d+ /.test(metadata);
}

export function parseMark(metadata: string): Mark | undefined {
  const [, home, rest = ''] = MARK.exec(metadata) ?? [];
  if (home === undefined) return undefined;
  const pairs = rest
    .split(' ')
    .slice(1)
    .map((pair) => pair.split('=').map(Number) as [OriginId, number]);
  return { home: Number(home) as OriginId, byOrigin: new Map(pairs) };
}
