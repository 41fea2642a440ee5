// Steers moves that no run accounts for: another tool's, or ours when the state topic is lost.

import { earlierReplicas, settledReplicas } from '../balance/snapshot.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { alterReassignments, listReassignments, type Reassignment } from '../kafka/reassignments.ts';
import { partitionName } from '../model/topics.ts';
import { clearLeftovers, findLeftovers, type Leftover } from './leftovers.ts';
import { Overlay } from './overlay.ts';
import { readMinIsr } from './read-snapshot.ts';
import { isSafeToCancel } from './step.ts';
import { memoryStore } from './store.ts';
import { type Resource, throttlesFor } from './throttles.ts';
import { reportTroubles, type Trouble, type TroubleReport } from './trouble.ts';
import { Watch } from './watch.ts';

export interface ListedCancel {
  cancelled: string[];
  /** The moves that go on, and why. */
  troubles: TroubleReport[];
  /** The throttles of the cancelled moves. What stood there before them is not known. */
  removed: Leftover[];
}

/** Cancels those of the controller's moves that can be cancelled safely. Kafka does not keep their earlier order. */
export async function cancelListed(
  cluster: Cluster,
  moves: readonly Reassignment[],
  signal?: AbortSignal,
): Promise<ListedCancel> {
  const watch = new Watch(cluster);
  await watch.readTopics(moves, signal);
  const minIsr = await readMinIsr(cluster, [...new Set(moves.map(({ topic }) => topic))], signal);
  const isSafe = (move: Reassignment) =>
    isSafeToCancel(move, watch.partitionOf(move)?.isr ?? [], minIsr.get(move.topic) ?? 1);
  const cancels = moves.filter(isSafe).map((move) => ({ ...move, replicas: null }));
  const refusals = await cluster.retry(() => alterReassignments(cluster, cancels, { signal }), signal);

  const still = await listReassignments(cluster, { signal });
  const troubles = moves.flatMap((move): [string, Trouble][] => {
    const name = partitionName(move);
    const detail = refusals.get(name)?.message;
    return still.has(name) ? [[name, detail ? { cause: 'refused', detail } : { cause: 'cannot-cancel' }]] : [];
  });
  const ended = moves.filter((move) => !still.has(partitionName(move)));
  const concerned = new Set<Resource>(ended.flatMap(({ topic, replicas }) => [topic, ...replicas]));
  const removed = (await findLeftovers(cluster, still.values(), signal)).filter(({ resource }) =>
    concerned.has(resource),
  );
  await clearLeftovers(cluster, removed, signal);
  return { cancelled: ended.map(partitionName), troubles: reportTroubles(troubles), removed };
}

/** Throttles the controller's moves. Nothing removes that when they end. Returns the brokers that could not be reached. */
export async function throttleListed(
  cluster: Cluster,
  listed: readonly Reassignment[],
  rate: number,
  signal?: AbortSignal,
): Promise<number[]> {
  const moves = listed.map((move) => ({ ...move, from: earlierReplicas(move), to: settledReplicas(move) }));
  return [...(await new Overlay(cluster, memoryStore(), 'script').apply(throttlesFor(moves, { rate }), signal))];
}
