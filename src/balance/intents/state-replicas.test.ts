import { expect, test } from 'vitest';
import { plan } from '../planner.ts';
import type { Snapshot } from '../snapshot.ts';

function drain(topic: string, brokerCount: number, brokers: number[]) {
  const snapshot: Snapshot = {
    brokers: Array.from({ length: brokerCount }, (_, at) => ({ id: at + 1, state: at === 2 ? 'fenced' : 'live' })),
    topics: [{ name: topic, minIsr: 2 }],
    partitions: [
      { topic, partition: 0, replicas: [3, 1, 2], isr: [1, 2], leader: 1 },
      { topic: 'orders', partition: 0, replicas: [3, 1], isr: [1], leader: 1 },
    ],
  };
  const { changes } = plan(snapshot, { kind: 'drain', brokers });
  return changes.map(({ before, replicas }) => [before, replicas.toSorted((a, b) => a - b)]);
}

test("kferry's state gives up a replica that has nowhere to go, and no other topic does", () => {
  expect(drain('_kferry-moves', 3, [3])).toEqual([
    [
      [3, 1, 2],
      [1, 2],
    ],
    [
      [3, 1],
      [1, 2],
    ],
  ]);
  expect(() => drain('payments', 3, [3])).toThrow(expect.objectContaining({ kind: 'refused' }));
});

test('it keeps all its replicas where there is a broker for them, and never goes below its minimum ISR', () => {
  expect(drain('_kferry-moves', 4, [3])[0]).toEqual([
    [3, 1, 2],
    [1, 2, 4],
  ]);
  expect(() => drain('_kferry-moves', 3, [2, 3])).toThrow(expect.objectContaining({ kind: 'refused' }));
});

function balance(topic: string, usedBytes: number) {
  const snapshot: Snapshot = {
    brokers: [1, 2, 3, 4].map((id) => ({
      id,
      rack: `rack-${id % 3}`,
      state: 'live',
      dirs: [{ path: '/d', totalBytes: 1000, usedBytes: id === 2 ? usedBytes : 0 }],
    })),
    partitions: [{ topic, partition: 0, replicas: [1], bytes: 1 }],
  };
  return plan(snapshot, { kind: 'balance' }).changes.map(({ replicas }) => replicas.toSorted((a, b) => a - b));
}

test("a balance gives kferry's state three replicas across racks, unless a disk is full, and no other topic", () => {
  expect(balance('_kferry-moves', 0)).toEqual([[1, 2, 3]]);
  expect(balance('_kferry-moves', 900)).toEqual([]);
  expect(balance('payments', 0)).toEqual([]);
});
