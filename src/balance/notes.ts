/** What an operator should know about a plan that its table does not show, each with the way to mend it. */
import { sum } from '../model/arithmetic.ts';
import { firstFew, formatBytes, plural } from '../model/units.ts';
import { type Band, outside } from './band.ts';
import type { Obstacle } from './draft.ts';
import { type Fleet, NO_RACK } from './fleet.ts';
import { type Layout, VACANT } from './layout.ts';
import type { Change } from './plan.ts';
import { badlySpread } from './racks.ts';
import { isRunning, type Snapshot } from './snapshot.ts';
import { brokersNamed, partitionsNamed, percent } from './wording.ts';

const named = (layout: Layout, ps: number[]) => partitionsNamed(ps.map((p) => layout.partitions[p]!));
const idsOf = (fleet: Fleet, brokers: number[]) => brokers.map((broker) => fleet.idOf(broker));

export const OBSTACLES: Record<Obstacle, { cause: string; remedy: string }> = {
  moving: { cause: 'a move is in flight', remedy: 'Plan again when "kferry status" shows that it has ended.' },
  offline: { cause: 'there is no leader to copy from', remedy: 'Start a broker that was in sync, then plan again.' },
  cordoned: {
    cause: 'Kafka refuses any change that keeps a replica on a cordoned broker',
    remedy: 'Include that broker in a "kferry drain", or lift its cordoned.log.dirs.',
  },
};

export function blockedNotes(layout: Layout, blocked: Iterable<[number, Obstacle]>): string[] {
  return [...Map.groupBy(blocked, ([, obstacle]) => obstacle)].map(([obstacle, entries]) => {
    const { cause, remedy } = OBSTACLES[obstacle];
    return `The plan leaves out ${named(
      layout,
      entries.map(([p]) => p),
    )}, because ${cause}. ${remedy}`;
  });
}

export function rackNotes(layout: Layout): string[] {
  const { fleet, leaderRack } = layout;
  if (!fleet.hasRacks)
    return [
      'No broker has a rack, so the plan does not spread replicas over racks. If there are any, give them with --racks.',
    ];
  const notes = [];
  const rackless = [...fleet.brokers.keys()].filter(
    (b) => fleet.rack[b] === NO_RACK && (fleet.isOpen[b] || layout.count[b]),
  );
  if (rackless.length > 0) {
    notes.push(
      `No rack is known for ${brokersNamed(idsOf(fleet, rackless))}, so the plan keeps replicas in known racks where it can, even at the cost of balance. Set broker.rack, or give --racks ${fleet.idOf(rackless[0]!)}=RACK.`,
    );
  }
  const crowded = badlySpread(layout);
  if (crowded.length > 0) {
    notes.push(
      `Still not spread over racks as evenly as they allow: ${named(layout, crowded)}. "kferry balance" mends that.`,
    );
  }
  const racksOf = (brokers: Int32Array, p: number) =>
    new Set(layout.slotsOf(p).flatMap((slot) => (brokers[slot] === VACANT ? [] : fleet.rack[brokers[slot]!] || [])));
  const all = [...layout.partitions.keys()];
  const narrowed = all.filter(
    (p) => layout.hasMoved(p) && racksOf(layout.broker, p).size < racksOf(layout.origin, p).size,
  );
  if (narrowed.length > 0) {
    notes.push(
      `${named(layout, narrowed)} will span fewer racks than now, as no other rack has a broker to take over.`,
    );
  }
  const elsewhere = leaderRack === undefined ? [] : all.filter((p) => !racksOf(layout.broker, p).has(leaderRack));
  if (elsewhere.length > 0) {
    notes.push(
      `With no replica in rack ${fleet.rackNames[leaderRack!]}, ${named(layout, elsewhere)} will be led from another.`,
    );
  }
  return notes;
}

/** A move that keeps a stopped broker in its list waits for that broker on Kafka 3.9, and fails if it is unregistered. */
export function stoppedBrokerNotes({ brokers }: Snapshot, changes: Change[]): string[] {
  return brokers.flatMap((broker) => {
    const kept = isRunning(broker) ? [] : changes.filter(({ replicas }) => replicas.includes(broker.id));
    if (kept.length === 0) return [];
    return `Broker ${broker.id} is down and stays a replica of ${partitionsNamed(kept)}, whose moves may wait until it is back. If it is gone for good, first run "kferry replace ${broker.id} NEW" or "kferry drain ${broker.id}".`;
  });
}

