import type { MirrorStatus } from '../status/mirror-status.ts';
import { flowTitle } from '../status/wording.ts';
import { HISTORY_MS, type Moment } from './api.ts';

/** The readings of the last while, so that a page that is reloaded keeps its charts. */
export class History {
  #moments: Moment[] = [];

  add(status: MirrorStatus): MirrorStatus {
    const { atMs, flows } = status;
    this.#moments = this.since(atMs - HISTORY_MS);
    this.#moments.push({
      atMs,
      flows: flows.map((flow) => [flowTitle(flow), flow.lagSeconds ?? null, flow.recordsPerSecond ?? null]),
    });
    return status;
  }

  since(afterMs: number): Moment[] {
    return this.#moments.filter(({ atMs }) => atMs > afterMs);
  }
}
