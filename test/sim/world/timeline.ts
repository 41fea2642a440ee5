export const SECOND = 1000;
export const HOUR = 3600 * SECOND;
export const DAY = 24 * HOUR;

/** The wall clock at the start of every run. */
const START_WALL_MS = Date.UTC(2030, 0, 1);
/** Node settles promises between the immediates of one turn, so a turn of the real event loop serves many steps. */
const STEPS_PER_TURN = 64;

interface Event {
  atMs: number;
  order: number;
  callback: (() => void) | undefined;
}

const precedes = (a: Event, b: Event) => a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);

/** Simulated time: a queue of events that run one at a time. */
export class Timeline {
  nowMs = 0;
  events = 0;
  /** Set by an event that may have resolved promises. They all settle before the next event. */
  wokePromises = false;
  /** Told what happens, when a run is replayed for a person to read. */
  trace: ((line: string) => void) | undefined;
  readonly #heap: Event[] = [];
  #order = 0;

  get wallMs(): number {
    return START_WALL_MS + Math.floor(this.nowMs);
  }

  after(delayMs: number, callback: () => void): () => void {
    const event: Event = { atMs: this.nowMs + delayMs, order: this.#order++, callback };
    const heap = this.#heap;
    let at = heap.length;
    for (; at > 0 && precedes(event, heap[(at - 1) >> 1]!); at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1]!;
    heap[at] = event;
    return () => (event.callback = undefined);
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) =>
      this.after(delayMs, () => {
        this.wokePromises = true;
        resolve();
      }),
    );
  }

  /** Whether the condition came true in time. */
  async until(condition: () => boolean, withinMs: number, everyMs = 100): Promise<boolean> {
    const deadlineMs = this.nowMs + withinMs;
    while (!condition()) {
      if (this.nowMs >= deadlineMs) return false;
      await this.sleep(everyMs);
    }
    return true;
  }

  /** Lets time pass until the story ends. */
  run<T>(story: () => Promise<T>, mostEvents = 2_000_000): Promise<T> {
    return new Promise((resolve, reject) => {
      let over = false;
      let queued = 0;
      const step = () => {
        if (over) return;
        try {
          for (this.wokePromises = false; !this.wokePromises;) {
            if (++this.events > mostEvents) throw new Error(`The run is spinning: ${mostEvents} events.`);
            this.#runNext();
          }
        } catch (error) {
          over = true;
          return reject(error);
        }
        if (--queued === 0) queueSteps();
      };
      const queueSteps = () => {
        for (; queued < STEPS_PER_TURN; queued++) setImmediate(step);
      };
      void story()
        .then(resolve, reject)
        .finally(() => (over = true));
      queueSteps();
    });
  }

  #runNext(): void {
    const heap = this.#heap;
    const [first, last] = [heap[0], heap.pop()];
    if (!first || !last) throw new Error('The run is stuck: it waits, and nothing is left to happen.');
    let at = 0;
    for (let child = 1; child < heap.length; at = child, child = 2 * at + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1]!, heap[child]!)) child++;
      if (!precedes(heap[child]!, last)) break;
      heap[at] = heap[child]!;
    }
    if (heap.length > 0) heap[at] = last;
    if (!first.callback) return;
    this.nowMs = first.atMs;
    first.callback();
  }
}
