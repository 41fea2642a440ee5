import { expect } from 'vitest';
import type { KferryError } from '../../src/model/errors.ts';
import type { Intent } from '../../src/balance/intent.ts';
import { afterPlan } from '../../src/balance/outcome.ts';
import { plan } from '../../src/balance/planner.ts';
import type { Broker, Partition, Snapshot } from '../../src/balance/snapshot.ts';

export const GB = 1e9;

/** `racks` has a letter for each broker from 1 up, or `-` for no rack. Each list is a partition of topic `t`. */
export function cluster(racks: string, lists: number[][], each: Partial<Partition> = {}): Snapshot {
  return {
    brokers: racks
      .split('')
      .map((rack, i): Broker => ({ id: i + 1, rack: rack === '-' ? undefined : rack, state: 'live' })),
    partitions: lists.map((replicas, partition) => ({ topic: 't', partition, replicas, ...each })),
  };
}
export const dealt = (count: number, brokers: number, factor: number) =>
  Array.from({ length: count }, (_, p) => Array.from({ length: factor }, (_, i) => ((p + i) % brokers) + 1));
export const listsAfter = (snapshot: Snapshot, intent: Intent) =>
  afterPlan(snapshot, plan(snapshot, intent)).partitions.map(({ replicas }) => replicas);
export const notesOf = (snapshot: Snapshot, intent: Intent) => plan(snapshot, intent).notes!.join('\n');

export function refusalOf(snapshot: Snapshot, intent: Intent): string {
  try {
    plan(snapshot, intent);
  } catch (error) {
    const { kind, code, message, remedy } = error as KferryError;
    expect(kind).toBe('refused');
    return `${code}: ${message} ${remedy}`;
  }
  throw new Error('The plan was not refused.');
}
