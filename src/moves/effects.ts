// Carries out what the steps of one round decided, in as few requests as possible.

import type { Cluster } from '../kafka/cluster.ts';
import { electLeaders } from '../kafka/elections.ts';
import { type BrokerError, NetworkError } from '../kafka/errors.ts';
import { alterLogDirs } from '../kafka/log-dirs.ts';
import { inRequests, type PartitionRefusals } from '../kafka/partitions.ts';
import { alterReassignments } from '../kafka/reassignments.ts';
import { awaitTopics, growTopics } from '../kafka/topics.ts';
import { partitionName } from '../model/topics.ts';
import { type Move, placementsOf, type TrackedMove } from './move.ts';
import type { Effect } from './step.ts';
import type { Store } from './store.ts';

export interface Order {
  move: TrackedMove;
  effect: Effect;
}

export interface Outcome {
  /** The moves whose new replicas the controller has accepted. */
  accepted: TrackedMove[];
  refused: Map<TrackedMove, BrokerError>;
}

/** The next look at the cluster tells what these mean. */
const SEEN_LATER = new Set([
  'REPLICA_NOT_AVAILABLE',
  'NO_REASSIGNMENT_IN_PROGRESS',
  'UNKNOWN_TOPIC_OR_PARTITION',
  'NOT_CONTROLLER',
  'REQUEST_TIMED_OUT',
]);

export async function perform(
  cluster: Cluster,
  store: Store,
  orders: readonly Order[],
  signal?: AbortSignal,
): Promise<Outcome> {
  const refused = new Map<TrackedMove, BrokerError>();
  const note = (moves: readonly TrackedMove[], refusals: PartitionRefusals) => {
    for (const move of moves) {
      const error = refusals.get(partitionName(move));
      if (error?.denied) throw error;
      if (error && !SEEN_LATER.has(error.code)) refused.set(move, error);
    }
  };

  const placings = orders.flatMap(({ move, effect }) =>
    effect.kind === 'place' ? [{ ...move, ...effect, move }] : [],
  );
  const unplaced = new Set<TrackedMove>();
  if (placings.length > 0) await store.hold();
  const place = async ([broker, some]: [number, typeof placings]) => {
    const moves = some.map(({ move }) => move);
    try {
      note(moves, await alterLogDirs(cluster, broker, some, { signal }));
    } catch (error) {
      if (!(error instanceof NetworkError)) throw error;
      for (const move of moves) unplaced.add(move);
    }
  };
  await Promise.all([...Map.groupBy(placings, ({ broker }) => broker)].map(place));

  const changes = orders.flatMap(({ move, effect }) => {
    if ((effect.kind !== 'reassign' && effect.kind !== 'cancel') || refused.has(move) || unplaced.has(move)) return [];
    return [
      {
        topic: move.topic,
        partition: move.partition,
        replicas: effect.kind === 'cancel' ? null : effect.replicas,
        move,
      },
    ];
  });
  const moves = changes.map(({ move }) => move);
  if (changes.length > 0) await store.hold();
  const refusals = await alterReassignments(cluster, changes, { signal });
  note(moves, refusals);

  const elections = orders.flatMap(({ move, effect }) => (effect.kind === 'elect' ? [move] : []));
  if (elections.length > 0) await store.hold();
  await electLeaders(cluster, elections, { signal });
  return { accepted: moves.filter((move) => !refusals.has(partitionName(move))), refused };
}

/** Creates one topic's new partitions, passing over those that an earlier owner made. Returns Kafka's refusal, if any. */
export async function createPartitions(
  cluster: Cluster,
  store: Store,
  name: string,
  moves: readonly Move[],
  signal?: AbortSignal,
): Promise<BrokerError | undefined> {
  const count = (await cluster.metadata([name], signal)).topics.get(name)?.partitions.length ?? 0;
  const missing = moves.filter(({ partition }) => partition >= count);
  const placings = missing.flatMap((move) => placementsOf(move).map((placement) => ({ ...move, ...placement })));
  for (const [broker, some] of Map.groupBy(placings, (placing) => placing.broker)) {
    await alterLogDirs(cluster, broker, some, { signal });
  }
  for (const some of inRequests(missing)) {
    const grown = { name, partitions: (some.at(-1)?.partition ?? 0) + 1, assignment: some.map(({ to }) => to) };
    await store.hold();
    const error = (await growTopics(cluster, [grown], signal)).get(name);
    if (error?.denied) throw error;
    // After a lost reply, our own success comes back as INVALID_PARTITIONS.
    if (error && error.code !== 'INVALID_PARTITIONS') return error;
    await awaitTopics(cluster, [grown], signal);
  }
  return undefined;
}
