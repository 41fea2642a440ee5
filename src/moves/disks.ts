import { DEFAULT_DISK_LIMIT, type Intent } from '../balance/intent.ts';
import type { LogDir } from '../balance/snapshot.ts';
import { copiesOf, type Move, placementsOf } from './move.ts';

/** The planner keeps to a lower limit. This one is for disks that fill during a run, and for other tools' plans. */
const LAST_RESORT = 0.95;

export function diskLimitOf(intent: Intent | undefined): number {
  return Math.max(LAST_RESORT, intent?.diskLimit ?? DEFAULT_DISK_LIMIT);
}

/** How much each log dir can still take, less what is on its way there. A dir of unknown size takes anything. */
export class Disks {
  readonly #dirsOf: (broker: number) => readonly LogDir[] | undefined;
  readonly #limit: number;
  readonly #coming = new Map<LogDir, number>();

  constructor(dirsOf: (broker: number) => readonly LogDir[] | undefined, limit: number) {
    this.#dirsOf = dirsOf;
    this.#limit = limit;
  }

  /** The named dir, or the open one with most room. */
  dirOn(broker: number, path?: string): LogDir | undefined {
    const dirs = this.#dirsOf(broker) ?? [];
    if (path !== undefined) return dirs.find((dir) => dir.path === path);
    return dirs.filter(({ state }) => !state).toSorted((a, b) => this.roomIn(b) - this.roomIn(a) || 0)[0];
  }

  roomIn(dir: LogDir | undefined): number {
    if (!dir?.totalBytes || dir.usedBytes === undefined) return Infinity;
    return dir.totalBytes * this.#limit - dir.usedBytes - (this.#coming.get(dir) ?? 0);
  }

  /** A negative amount is what will leave the dir. */
  expect(dir: LogDir | undefined, bytes: number): void {
    if (dir) this.#coming.set(dir, (this.#coming.get(dir) ?? 0) + bytes);
  }

  /** Sets room aside for what the move has yet to copy. */
  reserve(move: Move, copiedTo: (broker: number) => number = () => 0): void {
    for (const { to, bytes } of copiesOf(move)) this.expect(this.#target(move, to), Math.max(0, bytes - copiedTo(to)));
  }

  /** A destination where the move would pass the limit. */
  lacksRoom(move: Move): number | undefined {
    return copiesOf(move).find(({ to, bytes }) => bytes > 0 && this.roomIn(this.#target(move, to)) < bytes)?.to;
  }

  /** A destination that has gone halfway from the limit to full, where a move in flight must give way. */
  overflows(move: Move): number | undefined {
    return copiesOf(move).find(({ to, bytes }) => {
      const { totalBytes = Infinity, usedBytes = 0 } = this.#target(move, to) ?? {};
      return bytes > 0 && usedBytes > (totalBytes * (1 + this.#limit)) / 2;
    })?.to;
  }

  #target(move: Move, broker: number): LogDir | undefined {
    return this.dirOn(broker, placementsOf(move).find((placement) => placement.broker === broker)?.dir);
  }
}
