import { type Cursor, firstUnconfirmed } from '../../mirror/cursor.ts';
import type { Segment } from '../../mirror/offsets-topic.ts';
import type { Runs } from '../../mirror/runs.ts';
import { unpackRuns } from '../../mirror/stored.ts';
import { present } from '../../model/errors.ts';
import { OffsetMap } from './offset-map.ts';

/** Puts a map together from segments, which may overlap and come in any order, and from cursors. */
export class MapBuilder {
  map = new OffsetMap();
  /** The number of the first run that may yet change. */
  #settled = 0;
  #waiting: Segment[] = [];

  lacksSegments(cursor: Cursor): boolean {
    return this.#settled < cursor.sealedRuns;
  }

  keep(segment: Segment): void {
    if (segment.end > this.#settled) this.#waiting.push(segment);
  }

  /** Brings the map up to a stored cursor. Segments that are newer than the cursor go on waiting. */
  advance(cursor: Cursor): void {
    const { sealedRuns, runs } = cursor;
    for (const { first, end, origins, runs: packed } of this.#waiting.sort((a, b) => a.first - b.first)) {
      if (first >= sealedRuns || end <= this.#settled) continue;
      this.#take(first, unpackRuns(packed, origins).copy(sealedRuns - first));
      this.#settled = Math.max(this.#settled, Math.min(end, sealedRuns));
    }
    this.foresee(cursor);
    this.#settled = Math.max(this.#settled, sealedRuns + runs.length - 1, sealedRuns);
    this.#waiting = this.#waiting.filter(({ end }) => end > this.#settled);
  }

  /** Takes in runs that are in the log, but that the next stored cursor may number otherwise. */
  foresee(cursor: Cursor): void {
    this.#take(cursor.sealedRuns, cursor.runs);
    const floor = cursor.pending.length > 0 ? cursor.floor : undefined;
    this.map.frontier = { unconfirmed: firstUnconfirmed(cursor), floor };
  }

  #take(first: number, runs: Runs): void {
    // Runs are missing, as after pruning, and a map with a hole would skip what lies in it.
    if (first > this.#settled) this.map = Object.assign(new OffsetMap(), { hasPast: true });
    for (let index = Math.max(0, this.#settled - first); index < runs.length; index++)
      this.map.add(present(runs.at(index)));
  }
}
