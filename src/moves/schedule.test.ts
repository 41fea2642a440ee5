import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { addedBy, type Move } from './move.ts';
import { Backlog, limitsFor } from './schedule.ts';

const GIB = 2 ** 30;
const leaderOf = (move: Move) => move.leaderBefore;
const move = (from: number, to: number, bytes: number | undefined = GIB): Move => {
  return { topic: 't', partition: 0, from: [from], to: [to], leaderBefore: from, lead: to, minIsr: 1, bytes };
};

function take(moves: Move[], limits = limitsFor('off', undefined, false)) {
  const backlog = new Backlog<Move>();
  backlog.add(moves);
  return backlog.take([], limits, leaderOf);
}

test('every move runs once, no broker passes its limit, and no move waits while both its brokers have room', async () => {
  const links = fc.array(fc.tuple(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 5, max: 7 })), { maxLength: 60 });
  const holds = fc.property(links, fc.integer({ min: 1, max: 4 }), fc.nat(), (pairs, limit, pick) => {
    const waiting = new Set(pairs.map(([from, to]) => move(from, to)));
    const backlog = new Backlog<Move>();
    backlog.add([...waiting]);
    const running: Move[] = [];
    const busiest = (each: Move) =>
      Math.max(
        running.filter((m) => m.from[0] === each.from[0]).length,
        running.filter((m) => addedBy(m)[0] === each.to[0]).length,
      );
    while (waiting.size > 0) {
      for (const started of backlog.take(running, limitsFor('off', limit, false), leaderOf)) {
        expect(waiting.delete(started)).toBe(true);
        running.push(started);
      }
      expect(running.every((each) => busiest(each) <= limit)).toBe(true);
      expect([...waiting].every((each) => busiest(each) === limit)).toBe(true);
      running.splice(pick % running.length, 1);
    }
    expect(backlog.size).toBe(0);
  });
  await fc.assert(holds, { seed: 5, numRuns: 60 });
});

test('small moves share a slot, and a move of unknown size does not', () => {
  expect(take(Array.from({ length: 600 }, () => move(1, 2, 100)))).toHaveLength(500);
  expect(take(Array.from({ length: 500 }, () => ({ ...move(1, 2), bytes: undefined })))).toHaveLength(5);
});

test('a low throttle, or backing off, runs one move at a time', () => {
  const moves = [move(1, 2), move(1, 3)];
  expect(take(moves, limitsFor(100_000, undefined, false))).toHaveLength(1);
  expect(take(moves, limitsFor('off', 9, true))).toHaveLength(1);
});

test('the broker with most left to copy goes first', () => {
  const moves = [move(1, 4), move(2, 4, 9 * GIB), move(3, 4)];
  expect(take(moves, limitsFor('off', 1, false))).toEqual([moves[1]]);
});
