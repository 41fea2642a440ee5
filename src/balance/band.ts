/** The range around its fair share in which a broker counts as even, and the least that must be copied to get there. */
import { sum } from '../model/arithmetic.ts';

export interface Band {
  share: Float64Array;
  low: Float64Array;
  high: Float64Array;
}

/** Shares come from floating-point sums, so a whole number may be off by this much of itself. */
const NOISE = 1e-9;

/** Within the tolerance of the share, or within one replica if that is more. */
export function tolerantBand(share: Float64Array, tolerance: number, oneReplica: number): Band {
  const reach = (amount: number) => Math.max(amount * tolerance, oneReplica) + amount * NOISE;
  return {
    share,
    low: share.map((amount) => Math.max(0, Math.ceil(amount - reach(amount)))),
    high: share.map((amount) => Math.floor(amount + reach(amount))),
  };
}

/** The share, rounded down or up. */
export function tightBand(share: Float64Array): Band {
  return {
    share,
    low: share.map((amount) => Math.floor(amount + 1e-4)),
    high: share.map((amount) => Math.ceil(amount - 1e-4)),
  };
}

/** Positive above the band, negative below it, and 0 within. */
export function outside({ low, high }: Band, broker: number, load: number): number {
  return load > high[broker]! ? load - high[broker]! : Math.min(0, load - low[broker]!);
}

/** Every unit of shortfall must arrive and every unit of excess must leave, and one copy can do both. */
export function floorOf(band: Band, loads: Float64Array, groups: number[][]): number {
  const floors = groups.map((brokers) => {
    const gaps = brokers.map((broker) => outside(band, broker, loads[broker]!));
    return Math.max(sum(gaps.filter((gap) => gap > 0)), -sum(gaps.filter((gap) => gap < 0)));
  });
  return sum(floors);
}
