import type { Cluster } from '../kafka/cluster.ts';
import { hasCode, type KferryError } from '../model/errors.ts';
import { StateFile } from './state-file.ts';
import { StateTopic } from './state-topic.ts';
import type { Entries, StateHome } from './store.ts';

export interface StateOptions {
  /** Keeps the run in this file, unfenced, in place of the cluster's state topic. */
  stateFile?: string;
  signal?: AbortSignal;
}

export function homeOf(cluster: Cluster, { stateFile }: StateOptions): StateHome {
  const topic = new StateTopic(cluster);
  if (stateFile === undefined) return topic;
  return new StateFile(stateFile, cluster.id, async (signal) => (await readIfAble(topic, signal)).entries);
}

/** For what must work on a sick cluster: a state that cannot be read counts as empty, and `unavailable` says why. */
export async function readIfAble(
  home: StateHome,
  signal?: AbortSignal,
): Promise<{ entries: Entries; unavailable?: KferryError }> {
  try {
    return { entries: await home.read(signal) };
  } catch (error) {
    if (!hasCode(error, 'STATE_UNAVAILABLE')) throw error;
    return { entries: new Map(), unavailable: error };
  }
}
