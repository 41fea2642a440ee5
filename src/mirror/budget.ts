import type { Frame } from '../kafka/frames.ts';
import type { Clock } from '../model/clock.ts';

/** Bytes in memory that count against the budget until all of their holders have released them. */
export interface Load {
  /** Adds a holder. */
  retain(): Load;
  release(): void;
}

/** What one flow may take from its source: bytes held in memory, and bytes a second. */
export class FetchBudget {
  readonly memoryBytes: number;
  /** The part of the flow that this worker copies, and so of its bandwidth. */
  share = 1;
  fetchedBytes = 0;
  readonly #clock: Clock;
  readonly #flowBytesPerSecond: number;
  #heldBytes = 0;
  #paidUntilMs = 0;
  readonly #waiting = new Set<() => void>();

  constructor(clock: Clock, memoryBytes: number, flowBytesPerSecond = Infinity) {
    this.#flowBytesPerSecond = flowBytesPerSecond;
    this.#clock = clock;
    this.memoryBytes = memoryBytes;
  }

  get bytesPerSecond(): number {
    return this.#flowBytesPerSecond * this.share;
  }

  /** False when memory is used up; `freed` is then called once some is free. */
  hasRoom(freed: () => void): boolean {
    if (this.#heldBytes < this.memoryBytes) return true;
    this.#waiting.add(freed);
    return false;
  }

  /** How long the bandwidth cap holds back the next fetch. */
  delayMs(): number {
    return Math.max(0, this.#paidUntilMs - this.#clock.nowMs());
  }

  /** Charges a response to the bandwidth cap. */
  fetched(sizeBytes: number, requestedAtMs: number): void {
    this.fetchedBytes += sizeBytes;
    this.#paidUntilMs = Math.max(this.#paidUntilMs, requestedAtMs) + (1000 * sizeBytes) / this.bytesPerSecond;
  }

  /** The caller is the first holder. */
  hold(frames: readonly Pick<Frame, 'release'>[], sizeBytes: number): Load {
    this.#heldBytes += sizeBytes;
    let holders = 1;
    const load: Load = {
      retain: () => {
        holders++;
        return load;
      },
      release: () => {
        if (--holders > 0) return;
        for (const frame of frames) frame.release();
        this.#heldBytes -= sizeBytes;
        for (const freed of this.#waiting) freed();
        this.#waiting.clear();
      },
    };
    return load;
  }
}
