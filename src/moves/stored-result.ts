import { emptiedBy } from '../balance/intent.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { readSnapshot } from './read-snapshot.ts';
import { emptiedIn, type RunResult, resultOf } from './result.ts';
import { readRun } from './run-format.ts';
import type { Entries } from './store.ts';

/** The result of a run that another process has ended. Only the cluster can tell whether its brokers are empty. */
export async function storedResult(cluster: Cluster, entries: Entries, signal?: AbortSignal): Promise<RunResult> {
  const run = readRun(entries);
  const intent = run?.header.state === 'done' ? run.header.intent : undefined;
  if (emptiedBy(intent).length === 0) return resultOf(run);
  return resultOf(run, { emptied: emptiedIn(await readSnapshot(cluster, signal), intent) });
}
