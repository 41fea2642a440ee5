/** The goal of a balance by bytes: every open broker within its band, in bytes and in replicas at once. */
import { sum } from '../model/arithmetic.ts';
import { type Band, outside, tolerantBand } from './band.ts';
import type { Layout } from './layout.ts';
import type { Shares } from './shares.ts';

export class Goal {
  readonly bytes: Band;
  readonly count: Band;
  readonly groups: number[][];
  readonly #layout: Layout;

  constructor(layout: Layout, shares: Shares, tolerance: number) {
    this.#layout = layout;
    this.bytes = tolerantBand(shares.bytes, tolerance, layout.meanBytes);
    this.count = tolerantBand(shares.count, tolerance, 1);
    this.groups = shares.groups;
  }

  /** How far the broker would be from the goal with this much more; 0 when it meets it. */
  miss(broker: number, moreBytes = 0, moreReplicas = 0): number {
    const { bytes, count } = this.#layout;
    return (
      penalty(this.bytes, broker, bytes[broker]! + moreBytes) +
      penalty(this.count, broker, count[broker]! + moreReplicas)
    );
  }

  totalMiss(): number {
    return sum(this.#layout.fleet.open.map((broker) => this.miss(broker)));
  }

  /** How much nearer the two brokers come when this much passes from one to the other. */
  gain(from: number, to: number, bytes: number, replicas: number): number {
    return this.miss(from) + this.miss(to) - this.miss(from, -bytes, -replicas) - this.miss(to, bytes, replicas);
  }
}

/** The square shares out a miss that cannot be mended, so that no one broker bears it all. */
function penalty(band: Band, broker: number, load: number): number {
  const gap = outside(band, broker, load);
  if (gap === 0) return 0;
  const part = Math.abs(gap) / Math.max(1, band.high[broker]!);
  return part + 4 * part * part;
}
