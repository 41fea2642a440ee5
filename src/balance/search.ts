/**
 * Local search for a balance by bytes. A *step* moves one slot between two brokers, or swaps two, and must bring the
 * pair nearer the goal; of the steps found, the one that gains most for each byte copied is taken.
 *
 * Which steps exist depends on the layout alone, not on how it came about. So a layout where the search has stopped,
 * at the goal or short of it, gives a second plan nothing to do.
 */
import { clamp } from '../model/arithmetic.ts';
import { outside } from './band.ts';
import type { Goal } from './goal.ts';
import type { Layout } from './layout.ts';
import type { Rules } from './rules.ts';
import { Shelves } from './shelves.ts';

/** How many brokers with a step to offer are compared. */
const PARTNERS = 8;
/** On each side of the wanted size: how many slots are taken as candidates, and how many are looked at to find them. */
const CANDIDATES = 10;
const REACH = 200;
/** A step that leaves most of a broker's miss must gain this much, and this much for each share of bytes that it shifts. */
const LEAST_GAIN = 1e-5;
const LEAST_RETURN = 0.01;

interface Step {
  moves: [slot: number, to: number][];
  score: number;
}

interface Limits {
  /** The step must add fewer bytes than this to the plan. */
  bytes: number;
  /** A partition that must stay where it is. */
  partition: number;
}

/** A slot that could go to the other broker; unless it `fits`, only in exchange for one of its own topic. */
interface Candidate {
  slot: number;
  bytes: number;
  cost: number;
  topic: number;
  fits: boolean;
}

const NO_LIMITS: Limits = { bytes: Infinity, partition: -1 };
const NOTHING: Candidate = { slot: -1, bytes: 0, cost: 0, topic: -1, fits: true };

export class Search {
  readonly layout: Layout;
  readonly rules: Rules;
  readonly goal: Goal;
  readonly shelves: Shelves;
  /** The slots and exchanges looked at so far: a clock that gives the same plan on every machine. */
  work = 0;

  constructor(layout: Layout, rules: Rules, goal: Goal, smallestFirst: Int32Array) {
    this.layout = layout;
    this.rules = rules;
    this.goal = goal;
    this.shelves = new Shelves(layout, smallestFirst);
  }

  hasStep(): boolean {
    return this.layout.fleet.open.some((broker) => this.bestStep(broker));
  }

  /** Takes steps, the worst brokers first, until none is left or the work is spent. */
  run(mostWork = Infinity): void {
    const { goal } = this;
    for (let active = this.layout.fleet.open, whole = true; this.work < mostWork;) {
      const worstFirst = active.toSorted((a, b) => goal.miss(b) - goal.miss(a));
      const stepped = worstFirst.filter((broker) => {
        const step = this.bestStep(broker);
        for (const [slot, to] of step?.moves ?? []) this.shelves.move(slot, to);
        return step;
      });
      if (whole && stepped.length === 0) return;
      // A broker with no step is asked again only once the others have none either.
      whole = stepped.length === 0;
      active = whole ? this.layout.fleet.open : stepped;
    }
  }

  bestStep(broker: number, limits = NO_LIMITS): Step | undefined {
    if (this.goal.miss(broker) === 0) return undefined;
    let best: Step | undefined;
    let offers = 0;
    for (const partner of this.#partnersOf(broker)) {
      const step = this.#bestBetween(broker, partner, limits);
      if (!step) continue;
      if (!best || step.score > best.score) best = step;
      if (++offers === PARTNERS) break;
    }
    return best;
  }

