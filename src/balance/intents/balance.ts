/** `balance`: repairs the spread over racks, then evens the brokers, their disks and their leaders. */
import { clamp } from '../../model/arithmetic.ts';
import { plural } from '../../model/units.ts';
import { floorOf, tightBand } from '../band.ts';
import { changesIn, type Draft, fleetOf, layoutOf, matching, pinBlocked } from '../draft.ts';
import { evenBytes } from '../even-bytes.ts';
import { evenCounts } from '../even-counts.ts';
import { evenDisks } from '../even-disks.ts';
import { NO_RACK } from '../fleet.ts';
import { findGiants, pinGiants } from '../giants.ts';
import { Goal } from '../goal.ts';
import { DEFAULT_TOLERANCE, type IntentOf } from '../intent.ts';
import { type Layout, VACANT } from '../layout.ts';
import { Leaders } from '../leaders.ts';
import { blockedNotes, forcedSkewNotes, giantNotes, idleBrokerNotes, missNotes, rackNotes } from '../notes.ts';
import { type Aim, Placement } from '../placement.ts';
import { badlySpread } from '../racks.ts';
import { Rules } from '../rules.ts';
import { fairShares, type Shares } from '../shares.ts';
import type { Snapshot } from '../snapshot.ts';
import { dueElections } from './elect.ts';
import { gainingStateReplicas } from './state-replicas.ts';

/** Each round looks afresh at what the last one left, as a second plan would. Only unknown racks call for more than two. */
const mostRounds = ({ size }: Layout) => clamp(2e6 / size.length, 3, 100);

export function planBalance(snapshot: Snapshot, intent: IntentOf<'balance'>): Draft {
  const [fleet, partitions] = [fleetOf(snapshot), matching(snapshot, intent.topics)];
  const state = gainingStateReplicas(snapshot, intent, fleet, partitions);
  const layout = layoutOf(snapshot, intent, fleet, partitions, state.startOf);
  const blocked = pinBlocked(layout);
  const bySize = intent.by !== 'replicas' && layout.totalBytes > 0;
  const tolerance = intent.tolerance ?? DEFAULT_TOLERANCE;
  const { floor, notes } = bySize ? balanceBytes(layout, tolerance) : balanceCounts(layout);
  evenDisks(layout, bySize ? tolerance : undefined);

  const leaders = new Leaders(layout, layout.scrambled, (p) => !blocked.has(p));
  leaders.even(layout.scrambled, true);
  const changes = changesIn(layout, leaders.leader);
  return {
    changes,
    elections: dueElections(layout.partitions, layout.fleet, changes),
    floor,
    notes: [
      ...sizeNotes(layout, intent),
      ...state.notes,
      ...rackNotes(layout),
      ...notes,
      ...idleBrokerNotes(layout),
      ...blockedNotes(layout, blocked),
    ],
  };
}

/** Vacant slots are placed on the way. */
export function balanceCounts(layout: Layout) {
  const equal = new Float64Array(layout.fleet.size).fill(1);
  let { shares } = mendPlacement(layout, equal, 'counts');
  const forced = layout.copiedReplicas;
  const floorFor = (now: Shares) =>
    Math.max(forced, floorOf(tightBand(now.count), layout.countBefore, groupsFor(layout, now, forced)));

  for (let round = 0; round < mostRounds(layout); round++) {
    const before = layout.count.join();
    for (const rules of heapLimits(layout, shares))
      evenCounts(layout, rules, tightBand(shares.count), floorFor(shares));
    if (!sharesFollowMoves(layout) || (round > 0 && layout.count.join() === before)) break;
    shares = fairShares(layout, equal);
  }
  return {
    floor: { replicas: Math.min(floorFor(shares), layout.copiedReplicas) },
    notes: [...forcedSkewNotes(layout, shares.count, equal), ...missNotes(layout, 'replicas', tightBand(shares.count))],
  };
}

