import { STATE_REPLICAS } from '../../balance/intent.ts';
import type { Assignment } from '../../balance/plan.ts';
import { earlierReplicas } from '../../balance/snapshot.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { BrokerError } from '../../kafka/errors.ts';
import { hasCode, KferryError, present } from '../../model/errors.ts';
import { partitionName, type TopicPartition } from '../../model/topics.ts';
import { homeOf } from '../home.ts';
import { placeStateTopic } from '../place-state.ts';
import { resourceName } from '../settings.ts';
import { MOVES_TOPIC } from '../state-topic.ts';
import { memoryStore, type Store } from '../store.ts';
import { type Rates, type ThrottledMove, throttlesFor, type Wanted } from '../throttles.ts';
import { type Layout, partitionIn } from './layout.ts';
import { dirTargetsOf, ReplicaDirs } from './replica-dirs.ts';
import { headingOf } from './submit.ts';
import { pick, setForPlan } from './throttle-marks.ts';
import { claimState, readThrottles, ThrottleRecord } from './throttle-record.ts';

export interface Execution {
  layout: Layout;
  replicaDirs: ReplicaDirs;
  targets: readonly Assignment[];
}

/** As with Kafka's script, the rate is also for the moves that are running. That is how it is changed. */
function wantedFor({ layout, targets }: Execution, rates: Rates): Wanted {
  const ascending = (ids: number[]) => ids.toSorted((a, b) => a - b);
  const moveOf = (where: TopicPartition, to: number[]): ThrottledMove => {
    const running = layout.moves.get(partitionName(where));
    const from = running ? earlierReplicas(running) : present(partitionIn(layout, where)).replicas;
    const { topic, partition } = where;
    return { topic, partition, from: ascending(from), to: ascending(to) };
  };
  const moves = new Map([...layout.moves].map(([name, move]) => [name, moveOf(move, headingOf(layout, move))]));
  for (const target of targets) {
    const shifting = dirTargetsOf([target]).map(({ broker }) => broker);
    moves.set(partitionName(target), { ...moveOf(target, target.replicas), shifting });
  }
  return throttlesFor(moves.values(), rates);
}

/**
 * Sets the throttles, then calls `start` with the brokers that could not be reached. If that starts nothing, which
 * it says by returning false or by being interrupted, the throttles go back to what they were.
 */
export async function underThrottles(
  cluster: Cluster,
  { rates, signal, ...execution }: Execution & { rates: Rates; signal?: AbortSignal },
  start: (unreached: number[]) => Promise<boolean>,
): Promise<boolean> {
  const wanted = wantedFor(execution, rates);
  if (wanted.size === 0) return start([]);
  // Interrupted halfway, settings could not be put back, so the signal is heeded only between the steps.
  const store = await openStore(cluster, execution, wanted);
  try {
    const record = new ThrottleRecord(cluster, store);
    const standing = await record.refresh(signal);
    let outcome: 'unsent' | 'unknown' | 'started' = 'unsent';
    try {
      const unreached = await record.add(standing, wanted);
      signal?.throwIfAborted();
      outcome = 'unknown';
      outcome = (await start(unreached)) ? 'started' : 'unsent';
      return outcome === 'started';
    } catch (error) {
      if (error === signal?.reason || (error instanceof BrokerError && error.denied)) outcome = 'unsent';
      throw error;
    } finally {
      // Moves whose answer was lost may be running, and keep their throttle until --verify or --cancel.
      if (outcome === 'unsent') await record.reduceTo(standing);
    }
  } finally {
    await store.close();
  }
}

/** With no state topic to be had, it goes on if there is nothing to remember: the throttles are then known by their mark. */
async function openStore(cluster: Cluster, execution: Execution, wanted: Wanted): Promise<Store> {
  try {
    return await claimState(cluster, homeOf(cluster, {}), wanted.keys(), {
      replicas: await stateReplicas(cluster, execution),
    });
  } catch (error) {
    if (!hasCode(error, 'STATE_UNAVAILABLE')) throw error;
    const found = await readThrottles(cluster, wanted.keys(), {});
    const { layout, targets } = execution;
    const running = [...layout.moves.values()].map((move) => ({ ...move, replicas: headingOf(layout, move) }));
    const marked = setForPlan([...targets, ...running], found);
    const [own] = pick(wanted, (at, key) => (marked.get(at)?.[key] !== undefined ? null : found.get(at)?.[key]));
    if (!own) return memoryStore();
    const [resource, values] = own;
    throw new KferryError({
      code: error.code,
      kind: 'refused',
      message: `The throttle would overwrite ${Object.keys(values).join(' and ')} of ${resourceName(resource)} for good. ${error.message}`,
      remedy: 'Mend that, or note those settings down and remove them first. Nothing was changed.',
      cause: error,
    });
  }
}

/**
 * A runbook that empties a broker, perhaps file by file, knows nothing of our topic, so it keeps off every broker that
 * the file's partitions leave. If that would cost it replicas, it keeps off only those that end up with nothing.
 */
async function stateReplicas(cluster: Cluster, { layout, targets }: Execution): Promise<number[] | undefined> {
  if ((await cluster.metadata([MOVES_TOPIC])).topics.has(MOVES_TOPIC)) return undefined;
  // A cordoned broker would refuse the topic, whether or not the file names it.
  const onEach = cluster.brokers.map(({ id }) => ({ ...present(targets[0]), broker: id }));
  const replicaDirs = await ReplicaDirs.read(cluster, onEach);
  const brokers = cluster.brokers
    .filter(({ id }) => !replicaDirs.isCordoned(id))
    .map(({ id, rack }) => ({ id, rack, state: 'live' as const }));
  const placeAmong = (partitions: Assignment[]) =>
    placeStateTopic({ brokers, partitions }, { changes: [...targets], additions: [], elections: [] });
  const apart = placeAmong(
    targets.map((target) => ({ ...target, replicas: present(partitionIn(layout, target)).replicas })),
  );
  if ((apart?.length ?? 0) >= Math.min(STATE_REPLICAS, brokers.length)) return apart;
  const topics = [...(await cluster.metadata('all')).topics.values()];
  return placeAmong(topics.flatMap(({ name, partitions }) => partitions.map((each) => ({ ...each, topic: name }))));
}