  /** Those that lean furthest the other way come first. */
  #partnersOf(broker: number): number[] {
    const { goal, layout } = this;
    const lean = new Float64Array(layout.fleet.size);
    const partners = goal.groups.find((group) => group.includes(broker))!.filter((other) => other !== broker);
    for (const [band, loads] of [
      [goal.bytes, layout.bytes],
      [goal.count, layout.count],
    ] as const) {
      const side = Math.sign(outside(band, broker, loads[broker]!));
      for (const other of partners) lean[other]! += (side * loads[other]!) / (band.share[other]! + 1);
    }
    return partners.sort((a, b) => lean[a]! - lean[b]!);
  }

  #bestBetween(a: number, b: number, limits: Limits): Step | undefined {
    const { goal, layout } = this;
    const wanted = this.#bytesWanted(a, b);
    const [own, before] = [goal.miss(a), goal.miss(a) + goal.miss(b)];
    const mostGain = Math.max(...[-1, 0, 1].map((replicas) => goal.gain(a, b, wanted, replicas)));
    if (mostGain < Math.min(own / 2, LEAST_GAIN)) return undefined;

    const share = Math.max(goal.bytes.high[a]!, goal.bytes.high[b]!);
    const [outgoing, incoming] = [this.#candidates(a, b, wanted, limits), this.#candidates(b, a, -wanted, limits)];
    this.work += outgoing.length * incoming.length;
    let best: { out: Candidate; back: Candidate; score: number } | undefined;
    for (const out of outgoing) {
      for (const back of incoming) {
        const cost = out.cost + back.cost;
        if (cost >= limits.bytes || (!(out.fits && back.fits) && out.topic !== back.topic)) continue;
        const [bytes, replicas] = [out.bytes - back.bytes, Number(out !== NOTHING) - Number(back !== NOTHING)];
        const gain = before - goal.miss(a, -bytes, -replicas) - goal.miss(b, bytes, replicas);
        if (gain < Math.min(own / 2, Math.max(LEAST_GAIN, (LEAST_RETURN * (out.bytes + back.bytes)) / share))) continue;
        // A tenth of a replica is charged for the step itself, so that one slot is preferred to many crumbs.
        const price = cost / layout.meanBytes;
        const score = price > 0 ? gain / (price + 0.1) : (gain / 0.1) * (1 - price);
        if (!best || score > best.score) best = { out, back, score };
      }
    }
    if (!best) return undefined;
    const moves: Step['moves'] = [
      [best.out.slot, b],
      [best.back.slot, a],
    ];
    return { moves: moves.filter(([slot]) => slot >= 0), score: best.score };
  }

  /** The fewest bytes from `a` to `b` that bring both into their bands or, if no amount does, the compromise. */
  #bytesWanted(a: number, b: number): number {
    const { low, high } = this.goal.bytes;
    const { bytes } = this.layout;
    const least = Math.max(bytes[a]! - high[a]!, low[b]! - bytes[b]!);
    const most = Math.min(bytes[a]! - low[a]!, high[b]! - bytes[b]!);
    return least <= most ? clamp(0, least, most) : (least + most) / 2;
  }

  /** The slots nearest in size to what is wanted, and the largest too, for swaps between slots of much the same size. */
  #candidates(from: number, to: number, wanted: number, limits: Limits): Candidate[] {
    const { layout, rules, shelves } = this;
    const shelf = shelves.of(from);
    const found = [NOTHING];
    const collect = (start: number, direction: 1 | -1, end: number, most: number) => {
      let [place, fitting, others] = [start, 0, 0];
      for (; place !== end && fitting < most && Math.abs(place - start) < REACH; place += direction) {
        const slot = shelf[place]!;
        this.work++;
        if (layout.partitionOf[slot] === limits.partition || !rules.isSafe(slot, to)) continue;
        const [bytes, topic] = [layout.size[slot]!, layout.topicOfSlot(slot)];
        const fits = rules.evenRoom(topic, to) > 0;
        if (fits) fitting++;
        else if (others++ >= most) continue;
        found.push({ slot, bytes, cost: bytes * layout.copiesAdded(slot, to), topic, fits });
      }
      return place;
    };
    const middle = shelves.placeOfSize(from, wanted);
    collect(middle - 1, -1, -1, CANDIDATES);
    const reached = collect(middle, 1, shelf.length, CANDIDATES);
    collect(shelf.length - 1, -1, reached - 1, CANDIDATES / 2);
    return found;
  }
}
