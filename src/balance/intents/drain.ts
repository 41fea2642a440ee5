/** `drain` and `replace`: empty some brokers, copying what they hold and nothing else. */
import { refusal } from '../../model/errors.ts';
import { partitionName } from '../../model/topics.ts';
import { firstFew } from '../../model/units.ts';
import { tightBand } from '../band.ts';
import { changesIn, type Draft, fleetOf, forcedFloor, layoutOf, type Obstacle, pinBlocked } from '../draft.ts';
import { evenCounts } from '../even-counts.ts';
import { evenDisks } from '../even-disks.ts';
import { Fleet } from '../fleet.ts';
import { Goal } from '../goal.ts';
import { DEFAULT_TOLERANCE, emptiedBy, type IntentOf } from '../intent.ts';
import { type Layout, VACANT } from '../layout.ts';
import { Leaders } from '../leaders.ts';
import { blockedNotes, OBSTACLES, rackNotes } from '../notes.ts';
import { noHome, Placement } from '../placement.ts';
import { bestRacks, crowding } from '../racks.ts';
import { Rules } from '../rules.ts';
import { Search } from '../search.ts';
import { fairShares } from '../shares.ts';
import type { Broker, Snapshot } from '../snapshot.ts';
import { brokersNamed, partitionsNamed } from '../wording.ts';

/** The search only chooses among destinations here, so it may be cut short: after about a tenth of a second. */
const SEARCH_WORK = 2e6;

export function planDrain(snapshot: Snapshot, intent: IntentOf<'drain'>): Draft {
  const { layout, blocked, vacant, notes } = startEmptying(snapshot, intent);
  if (vacant.length === 0) return { floor: forcedFloor(layout) };
  const shares = fairShares(layout, layout.fleet.weight);
  const rules = new Rules(layout, shares);
  layout.pinned.fill(1);
  for (const slot of vacant) layout.pinned[slot] = 0;
  new Placement(layout, shares, rules, 'load').fillVacancies();
  if (layout.totalBytes === 0) {
    evenCounts(layout, rules, tightBand(shares.count), vacant.length);
  } else {
    const goal = new Goal(layout, shares, DEFAULT_TOLERANCE);
    new Search(layout, rules, goal, layout.freeSlots(layout.bySize)).run(SEARCH_WORK);
  }
  evenDisks(layout);

  // Partitions that the drain leaves alone are reordered only if the rest cannot even the leaders.
  const leaders = new Leaders(layout, layout.scrambled, (p) => !blocked.has(p));
  leaders.even(
    layout.scrambled.filter((p) => layout.hasMoved(p)),
    true,
  );
  leaders.even(layout.scrambled, false);
  return {
    changes: changesIn(layout, leaders.leader),
    floor: forcedFloor(layout),
    notes: [...notes, ...rackNotes(layout)],
  };
}

export function planReplace(snapshot: Snapshot, intent: IntentOf<'replace'>): Draft {
  if (intent.from === intent.to) {
    throw refusal({
      code: 'SAME_BROKER',
      message: `Broker ${intent.from} cannot replace itself.`,
      remedy: 'A new machine that starts with the old node.id fetches its replicas with no plan.',
    });
  }
  checkCanReceive(snapshot, intent.to);
  const { layout, blocked, vacant, notes } = startEmptying(snapshot, intent);
  const to = layout.fleet.indexOf(intent.to);
  for (const slot of vacant.sort((a, b) => layout.size[b]! - layout.size[a]!)) {
    checkStandsIn(layout, slot, to, intent);
    layout.move(slot, to);
  }
  evenDisks(layout);
  const leaders =
    intent.leadersIn === undefined ? undefined : new Leaders(layout, layout.scrambled, (p) => !blocked.has(p));
  leaders?.even(layout.scrambled, false);
  const rackAdvice = layout.fleet.hasRacks ? rackNotes(layout) : [];
  return { changes: changesIn(layout, leaders?.leader), floor: forcedFloor(layout), notes: [...notes, ...rackAdvice] };
}

