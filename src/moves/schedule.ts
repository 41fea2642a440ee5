// Chooses the moves to start next: a bounded number to and from each broker, on as many links as possible.

import type { Copy } from '../balance/duration.ts';
import { copiesOf, type Move } from './move.ts';
import type { Rate } from './rate.ts';

const MIB = 2 ** 20;
const SLOTS = 5;
/** Starting a move costs about a second whatever its size, so small ones share a slot. */
const SMALL_MOVES_PER_SLOT = 100;
const SMALL_BYTES = 16 * MIB;
/** Bounds each request, and the controller's work, for moves that copy nothing. */
const MOST_AT_ONCE = 4000;
/** Keeps a topic's throttle lists within the 32,767 characters of a config value. */
const MOST_THROTTLED_PER_TOPIC = 500;

export interface Limits {
  /** For each broker, in and out. */
  slots: number;
  /** A move of fewer bytes takes that much less of a slot. */
  smallBytes: number;
  perTopic: number;
}

export function limitsFor(rate: Rate, maxMoves: number | undefined, backingOff: boolean): Limits {
  const perTopic = rate === 'off' ? Infinity : MOST_THROTTLED_PER_TOPIC;
  if (backingOff || maxMoves !== undefined) return { slots: backingOff ? 1 : (maxMoves ?? 1), smallBytes: 0, perTopic };
  if (rate === 'off') return { slots: SLOTS, smallBytes: SMALL_BYTES, perTopic };
  // A fetch of 1 MiB a partition passes every 11 s whatever the throttle, so a low rate holds only with few moves.
  const slots = Math.max(1, Math.min(SLOTS, Math.floor((rate * 5) / MIB)));
  return { slots, smallBytes: Math.min(SMALL_BYTES, rate / 3), perTopic };
}

/** The ends of a copy that can be busy: a broker's way out, its way in, or its disks. */
function endsOf({ from, to }: Copy): string[] {
  return from === to ? [`disks ${to}`] : [`out ${from}`, `in ${to}`];
}

class Tally extends Map<string, number> {
  of(key: string): number {
    return this.get(key) ?? 0;
  }

  add(key: string, amount: number): void {
    this.set(key, this.of(key) + amount);
  }
}

/** What the moves in flight take up, in hundredths of a slot. */
class Load {
  readonly #ends = new Tally();
  readonly #topics = new Tally();
  readonly #limits: Limits;
  count = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  fits(move: Move, leader: number): boolean {
    const ends = copiesOf(move, leader).flatMap(endsOf);
    if (ends.length > 0 && this.#topics.of(move.topic) >= this.#limits.perTopic) return false;
    const room = this.#limits.slots * SMALL_MOVES_PER_SLOT - this.#weight(move);
    return this.count < MOST_AT_ONCE && ends.every((end) => this.#ends.of(end) <= room);
  }

  add(move: Move, leader: number): void {
    const ends = new Set(copiesOf(move, leader).flatMap(endsOf));
    for (const end of ends) this.#ends.add(end, this.#weight(move));
    if (ends.size > 0) this.#topics.add(move.topic, 1);
    this.count++;
  }

  #weight({ bytes = Infinity }: Move): number {
    const { smallBytes } = this.#limits;
    return bytes >= smallBytes ? SMALL_MOVES_PER_SLOT : 1 + Math.floor((bytes / smallBytes) * SMALL_MOVES_PER_SLOT);
  }
}

interface Link<M> {
  ends: string[];
  /** The next move is last. */
  moves: M[];
}

/** The moves that have not started, queued by link, so that choosing costs the links and not the moves. */
export class Backlog<M extends Move> {
  readonly #links = new Map<string, Link<M>>();
  readonly #bytesLeft = new Tally();
  size = 0;

  /** They go ahead of what is queued, in the order given. */
  add(moves: readonly M[]): void {
    for (const move of moves.toReversed()) {
      const ends = copiesOf(move).slice(0, 1).flatMap(endsOf);
      const link = this.#links.getOrInsertComputed(ends.join(), () => ({ ends, moves: [] }));
      link.moves.push(move);
      this.#count(move, 1);
    }
  }

  /** Takes the moves that fit beside `running`. The brokers with most left to copy set the pace, so they choose first. */
  take(running: Iterable<Move>, limits: Limits, leaderOf: (move: Move) => number): M[] {
    const load = new Load(limits);
    for (const move of running) load.add(move, leaderOf(move));
    const ranked = [...this.#links.values()].map((link) => ({
      link,
      urgency: link.ends.reduce((sum, end) => sum + this.#bytesLeft.of(end), 0),
    }));
    let open = ranked.sort((a, b) => b.urgency - a.urgency).map(({ link }) => link);
    const taken: M[] = [];
    while (open.length > 0) {
      open = open.filter(({ ends, moves }) => {
        const move = moves.at(-1);
        if (!move) this.#links.delete(ends.join());
        if (!move || !load.fits(move, leaderOf(move))) return false;
        moves.pop();
        this.#count(move, -1);
        load.add(move, leaderOf(move));
        return taken.push(move);
      });
    }
    return taken;
  }

  #count(move: Move, sign: 1 | -1): void {
    this.size += sign;
    for (const copy of copiesOf(move)) for (const end of endsOf(copy)) this.#bytesLeft.add(end, sign * copy.bytes);
  }
}
