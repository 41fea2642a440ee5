// Reading an answer for every request of a train costs a tenth of the CPU. But without answers a refusal costs the
// connection, another writer costs a resync, and a quota's delays go unannounced, so that they count against our deadline.

const LEAST_REQUESTS = 3;
const WARY_MS = 60_000;
const RECENT_MS = 2000;
/**
 * A quota lets its whole window through before it delays anything: by default, 11 s of its rate. So it holds a train
 * of this share of the recent bytes for about 5 s at most.
 */
const SHARE_OF_RECENT = 0.5;

/** Decides which of one connection's trains ask for their last answer alone. */
export class Silence {
  #waryUntilMs = 0;
  #recentBytes = 0;
  #departedAtMs = 0;

  /** Call it for every train. Returns whether this one may be silent. */
  departs(requests: number, sizeBytes: number, nowMs: number): boolean {
    const recentBytes = this.#recentBytes * Math.exp((this.#departedAtMs - nowMs) / RECENT_MS);
    this.#recentBytes = recentBytes + sizeBytes;
    this.#departedAtMs = nowMs;
    return requests >= LEAST_REQUESTS && nowMs >= this.#waryUntilMs && sizeBytes <= SHARE_OF_RECENT * recentBytes;
  }

  /** A train met a fault, a quota or another writer. */
  disturbed(nowMs: number): void {
    this.#waryUntilMs = nowMs + WARY_MS;
  }
}
