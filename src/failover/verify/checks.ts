import { inParallel } from '../../model/parallel.ts';
import { plural } from '../../model/units.ts';
import type { Choice } from '../choice.ts';
import type { Inflow } from '../map/inflow.ts';
import type { Leg } from '../move/copier.ts';
import { residencyBetween } from '../residency.ts';
import { transformsOf } from '../transforms.ts';
import { comparePartition, type Finding } from './partition.ts';
import { type Check, scopesOf } from './scopes.ts';

/** Each holds a read of both logs, and one more of each on its way. */
const PARTITIONS_AT_ONCE = 12;
const REPORT_EVERY_MS = 5000;

export interface Difference extends Finding {
  /** By its name on the source. */
  topic: string;
  partition: number;
}

export interface Verification {
  from: string;
  to: string;
  topics: number;
  partitions: number;
  /** Records that were found equal. */
  records: number;
  /** Source offsets that the mirror has yet to reach. */
  lag: number;
  /** The first of each partition that differs. */
  differences: Difference[];
  /** Topics that kferry did not copy, which were compared record by record, in order. */
  withoutMap: string[];
}

export interface CheckOptions {
  /** Records that producers wrote straight to the target are no difference, even where a one-way mirror runs. */
  ignoreLocal?: boolean | undefined;
  onStep?: ((message: string) => void) | undefined;
}

/** Refuses a route that cannot be compared here. */
export async function checksFor(
  choice: Choice,
  leg: Leg,
  inflows: readonly Inflow[],
  signal: AbortSignal,
): Promise<Check[]> {
  const residency = residencyBetween(choice, leg.source, leg.target);
  for (const { source, target } of inflows) residency.checkProcess(source.name, target.name);
  const transforms = await transformsOf(choice, leg, inflows, signal);
  return inflows.map((inflow) => ({
    source: inflow.route.source,
    target: inflow.into,
    inflow,
    transform: transforms.get(inflow),
  }));
}

export async function runChecks(
  leg: Leg,
  checks: readonly Check[],
  options: CheckOptions,
  signal: AbortSignal,
): Promise<Verification> {
  const { source, target } = leg;
  const { clock } = target.cluster.runtime;
  const scopes = await scopesOf(leg, checks, options.ignoreLocal ?? false, signal);
  const result: Verification = {
    from: source.cluster.name,
    to: target.cluster.name,
    topics: checks.length,
    partitions: scopes.length,
    records: 0,
    lag: scopes.reduce((sum, { lag }) => sum + lag, 0),
    differences: [],
    withoutMap: checks.filter((check) => check.target && !check.inflow).map((check) => check.source.topic),
  };
  let saidAtMs = clock.nowMs();
  const count = (records: number) => {
    result.records += records;
    if (clock.nowMs() - saidAtMs < REPORT_EVERY_MS) return;
    saidAtMs = clock.nowMs();
    options.onStep?.(`${plural(result.records, 'record')} compared.`);
  };
  const found = await inParallel(scopes, PARTITIONS_AT_ONCE, async ({ sides, allowed }) => {
    const finding = await comparePartition(sides, allowed, count, signal);
    return finding ? [{ topic: sides.source.topic.name, partition: sides.source.partition, ...finding }] : [];
  });
  return { ...result, differences: found.flat() };
}