function balanceBytes(layout: Layout, tolerance: number) {
  const { weight } = layout.fleet;
  const mended = mendPlacement(layout, weight, 'load');
  const forced = { replicas: layout.copiedReplicas, bytes: layout.copiedBytes };
  const giants = findGiants(layout, tolerance);
  pinGiants(layout, mended.placement, giants);
  let shares = giants.length > 0 ? fairShares(layout, weight) : mended.shares;

  const floorFor = (goal: Goal) => {
    const groups = groupsFor(layout, shares, forced.replicas);
    return {
      replicas: Math.max(forced.replicas, floorOf(goal.count, layout.countBefore, groups)),
      bytes: Math.max(forced.bytes, floorOf(goal.bytes, layout.bytesBefore, groups)),
    };
  };
  let goal = new Goal(layout, shares, tolerance);
  for (let round = 0; round < mostRounds(layout); round++) {
    const moved = heapLimits(layout, shares).map((rules) => evenBytes(layout, rules, goal, floorFor(goal).bytes));
    if (sharesFollowMoves(layout)) {
      shares = fairShares(layout, weight);
      goal = new Goal(layout, shares, tolerance);
    }
    if (goal.totalMiss() === 0 || (!moved.includes(true) && (round > 0 || !sharesFollowMoves(layout)))) break;
  }
  const floor = floorFor(goal);
  return {
    // A goal that is out of reach has a floor that the plan stops short of.
    floor: {
      replicas: Math.min(floor.replicas, layout.copiedReplicas),
      bytes: Math.min(floor.bytes, layout.copiedBytes),
    },
    notes: [
      ...forcedSkewNotes(layout, shares.count, weight),
      ...giantNotes(layout, giants),
      ...missNotes(layout, 'bytes', goal.bytes),
      ...missNotes(layout, 'replicas', goal.count),
    ],
  };
}

/** Makes the moves that the hard rules force. What is then still on a closed broker stays there. */
function mendPlacement(layout: Layout, weight: Float64Array, aim: Aim) {
  const { fleet, broker, pinned } = layout;
  const shares = fairShares(layout, weight);
  const placement = new Placement(layout, shares, new Rules(layout, shares), aim);
  if (broker.includes(VACANT)) placement.fillVacancies();
  placement.repairSpread(badlySpread(layout));
  for (let slot = 0; slot < broker.length; slot++) if (!fleet.isOpen[broker[slot]!]) pinned[slot] = 1;
  return { placement, shares: layout.copiedReplicas > 0 ? fairShares(layout, weight) : shares };
}

/** Each topic is first held to an even share of its own. Only where that cannot even the cluster may it offset others. */
function heapLimits(layout: Layout, shares: Shares): Rules[] {
  const { fleet } = layout;
  const own = new Rules(layout, shares);
  const racksAlike = new Set(fleet.openInRack.flatMap(({ length }) => length || [])).size === 1;
  if (
    racksAlike &&
    !layout.pinned.includes(1) &&
    fleet.weight.every((part) => part === 1) &&
    fleet.open.length === fleet.size
  )
    return [own];
  const offsetting = (factor: number) => {
    const overall = shares.topicPartOverall(factor);
    return shares.topicPart(factor).map((part, broker) => Math.max(part, overall[broker]!));
  };
  return [own, new Rules(layout, { ...shares, topicPart: offsetting })];
}

/** Forced moves cross the borders between groups, so that a floor summed over groups would count them twice. */
function groupsFor({ fleet }: Layout, shares: Shares, forcedCopies: number): number[][] {
  return forcedCopies > 0 ? [[...fleet.brokers.keys()]] : shares.groups;
}

/** Where some racks are unknown, what a partition may do depends on where it is. */
function sharesFollowMoves({ fleet }: Layout): boolean {
  return fleet.hasRacks && fleet.rack.includes(NO_RACK);
}

function sizeNotes({ partitions, totalBytes }: Layout, { by }: IntentOf<'balance'>): string[] {
  if (by === 'replicas') return [];
  const unsized = partitions.filter(({ bytes }) => bytes === undefined).length;
  if (unsized === 0) return [];
  if (totalBytes > 0) return [`The size of ${plural(unsized, 'partition')} is not known, and counts as nothing.`];
  return ['No sizes are known, so the plan evens replica counts. With --snapshot, --log-dirs gives the sizes.'];
}