function checkStandsIn(layout: Layout, slot: number, to: number, intent: IntentOf<'replace'>): void {
  const { fleet } = layout;
  const name = () => partitionName(layout.partitions[layout.partitionOf[slot]!]!);
  const drainInstead = `"kferry drain ${intent.from}" chooses a broker for each replica.`;
  if (layout.holds(slot, to)) {
    throw refusal({
      code: 'ALREADY_A_REPLICA',
      message: `Broker ${intent.to} already holds ${name()}, so it cannot also take the replica of broker ${intent.from}.`,
      remedy: `Choose an empty broker. ${drainInstead}`,
    });
  }
  const level = crowding(layout, slot, fleet.rack[to]!);
  if (
    level > Math.max(0, crowding(layout, slot, fleet.rack[layout.origin[slot]!]!), bestRacks(layout, slot).crowding)
  ) {
    const { rack } = fleet.brokers[to]!;
    throw refusal({
      code: 'RACK_SPREAD',
      message: `Broker ${intent.to} ${rack ? `is in rack ${rack}` : 'has no rack'}, where ${name()} ${level < 1 ? 'might' : 'would'} be less spread over racks than it can be.`,
      remedy: `Choose a broker in the old one's rack, or give missing racks with --racks. ${drainInstead}`,
    });
  }
  if (!layout.hasRoom(slot, to)) throw noHome(layout, slot, [to]);
}

function startEmptying(snapshot: Snapshot, intent: IntentOf<'drain' | 'replace'>) {
  const leaving = new Set(emptiedBy(intent));
  const leaves = (id: number) => leaving.has(id);
  const layout = layoutOf(
    snapshot,
    intent,
    fleetOf(snapshot, ({ id }) => !leaves(id)),
    snapshot.partitions,
  );
  const blocked = pinBlocked(layout, leaves);
  const vacant = vacate(layout, leaves);
  const stuck = [...blocked].filter(([p]) => layout.partitions[p]!.replicas.some(leaves));

  // The operator can lift a cordon at once. The other obstacles must not hold up the replicas that can be saved.
  const fatal = stuck.find(([, obstacle]) => obstacle === 'cordoned' || vacant.length === 0)?.[1];
  if (fatal) throw cannotEmpty(layout, [...leaving], stuck, fatal);
  return { layout, blocked, vacant, notes: blockedNotes(layout, stuck) };
}

function cannotEmpty(layout: Layout, ids: number[], stuck: [number, Obstacle][], obstacle: Obstacle) {
  const partitions = stuck.filter(([, why]) => why === obstacle).map(([p]) => layout.partitions[p]!);
  return refusal({
    code: 'NOTHING_CAN_MOVE',
    message: `${partitionsNamed(partitions)} cannot leave ${brokersNamed(ids)}, because ${OBSTACLES[obstacle].cause}.`,
    remedy: OBSTACLES[obstacle].remedy,
  });
}

/** Lifts every movable slot off the brokers that leave, and returns those slots. */
export function vacate(layout: Layout, leaves: (id: number) => boolean): number[] {
  const leaving = layout.fleet.brokers.map(({ id }) => leaves(id));
  const vacant: number[] = [];
  layout.origin.forEach((broker, slot) => {
    if (!leaving[broker] || layout.pinned[slot]) return;
    layout.move(slot, VACANT);
    vacant.push(slot);
  });
  return vacant;
}

export function knownBroker({ brokers }: Snapshot, id: number): Broker {
  const broker = brokers.find((candidate) => candidate.id === id);
  if (broker) return broker;
  throw refusal({
    code: 'UNKNOWN_BROKER',
    message: `There is no broker ${id}, and no partition names it. The brokers are ${firstFew(
      brokers.map((other) => other.id),
      20,
    )}.`,
    remedy: 'Check the id. A new broker must be running, or with --snapshot be named in --add-brokers.',
  });
}

export function checkCanReceive(snapshot: Snapshot, id: number): void {
  const broker = knownBroker(snapshot, id);
  if (new Fleet([broker]).open.length > 0) return;
  throw refusal({
    code: 'BROKER_CLOSED',
    message: `Broker ${id} cannot take replicas: ${broker.state === 'live' ? 'none of its log dirs is open' : `it is ${broker.state}`}.`,
    remedy: 'Start or uncordon it, or choose another broker.',
  });
}
