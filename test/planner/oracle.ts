/** The best plan there is for a small cluster of live brokers, by integer programming. */
import { createRequire } from 'node:module';
import type { Snapshot } from '../../src/balance/snapshot.ts';

const highs = await createRequire(import.meta.url)('highs')();

/** Variable `x_P_B` is 1 when partition P has a replica on broker B. */
function model({ brokers, partitions }: Snapshot) {
  const x = (p: number, id: number) => `x_${p}_${id}`;
  const ps = [...partitions.keys()];
  const racks = [...Map.groupBy(brokers, ({ rack }) => rack).values()];
  const rules: string[] = [];
  for (const [p, { replicas }] of partitions.entries()) {
    rules.push(`${brokers.map(({ id }) => x(p, id)).join(' + ')} = ${replicas.length}`);
    let most = 1;
    while (racks.reduce((places, { length }) => places + Math.min(length, most), 0) < replicas.length) most++;
    for (const rack of racks) {
      const held = rack.map(({ id }) => x(p, id)).join(' + ');
      rules.push(`${held} <= ${most}`, `${held} >= ${Math.min(rack.length, most - 1)}`);
    }
  }
  for (const ofTopic of Map.groupBy(ps, (p) => partitions[p]!.topic).values()) {
    const lists = ofTopic.map((p) => partitions[p]!.replicas).flat();
    for (const { id } of brokers) {
      const limit =
        Math.max(lists.filter((other) => other === id).length, Math.floor(lists.length / brokers.length)) + 1;
      rules.push(`${ofTopic.map((p) => x(p, id)).join(' + ')} <= ${limit}`);
    }
  }
  return {
    load: (id: number, weightOf: (p: number) => number) => ps.map((p) => `${weightOf(p)} ${x(p, id)}`).join(' + '),
    solve: (costOf: (p: number) => number, goals: string[], whole = true): number | undefined => {
      const costs = ps.flatMap((p) =>
        brokers.map(({ id }) => `${partitions[p]!.replicas.includes(id) ? 0 : costOf(p)} ${x(p, id)}`),
      );
      const names = ps.flatMap((p) => brokers.map(({ id }) => x(p, id)));
      const kinds = whole ? `Binary\n${names.join('\n')}` : `Bounds\n${names.map((name) => `${name} <= 1`).join('\n')}`;
      const { Status, ObjectiveValue } = highs.solve(
        `Minimize\n${costs.join('\n + ')}\nSubject To\n${[...rules, ...goals].join('\n')}\n${kinds}\nEnd`,
      );
      if (Status !== 'Optimal' && Status !== 'Infeasible') throw new Error(`The solver ended as ${Status}.`);
      return Status === 'Optimal' ? ObjectiveValue : undefined;
    },
  };
}

const replicasIn = ({ partitions }: Snapshot) => partitions.flatMap(({ replicas }) => replicas).length;

/** The fewest copies that bring the counts within 1, or undefined if nothing can. */
export function fewestCopies(snapshot: Snapshot): number | undefined {
  const { load, solve } = model(snapshot);
  const share = replicasIn(snapshot) / snapshot.brokers.length;
  const goals = snapshot.brokers.flatMap(({ id }) => [
    `${load(id, () => 1)} >= ${Math.floor(share)}`,
    `${load(id, () => 1)} <= ${Math.ceil(share)}`,
  ]);
  const copies = solve(() => 1, goals);
  return copies === undefined ? undefined : Math.round(copies);
}

/** The fewest bytes that bring bytes and counts within 5% or one replica. Unless `whole`, replicas may be cut. */
export function fewestBytes(snapshot: Snapshot, whole = true): number | undefined {
  const { brokers, partitions } = snapshot;
  const { load, solve } = model(snapshot);
  const meanBytes =
    partitions.reduce((sum, { bytes = 0, replicas }) => sum + bytes * replicas.length, 0) / replicasIn(snapshot);
  const sizeOf = (p: number) => Number((partitions[p]!.bytes! / meanBytes).toFixed(8));
  const share = replicasIn(snapshot) / brokers.length;
  const reach = Math.max(1, share * 0.05);
  const goals = brokers.flatMap(({ id }) =>
    [sizeOf, () => 1].flatMap((weightOf) => [
      `${load(id, weightOf)} >= ${share - reach}`,
      `${load(id, weightOf)} <= ${share + reach}`,
    ]),
  );
  const least = solve(sizeOf, goals, whole);
  return least === undefined ? undefined : least * meanBytes;
}
