import { expect, test } from 'vitest';
import { type History, judge } from './checkers.ts';

/** Source offset 2 was aborted and 3 compacted away. */
function sound(): History {
  const fates = ['owed', 'owed', 'forbidden', 'optional', 'owed', 'owed'] as const;
  const source = fates.map((fate, offset) => ({ id: 100 + offset, offset, content: `v${offset}`, fate }));
  return { name: 't-0', source, ...holding(0, 1, 4, 5), announced: [], rewinds: [], lag: 0 };
}

/** A target with these source offsets, and its true map. */
function holding(...offsets: number[]): Pick<History, 'target' | 'map'> {
  return {
    target: offsets.map((from, offset) => ({ id: 100 + from, offset, content: `v${from}` })),
    map: offsets.map((offset, target) => ({ offset, target, length: 1 })),
  };
}

function marked(history: Pick<History, 'target' | 'map'>, offset: number, marks: object) {
  return { ...history, target: history.target.with(offset, { ...history.target[offset]!, ...marks }) };
}

const map = sound().map!;
const cases: [history: string, change: Partial<History>, failing: string[]][] = [
  ['a faithful copy', {}, []],
  ['a record copied before it was compacted', holding(0, 1, 3, 4, 5), []],
  ['a lost record', holding(0, 4, 5), ['lost']],
  ['a lost tail', holding(0, 1, 4), ['lost']],
  ['an announced loss', { ...holding(0, 4, 5), announced: [{ from: 1, to: 2 }] }, []],
  ['a loss just past the announced range', { ...holding(4, 5), announced: [{ from: 0, to: 1 }] }, ['lost']],
  ['a repeated record', holding(0, 1, 1, 4, 5), ['twice']],
  ['a repeated stretch', holding(0, 1, 0, 1, 4, 5), ['twice', 'order']],
  ['a repeat within the exceptions', marked(holding(0, 1, 0, 4, 5), 2, { excepted: true }), []],
  ['a second repeat beside an excepted one', marked(holding(0, 0, 0, 1, 4, 5), 1, { excepted: true }), ['twice']],
  ['a repeat that the operator asked for', { ...holding(0, 1, 4, 1, 4, 5), rewinds: [{ from: 1, target: 3 }] }, []],
  [
    'a repeat from before the rewind',
    { ...holding(0, 1, 0, 1, 4, 5), rewinds: [{ from: 1, target: 2 }] },
    ['twice', 'order'],
  ],
  ['swapped records', holding(0, 4, 1, 5), ['order']],
  ['a changed record', marked(sound(), 1, { content: 'other' }), ['content']],
  ["another partition's record", holding(0, 1, 4, 5, 9), ['content', 'map']],
  ['an aborted record', holding(0, 1, 2, 4, 5), ['forbidden']],
  ['a map that skips ahead', { map: map.with(2, { offset: 4, target: 3, length: 1 }) }, ['map']],
  ['a map that spans a gap', { map: [{ offset: 0, target: 0, length: 4 }] }, ['map']],
  ['a map with a hole', { map: map.slice(1) }, ['map']],
  ['a map that rounds down', { map: map.with(2, { offset: 4, target: 1, length: 1 }) }, ['map']],
  [
    'a map that rounds down to an erased record',
    { ...marked(sound(), 2, { erased: true }), map: map.with(2, { offset: 4, target: 1, length: 1 }) },
    [],
  ],
  ['a mirror that stays behind', { lag: 1 }, ['lag']],
];

for (const [history, change, failing] of cases) {
  test(`${history} ${failing.length > 0 ? `fails: ${failing.join(', ')}` : 'passes'}`, () => {
    expect(judge({ ...sound(), ...change }).map(({ check }) => check)).toEqual(failing);
  });
}
