/** What a file in suites/ default-exports: one Benchmark, or a list of them. */
export interface Benchmark {
  /** `SUITE` or `SUITE/ROW`. Naming a suite on the command line runs all its rows. */
  name: string;
  summary: string;
  /** Runs when no name is given. */
  headline?: boolean;
  /** What kferry is compared with, for the column's heading. */
  rival?: string;
  run(options: BenchOptions): Promise<Figure[]>;
}

export interface BenchOptions {
  runs: number;
  /** Multiplies the size of the work. */
  scale: number;
  /** Which sides to run. */
  sides: Side[];
  /** For the Node that runs kferry: pass them on to `startKferry`. */
  nodeFlags: string[];
  /** Further arguments for kferry. */
  kferryFlags: string[];
  /** Settings that override the rival's tuning. */
  rivalSettings: Record<string, string>;
  /** Progress, on stderr. */
  note: (text: string) => void;
}

export type Side = 'kferry' | 'rival';

export interface Figure {
  /** With its unit: `peak memory, MB`. */
  name: string;
  /** One value for each run. */
  kferry: number[];
  rival?: number[];
  /** The ratio is how many times better kferry is, so above 1 is good either way. */
  better: 'higher' | 'lower';
  /** The least ratio, or bounds on kferry's own median. */
  target?: { ratio?: number; atLeast?: number; atMost?: number };
}

/** Runs the sides in turn, so that a machine that slows down hurts both, and gives a maker of figures from that. */
export async function alternate<Result extends Record<string, number>>(
  { runs, sides, note }: BenchOptions,
  once: (side: Side, run: number) => Promise<Result>,
) {
  const results: Record<Side, Result[]> = { kferry: [], rival: [] };
  for (let run = 1; run <= runs; run++) {
    for (const side of sides) {
      const result = await once(side, run);
      results[side].push(result);
      const values = Object.entries(result).map(([name, value]) => `${name} ${formatNumber(value)}`);
      note(`${side}, run ${run}: ${values.join('; ')}`);
    }
  }
  return (key: keyof Result, name: string, better: Figure['better'], target?: Figure['target']): Figure => {
    const values = (side: Side) => results[side].map((result) => result[key]!);
    return { name, better, target, kferry: values('kferry'), rival: values('rival') };
  };
}

export const formatNumber = (value: number) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