export function uncheckedDiskNotes({ brokers }: Snapshot, changes: Change[]): string[] {
  const unsized = new Set(
    brokers.filter(({ dirs }) => !dirs?.some(({ totalBytes }) => totalBytes)).map(({ id }) => id),
  );
  const filled = new Set<number>();
  for (const { replicas, before, bytes } of unsized.size > 0 ? changes : []) {
    for (const id of replicas) if (bytes && unsized.has(id) && !before?.includes(id)) filled.add(id);
  }
  if (filled.size === 0) return [];
  return [
    `The disk size of ${brokersNamed([...filled].sort((a, b) => a - b))} is not known, so check that what arrives there fits.`,
  ];
}

export function idleBrokerNotes({ fleet, count }: Layout): string[] {
  const ids = idsOf(
    fleet,
    [...fleet.brokers.keys()].filter((broker) => !fleet.isOpen[broker] && count[broker]! > 0),
  );
  if (ids.length === 0) return [];
  return [
    `The balance leaves out ${brokersNamed(ids)}, which cannot take replicas. "kferry drain ${ids.join()}" moves away what is there.`,
  ];
}

export function forcedSkewNotes({ fleet }: Layout, countShare: Float64Array, weight: Float64Array): string[] {
  const racks = fleet.openInRack.flatMap((brokers, rack) => {
    const perBroker = sum(brokers.map((broker) => countShare[broker]!)) / sum(brokers.map((broker) => weight[broker]!));
    return rack === NO_RACK || brokers.length === 0
      ? []
      : { name: fleet.rackNames[rack], size: brokers.length, perBroker };
  });
  racks.sort((a, b) => a.perBroker - b.perBroker);
  const [light, heavy] = [racks[0], racks.at(-1)];
  if (!light?.perBroker || !heavy || heavy.perBroker < light.perBroker * 1.05) return [];
  return [
    `The racks force a skew: to keep partitions spread, each broker of rack ${heavy.name} (${plural(heavy.size, 'broker')}) holds ${(heavy.perBroker / light.perBroker).toFixed(2)} times as much for its size as one of rack ${light.name} (${plural(light.size, 'broker')}). Add brokers or disk to rack ${heavy.name} to even them.`,
  ];
}

export function giantNotes(layout: Layout, giants: number[]): string[] {
  if (giants.length === 0) return [];
  const holders = new Set(giants.flatMap((p) => layout.slotsOf(p).map((slot) => layout.broker[slot]!)));
  const largest = formatBytes(layout.partitions[giants[0]!]!.bytes ?? 0);
  return [
    `A single replica of ${named(layout, giants)}, at up to ${largest}, is more than a broker's share, which keeps ${brokersNamed(
      idsOf(
        layout.fleet,
        [...holders].sort((a, b) => a - b),
      ),
    )} above the rest. "kferry partitions" spreads new writes over more partitions.`,
  ];
}

export function missNotes(layout: Layout, what: 'bytes' | 'replicas', band: Band): string[] {
  const { fleet, disks } = layout;
  const loads = what === 'bytes' ? layout.bytes : layout.count;
  const off = fleet.open.filter((broker) => outside(band, broker, loads[broker]!) !== 0);
  if (off.length === 0) return [];
  const gaps = off.map((broker) => {
    const gap = loads[broker]! / Math.max(1, band.share[broker]!) - 1;
    return `broker ${fleet.idOf(broker)} (${gap > 0 ? '+' : ''}${percent(gap)})`;
  });
  const full = fleet.open.filter((broker) => !disks.hasRoom(broker, layout.meanBytes));
  const why =
    full.length > 0
      ? `No more fits under ${percent(disks.limit)} on ${brokersNamed(idsOf(fleet, full))}; plan again once this plan has freed space.`
      : 'No move or swap that the racks, the sizes of partitions and the spread of topics allow brings them nearer.';
  return [`Still off the fair share in ${what}: ${firstFew(gaps)}. ${why}`];
}
