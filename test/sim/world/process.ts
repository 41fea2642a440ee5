import type { Clock } from '../../../src/model/clock.ts';
import type { Dice } from './dice.ts';
import type { Timeline } from './timeline.ts';

/** A process of the simulated world, ours or a broker. It acts only in events, so holding those freezes it. */
export class Process implements Clock {
  readonly name: string;
  state: 'running' | 'frozen' | 'dead' = 'running';
  /** How wrong its wall clock is. */
  skewMs = 0;
  readonly #timeline: Timeline;
  readonly #dice: Dice;
  readonly #bornAtMs: number;
  #held: { timer: boolean; callback: () => void }[] = [];

  constructor(name: string, timeline: Timeline, dice: Dice) {
    this.name = name;
    this.#timeline = timeline;
    this.#dice = dice;
    this.#bornAtMs = timeline.nowMs - dice.int(50, 1050);
  }

  nowMs(): number {
    return this.#timeline.nowMs - this.#bornAtMs;
  }

  wallMs(): number {
    return this.#timeline.wallMs + this.skewMs;
  }

  /** As in Node, a timer takes a millisecond at least, and fires a little late. */
  after(delayMs: number, callback: () => void): () => void {
    let cancelled = false;
    const fire = () => cancelled || callback();
    const cancel = this.#timeline.after(Math.max(1, delayMs) + 0.01, () => this.#enter(fire, true));
    return () => {
      cancelled = true;
      cancel();
    };
  }

  /** Something from outside, such as bytes on a socket. */
  receive(callback: () => void): void {
    this.#enter(callback, false);
  }

  freeze(): void {
    if (this.state === 'running') this.state = 'frozen';
  }

  /** Whether it sees its overdue timers or its sockets first depends on where it was frozen. */
  wake(): void {
    if (this.state !== 'frozen') return;
    const timersFirst = this.#dice.chance(0.5) ? 1 : -1;
    this.#held.sort((a, b) => timersFirst * (Number(b.timer) - Number(a.timer)));
    this.state = 'running';
    this.#timeline.after(0, this.#runHeld);
  }

  kill(): void {
    this.state = 'dead';
    this.#held = [];
  }

  #enter(callback: () => void, timer: boolean): void {
    if (this.state === 'dead') return;
    if (this.state === 'frozen' || this.#held.length > 0) return void this.#held.push({ timer, callback });
    this.#timeline.wokePromises = true;
    callback();
  }

  readonly #runHeld = () => {
    const next = this.state === 'running' && this.#held.shift();
    if (!next) return;
    this.#timeline.after(0, this.#runHeld);
    this.#timeline.wokePromises = true;
    next.callback();
  };
}
