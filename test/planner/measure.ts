/** Judges a plan from the snapshot alone, with none of the planner's code. */
import type { Plan } from '../../src/balance/plan.ts';
import type { Partition, Snapshot } from '../../src/balance/snapshot.ts';

const nameOf = ({ topic, partition }: { topic: string; partition: number }) => `${topic}-${partition}`;
const total = (values: number[]) => values.reduce((sum, value) => sum + value, 0);
export const span = (values: number[]) => Math.max(...values) - Math.min(...values);
export const targetOf = ({ replicas, removing }: Partition) => replicas.filter((id) => !removing?.includes(id));

/** Each partition that changes, with the brokers that it gains. */
export function changed(snapshot: Snapshot, plan: Plan) {
  const old = new Map(snapshot.partitions.map((partition) => [nameOf(partition), partition]));
  return plan.changes.map((change) => {
    const before = old.get(nameOf(change))!;
    return {
      name: nameOf(change),
      before,
      change,
      gained: change.replicas.filter((id) => !before.replicas.includes(id)),
    };
  });
}

/** By live broker, in the order of the snapshot. */
export function loads(snapshot: Snapshot, plan?: Plan, without: number[] = []) {
  const lists = new Map(plan?.changes.map((change) => [nameOf(change), change.replicas]));
  const live = snapshot.brokers.filter(({ id, state }) => state === 'live' && !without.includes(id));
  const place = new Map(live.map(({ id }, i) => [id, i]));
  const zeros = () => live.map(() => 0);
  const found = { counts: zeros(), bytes: zeros(), leaders: zeros() };
  const topics = new Map<string, { counts: Map<number, number>; leaders: Map<number, number> }>();
  for (const partition of [...snapshot.partitions, ...(plan?.additions ?? [])] as Partition[]) {
    const topic = topics.get(partition.topic) ?? { counts: new Map(), leaders: new Map() };
    topics.set(partition.topic, topic);
    (lists.get(nameOf(partition)) ?? targetOf(partition)).forEach((id, position) => {
      const i = place.get(id);
      if (i === undefined) return;
      found.counts[i]!++;
      found.bytes[i]! += partition.bytes ?? 0;
      topic.counts.set(id, (topic.counts.get(id) ?? 0) + 1);
      if (position > 0) return;
      found.leaders[i]!++;
      topic.leaders.set(id, (topic.leaders.get(id) ?? 0) + 1);
    });
  }
  return { ...found, topics };
}

/** The figures of a plan on brokers that can all take an equal share. */
export function measure(snapshot: Snapshot, plan: Plan, without: number[] = []) {
  const [before, after] = [loads(snapshot), loads(snapshot, plan, without)];
  const brokers = after.counts.length;
  const changes = changed(snapshot, plan);
  const off = (values: number[]) => Math.max(...values.map((value) => Math.abs(value / (total(values) / brokers) - 1)));
  const meanBytes = total(before.bytes) / brokers;
  const [even, spare] = [Math.floor(total(before.counts) / brokers), total(before.counts) % brokers];
  let [heaped, leadersHeaped] = [-Infinity, -Infinity];
  for (const [name, { counts, leaders }] of after.topics) {
    const [share, leaderShare] = [total([...counts.values()]) / brokers, total([...leaders.values()]) / brokers];
    const had = before.topics.get(name)!.counts;
    for (const [id, count] of counts) heaped = Math.max(heaped, count - Math.max(had.get(id) ?? 0, share));
    for (const count of leaders.values()) leadersHeaped = Math.max(leadersHeaped, count - leaderShare);
  }
  return {
    copies: total(changes.map(({ gained }) => gained.length)),
    copiedBytes: total(changes.map(({ gained, before: { bytes = 0 } }) => gained.length * bytes)),
    countFloor: total(
      before.counts.toSorted((a, b) => b - a).map((count, i) => Math.max(0, even + Number(i < spare) - count)),
    ),
    byteFloor: Math.max(
      total(before.bytes.map((bytes) => Math.max(0, meanBytes * 0.95 - bytes))),
      total(before.bytes.map((bytes) => Math.max(0, bytes - meanBytes * 1.05))),
    ),
    bytesOff: off(after.bytes),
    countsOff: off(after.counts),
    countSpan: span(after.counts),
    leaderSpan: span(after.leaders),
    /** The most that a broker holds of one topic above both what it had and an even share. */
    heaped,
    leadersHeaped,
  };
}

/** Whether a replica could go to a known rack in which it would have fewer siblings. */
export function isBadlySpread({ brokers }: Snapshot, replicas: number[], without: number[] = []): boolean {
  const rackOf = (id: number) => brokers.find((broker) => broker.id === id)!.rack;
  const inRack = (rack: string | undefined) => replicas.filter((id) => rackOf(id) === rack).length;
  const fullest = Math.max(0, ...replicas.filter(rackOf).map((id) => inRack(rackOf(id))));
  return brokers.some(
    ({ id, rack, state }) =>
      rack && state === 'live' && !replicas.includes(id) && !without.includes(id) && inRack(rack) + 1 < fullest,
  );
}

/** The hard rules that the plan breaks. `leaving` are the brokers that it empties. */
export function brokenRules(snapshot: Snapshot, plan: Plan, leaving: number[] = []): string[] {
  const broken: string[] = [];
  const brokerOf = (id: number) => snapshot.brokers.find((broker) => broker.id === id)!;
  const arriving = new Map<object, number>();
  for (const { name, before, change, gained } of changed(snapshot, plan)) {
    const { replicas } = change;
    const asked = plan.intent?.kind === 'replicas' ? plan.intent.count : before.replicas.length;
    if (new Set(replicas).size !== asked || replicas.length !== asked)
      broken.push(`${name} has the wrong replica count`);
    if (before.adding?.length) broken.push(`${name} is in mid-move`);
    if (gained.some((id) => brokerOf(id).state !== 'live' || leaving.includes(id)))
      broken.push(`${name} goes to a closed broker`);
    if (replicas.some((id) => brokerOf(id).state === 'cordoned')) broken.push(`${name} names a cordoned broker`);
    if (isBadlySpread(snapshot, replicas, leaving) && !isBadlySpread(snapshot, before.replicas))
      broken.push(`${name} is newly badly spread`);
    replicas.forEach((id, i) => {
      const { dirs = [] } = brokerOf(id);
      const dir =
        dirs.length === 1 && gained.includes(id) ? dirs[0] : dirs.find(({ path }) => path === change.dirs?.[i]);
      if (dir) arriving.set(dir, (arriving.get(dir) ?? 0) + (before.bytes ?? 0));
      else if (dirs.length > 1 && gained.includes(id)) broken.push(`${name} has no dir on broker ${id}`);
    });
  }
  for (const { id, dirs = [] } of snapshot.brokers) {
    for (const dir of dirs) {
      const peak = (dir.usedBytes ?? 0) + (arriving.get(dir) ?? 0);
      if (arriving.has(dir) && (dir.state || peak > (dir.totalBytes ?? Infinity) * 0.85 + 1))
        broken.push(`${id}:${dir.path} has no room`);
    }
  }
  return broken;
}
