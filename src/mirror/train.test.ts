import { expect, test } from 'vitest';
import { landingsOf, trainLength } from './train.ts';

const [OLD, RECENT] = [0, 200];
const parcel = (timestampMs = RECENT, origin = 1) => ({ bytes: Buffer.alloc(10), count: 2, origin, timestampMs });
const usual = {
  parcels: [parcel(), parcel(), parcel()],
  sendable: 6,
  maxBytes: 100,
  recentFromMs: 100,
  acknowledged: parcel(),
};

test.each([
  ['takes all that is recent once the broker holds our state', {}, 3],
  ['is one batch on a new connection', { acknowledged: undefined }, 1],
  ['is one batch after an old one, whose state may have expired', { acknowledged: parcel(OLD) }, 1],
  ['ends before an old batch', { parcels: [parcel(), parcel(), parcel(OLD)] }, 2],
  ['ends before another origin', { parcels: [parcel(), parcel(RECENT, 2), parcel()] }, 1],
  ['leaves what is not promised yet', { sendable: 5 }, 2],
  ['is empty when nothing is promised', { sendable: 0 }, 0],
  ['stops at its size', { maxBytes: 15 }, 2],
])('a train %s', (_, change, length) => {
  expect(trainLength({ ...usual, ...change })).toBe(length);
});

test.each([
  ['in one piece when each answer follows the last', [10, 12, 14], [[10, 6, 30]]],
  [
    "in two around another writer's records",
    [10, 12, 17],
    [
      [10, 4, 20],
      [17, 2, 10],
    ],
  ],
  ['right before its last batch when only that was answered', [14], [[10, 6, 30]]],
])('a train lies %s', (_, offsets, expected) => {
  const landings = landingsOf(
    usual.parcels,
    offsets.map((baseOffset) => ({ baseOffset })),
  );
  expect(landings.map(({ baseOffset, count, sizeBytes }) => [baseOffset, count, sizeBytes])).toEqual(expected);
});
