import type { Config } from '../config/config.ts';
import type { Flow } from '../config/flows.ts';
import type { Cluster } from '../kafka/cluster.ts';
import type { Log } from '../model/log.ts';
import type { Link } from '../routes/link.ts';

export interface ChoreContext {
  config: Config;
  flow: Flow;
  source: Cluster;
  target: Cluster;
  journal: string;
  log: Log;
  links: () => readonly Link[];
  /** Check it just before each write to a cluster. */
  hasLease: () => boolean;
  /** Stores an entry in shard 0 of the journal, where any machine can read it. */
  put: (key: string, value: unknown) => void;
}

/** Work that a flow needs done once, however many workers it has. The owner of shard 0 does it. */
export interface Chore {
  /** Completes "Trouble …": `translating groups`. */
  activity: string;
  everyMs: number;
  /** Whether `--until-caught-up` runs it once more, after the last cursor is stored. */
  beforeExit: boolean;
  run(signal: AbortSignal): Promise<void>;
}

/** Undefined when the flow has no need of the chore. */
export type ChoreMaker = (context: ChoreContext) => Chore | undefined;
