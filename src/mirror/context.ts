import type { Cluster } from '../kafka/cluster.ts';
import type { Clock } from '../model/clock.ts';
import type { Log } from '../model/log.ts';
import type { FetchBudget } from './budget.ts';
import type { Faults } from './faults.ts';
import type { Fetcher } from './fetcher.ts';
import type { Sender } from './sender.ts';
import type { Turnstile } from './turnstile.ts';

/** What one source topic has had copied by this worker. */
export interface Tally {
  records: number;
  bytes: number;
  /** Fetched, and of an origin that the flow does not forward. */
  droppedBytes: number;
}

/** What the shards and partitions of one running flow share. */
export interface FlowContext {
  source: Cluster;
  target: Cluster;
  clock: Clock;
  log: Log;
  faults: Faults;
  budget: FetchBudget;
  fetcher: Fetcher;
  sender: Sender;
  syncs: Turnstile;
  /** A partition fetches no more while this much waits for the target. */
  outboxBytes: number;
  /** The target is sure to keep producer state for a record up to this old. */
  recentMs: number;
  /** The flags that pick this flow on a command line. */
  selector: string;
  /** Resolves when the links are as new as this call. */
  refreshLinks: () => Promise<void>;
  tallyOf(topic: string): Tally;
}
