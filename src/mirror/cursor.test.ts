import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { confirm, firstUnconfirmed, landedThrough, newCursor, promise, sequenceOf } from './cursor.ts';
import { loadCursor, storeCursor } from './stored.ts';

const small = (max: number) => fc.integer({ min: 0, max });
const spans = fc.array(fc.record({ gap: small(2), length: fc.integer({ min: 1, max: 5 }), origin: small(2) }), {
  minLength: 1,
});
const landings = fc.array(fc.record({ count: fc.integer({ min: 1, max: 7 }), gap: small(2) }));

/** A cursor with these promises, and the same as a plain list of records. */
function promised(shapes) {
  let offset = 2 ** 40;
  const cursor = newCursor(offset, 7);
  const records = shapes.flatMap(({ gap, length, origin }) => {
    const span = { offset: (offset += gap), length, origin };
    promise(cursor, [span], (offset += length), 3);
    return Array.from({ length }, (_, n) => ({ offset: span.offset + n, origin }));
  });
  return { cursor, records };
}

test('the offset map lists each confirmed record where it landed, also across being stored', () => {
  const property = fc.property(spans, landings, (shapes, steps) => {
    const start = promised(shapes);
    const { records } = start;
    let { cursor } = start;
    const landed = [];
    let target = 0;
    for (const step of steps) {
      const count = Math.min(step.count, records.length);
      if (count === 0) break;
      confirm(cursor, count, (target += step.gap));
      landed.push(...records.splice(0, count).map((record) => ({ ...record, target: target++ })));
      cursor = loadCursor(JSON.parse(JSON.stringify(storeCursor(cursor))), 'a test');
    }
    const mapped = [...cursor.runs].flatMap(({ length, ...run }) =>
      Array.from({ length }, (_, n) => ({ origin: run.origin, offset: run.offset + n, target: run.target + n })),
    );
    expect(mapped).toEqual(landed);
    expect(firstUnconfirmed(cursor)).toBe(records[0]?.offset ?? cursor.next);
    expect(sequenceOf(cursor, 1)).toBe(landed.filter(({ origin }) => origin === 1).length);
  });
  fc.assert(property, { seed: 1 });
});

test("an origin's sequence vouches for all that was promised before it, also where sequences wrap", () => {
  const { cursor } = promised([1, 2, 1].map((origin) => ({ gap: 0, length: 3, origin })));
  cursor.sequences.set(1, 2 ** 31 - 2);
  const landed = (endSequence: number) => landedThrough(cursor, 1, endSequence);
  expect([2 ** 31 - 5, 2 ** 31 - 2, 2 ** 31 - 1, 1, 2, 4, 5].map(landed)).toEqual([0, 0, 1, 3, 7, 9, undefined]);
});

test('a cursor of format 1 opens, and one of a later format is refused', () => {
  const stored = JSON.parse(
    '{"version":1,"next":20,"sourceEpoch":4,"floor":8,"targetEpoch":2,"idHigh":1801453568,"epoch":0,"sequences":[8],' +
      '"pending":"HgoA","runs":"AAoAAAoGAAA=","sealedRuns":0,"origins":[-9]}',
  );
  const cursor = loadCursor(stored, 'a test');
  expect({ ...cursor, pending: [...cursor.pending], runs: [...cursor.runs] }).toMatchObject({
    next: 20,
    sequences: new Map([[-9, 8]]),
    pending: [{ offset: 15, length: 5, origin: -9 }],
    runs: [
      { offset: 0, length: 5, target: 0 },
      { offset: 10, length: 3, target: 5 },
    ],
  });
  expect(() => loadCursor({ ...stored, version: 2 }, 'a test')).toThrow(/format version 2/);
});
