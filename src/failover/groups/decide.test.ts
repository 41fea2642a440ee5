import { expect, test } from 'vitest';
import { OffsetMap } from '../map/offset-map.ts';
import { decideMove } from '../move/plan.ts';
import { againstRivals, commitsIn, updatePosition } from './decide.ts';
import { formatMark, isMarked, parseMark } from './mark.ts';
import { loadPosition, parsePositionKey, positionKey, storePosition } from './position.ts';

const id = { group: 'a/b c', topicId: 'id', home: -7 };
const own = (offset: number) => [{ topic: 't', partition: 0, offset, metadata: '' }];
const marked = (offset: number) => [{ ...own(offset)[0]!, metadata: formatMark(id) }];

/** One pass of group sync, which sees this commit on the source and these on the target. */
function sync(before: any, offset: number, commits: any[] = [], home = id.home, nowMs = offset) {
  const partitions = [{ partition: 0, offset, metadata: 'm', resume: offset, unread: new Map([[home, offset]]) }];
  return updatePosition({ ...id, home }, before, { partitions, onTarget: commitsIn(commits, 't'), nowMs });
}

function move(position: any, commits: any[], live = false) {
  const map = new OffsetMap();
  map.add({ offset: 0, target: 0, length: 100, origin: id.home });
  const destination = { ownOrigin: 1, start: 0, end: 100, inflows: [{ origins: new Set([id.home]), map }] };
  const standings = [{ pair: { to: { topic: 't' } }, position, rivals: [] }];
  const decision = decideMove({ group: id.group, standings, commits, live }, () => destination);
  return { resumes: decision.move.partitions[0]!.offset, commits: decision.commits.length, blocked: decision.blocked };
}

const moved = (position: any) => ({ ...position, moved: true });

test.for([
  ["takes over sync's commit", sync(undefined, 50), marked(50), 50, 1],
  ["replaces the group's old commit, even one that is ahead", sync(undefined, 50, own(90)), own(90), 50, 1],
  ['keeps the progress of a group that started on the target by itself', sync(undefined, 50), own(70), 70, 0],
  ['keeps whatever a moved group has done since, a rewind too', moved(sync(undefined, 50)), own(10), 10, 0],
  ["is not fooled by a returned source's last commit", sync(moved(sync(undefined, 50)), 55, own(70)), own(70), 70, 0],
  [
    'follows a group that went back to the source and on',
    sync(moved(sync(undefined, 50)), 95, own(70)),
    own(70),
    95,
    1,
  ],
])('a move %s', ([, position, commits, resumes, count]) => {
  expect(move(position, commits)).toEqual({ resumes, commits: count, blocked: false });
});

test('a live group blocks a move, unless an earlier run has moved it', () => {
  expect(move(sync(undefined, 50), own(70), true).blocked).toBe(true);
  expect(move(moved(sync(undefined, 50)), marked(50), true).blocked).toBe(true);
  expect(move(moved(sync(undefined, 50)), own(70), true).blocked).toBe(false);
});

test('a position that has not changed is not stored again', () => {
  const first = sync(undefined, 50);
  expect(sync(first, 50, own(3), id.home, 999)).toBe(first);
});

test('of two clusters that a group has run on the later stands, and of two sources of a hub the lower', () => {
  const mine = sync(undefined, 50);
  const at = mine.partitions[0]!;
  const later = { ...sync(undefined, 20, [], id.home, 999), home: 8 };
  expect(againstRivals(mine, at, [later])).toEqual({ superseded: true, ceiling: Infinity });
  expect(againstRivals(later, later.partitions[0]!, [mine]).superseded).toBe(false);
  expect(againstRivals(mine, at, [sync(undefined, 20, [], 8, 999)])).toEqual({ superseded: false, ceiling: 20 });
});

test('positions and marks read back as they were written', () => {
  const position = sync(undefined, 50, own(3));
  expect(
    loadPosition(parsePositionKey(positionKey(position)), JSON.parse(JSON.stringify(storePosition(position)))),
  ).toEqual(position);
  const mark = {
    home: -7,
    byOrigin: new Map([
      [-1, 5],
      [2, 2 ** 50],
    ]),
  };
  expect(parseMark(formatMark(mark))).toEqual(mark);
  expect(['', 'kferry', 'kferry:2 later'].map((metadata) => isMarked({ metadata }))).toEqual([false, false, true]);
});
