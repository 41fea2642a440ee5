/** A detour is a move that may do harm, followed by a few steps of the search. It is kept only if it pays in the end. */
import { leastBy } from './arithmetic.ts';
import type { Limits, Search } from './search.ts';

interface Terms {
  mostSteps: number;
  /** How much nearer the goal the whole detour must come. */
  leastGain: number;
  limits: () => Omit<Limits, 'partition'>;
}

export function detour(search: Search, [slot, to]: [number, number], { mostSteps, leastGain, limits }: Terms): boolean {
  const { layout, goal, shelves } = search;
  const touched = new Set<number>();
  const undos: (() => void)[] = [];
  let owed = leastGain - 1e-12;
  const gainOf = (moved: number, target: number) => goal.gain(layout.broker[moved]!, target, layout.size[moved]!, 1);
  const move = (moved: number, target: number) => {
    touched.add(target).add(layout.broker[moved]!);
    owed -= gainOf(moved, target);
    undos.push(shelves.move(moved, target));
  };
  if (mostSteps === 0 && gainOf(slot, to) < owed) return false;

  move(slot, to);
  for (let steps = 0; owed > 0 && steps < mostSteps; steps++) {
    const within = { ...limits(), partition: layout.partitionOf[slot]! };
    const offers = [...touched].flatMap((broker) => search.bestStep(broker, within) ?? []);
    const step = leastBy(offers, ({ score }) => -score);
    if (!step) break;
    for (const [moved, target] of step.moves) move(moved, target);
  }
  if (owed > 0) for (const undo of undos.reverse()) undo();
  return owed <= 0;
}

/** With few replicas a broker, the goal may lie behind a move that no step makes. With many, steps are fine enough. */
const MOST_SLOTS = 150;
const WORK = 1e5;

/** Looks for a detour that halves the miss. Like a step, whether there is one depends on the layout alone. */
export function escapeDeadEnd(search: Search): boolean {
  const { layout, goal, rules, shelves } = search;
  const miss = goal.totalMiss();
  if (miss === 0 || layout.size.length > MOST_SLOTS) return false;
  const terms = { mostSteps: 4, leastGain: miss / 2, limits: () => ({ bytes: Infinity, afresh: true }) };
  const lastWork = search.work + WORK;
  const { open } = layout.fleet;
  const moves = open.flatMap((from) =>
    open
      .filter((to) => goal.miss(from) + goal.miss(to) > 0)
      .flatMap((to) =>
        shelves.of(from).flatMap((slot): [number, number][] => (rules.allows(slot, to) ? [[slot, to]] : [])),
      ),
  );
  const harm = ([slot, to]: [number, number]) => -goal.gain(layout.broker[slot]!, to, layout.size[slot]!, 1);
  return moves
    .sort((a, b) => harm(a) - harm(b))
    .some((first) => search.work < lastWork && detour(search, first, terms));
}
