import { emptiedBy, STATE_REPLICAS } from '../balance/intent.ts';
import type { Plan } from '../balance/plan.ts';
import { type Broker, type Snapshot, settledReplicas } from '../balance/snapshot.ts';
import { partitionName } from '../model/topics.ts';
import { MOVES_TOPIC } from './state-topic.ts';

/**
 * Where to create the state topic: across racks, off the brokers that the plan empties, and on those that the plan
 * leaves lightest, so that a balanced cluster stays balanced.
 */
export function placeStateTopic(snapshot: Snapshot, plan: Plan): number[] | undefined {
  const targets = new Map(plan.changes.map((change) => [partitionName(change), change.replicas]));
  const after = snapshot.partitions.map((p) => targets.get(partitionName(p)) ?? settledReplicas(p));
  const [held, led] = [new Map<number, number>(), new Map<number, number>()];
  for (const replicas of [...after, ...plan.additions.map((addition) => addition.replicas)]) {
    for (const id of replicas) held.set(id, (held.get(id) ?? 0) + 1);
    for (const id of replicas.slice(0, 1)) led.set(id, (led.get(id) ?? 0) + 1);
  }
  const isEmptied = ({ id }: Broker) =>
    emptiedBy(plan.intent).includes(id) || (!held.has(id) && snapshot.partitions.some((p) => p.replicas.includes(id)));
  const fewer = (counts: Map<number, number>, a: Broker, b: Broker) =>
    (counts.get(a.id) ?? 0) - (counts.get(b.id) ?? 0);

  const open = snapshot.brokers.filter((broker) => broker.state === 'live' && !isEmptied(broker));
  const chosen: Broker[] = [];
  const inRack = ({ rack }: Broker) => chosen.filter((other) => rack !== undefined && other.rack === rack).length;
  while (chosen.length < STATE_REPLICAS && open.length > 0) {
    open.sort((a, b) => inRack(a) - inRack(b) || fewer(held, a, b) || fewer(led, a, b));
    chosen.push(...open.splice(0, 1));
  }
  return chosen.length > 0 ? chosen.sort((a, b) => fewer(led, a, b)).map(({ id }) => id) : undefined;
}

/** Whether the plan leaves the state topic with one replica, although the cluster has grown since it was made. */
export function staysThin({ brokers, partitions }: Snapshot, { changes, intent }: Plan): boolean {
  const isState = ({ topic }: { topic: string }) => topic === MOVES_TOPIC;
  const open = brokers.filter(({ id, state }) => state === 'live' && !emptiedBy(intent).includes(id));
  return open.length > 1 && (changes.find(isState) ?? partitions.find(isState))?.replicas.length === 1;
}
