const MOST_MARKS = 120;

/** Tells when the target was last known to hold all of one source partition. */
export class Lag {
  /** The source's committed end, as last heard; -1 before that. */
  sourceEnd = -1;
  /** A transaction that is still open holds the committed end back. */
  behindOpenTransaction = false;
  completeAtMs: number;
  /** Ends that the source had and the target has yet to reach, oldest first. */
  #marks: { end: number; atMs: number }[] = [];

  #heardAtMs = 0;

  constructor(completeAtMs: number) {
    this.completeAtMs = completeAtMs;
  }

  heard({ lastStableOffset, highWatermark }: { lastStableOffset: number; highWatermark: number }, atMs: number): void {
    this.behindOpenTransaction = lastStableOffset < highWatermark;
    if (!this.behindOpenTransaction || lastStableOffset !== this.sourceEnd) this.#heardAtMs = atMs;
    this.sourceEnd = lastStableOffset;
  }

  /** `coveredAtMs` is when a later fetch found `sourceEnd` unchanged. */
  check(copiedUpTo: number, coveredAtMs = 0): void {
    if (this.sourceEnd < 0) return;
    // What an open transaction holds back may be committed, so the target is not known to be complete.
    const heardAtMs = this.behindOpenTransaction ? this.#heardAtMs : Math.max(this.#heardAtMs, coveredAtMs);
    if (copiedUpTo >= this.sourceEnd) {
      this.completeAtMs = Math.max(this.completeAtMs, heardAtMs);
      this.#marks.length = 0;
      return;
    }
    if (this.#marks.at(-1)?.end !== this.sourceEnd) this.#marks.push({ end: this.sourceEnd, atMs: heardAtMs });
    for (let mark = this.#marks[0]; mark && mark.end <= copiedUpTo; mark = this.#marks[0]) {
      this.completeAtMs = Math.max(this.completeAtMs, mark.atMs);
      this.#marks.shift();
    }
    if (this.#marks.length > MOST_MARKS) this.#marks = this.#marks.filter((_, index) => index % 2 === 0);
  }
}
