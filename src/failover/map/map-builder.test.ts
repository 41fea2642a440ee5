import { expect, test } from 'vitest';
import { newCursor } from '../../mirror/cursor.ts';
import { segmentRecord } from '../../mirror/offsets-topic.ts';
import { Runs } from '../../mirror/runs.ts';
import { MapBuilder } from './map-builder.ts';

/** Transactions of two records and a marker. */
const runs = (first: number, end: number) =>
  Array.from({ length: end - first }, (_, index) => ({
    offset: 3 * (first + index),
    target: 2 * (first + index),
    length: 2,
    origin: 7,
  }));
function queue(first: number, end: number) {
  const all = new Runs();
  for (const run of runs(first, end)) all.push(run);
  return all;
}
const segment = (first: number, end: number) =>
  JSON.parse(String(segmentRecord('map', first, queue(first, end)).value));
const cursor = (sealedRuns: number, end: number) => ({
  ...newCursor(3 * end, 0),
  sealedRuns,
  runs: queue(sealedRuns, end),
});
const forward = ({ map }: MapBuilder, end: number) =>
  runs(0, end).map(({ offset }) => map.track(7)!.across('source', offset));
const targets = (end: number) => runs(0, end).map(({ target }) => target);

test('segments that overlap, come out of order or are ahead of the cursor make the same map', () => {
  const builder = new MapBuilder();
  for (const each of [segment(300, 700), segment(0, 200), segment(100, 400), segment(700, 900)]) builder.keep(each);
  builder.advance(cursor(650, 660));
  expect(forward(builder, 660)).toEqual(targets(660));
  builder.advance(cursor(900, 905));
  expect(forward(builder, 905)).toEqual(targets(905));
  expect(builder.map.hasPast).toBe(false);
  expect(builder.lacksSegments(cursor(904, 910))).toBe(false);
  expect(builder.lacksSegments(cursor(905, 910))).toBe(true);
});

test('a map with a hole knows nothing below the hole', () => {
  const builder = new MapBuilder();
  for (const each of [segment(0, 100), segment(200, 300)]) builder.keep(each);
  builder.advance(cursor(300, 301));
  expect([150, 599, 600].map((offset) => builder.map.isPast('source', offset))).toEqual([true, true, false]);
});
