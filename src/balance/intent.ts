/** What an operator asks of the planner, as plain data. A plan keeps it, so that a run can plan again. */

interface Placing {
  /** Racks that the operator gave, which beat the cluster's own. */
  racks?: { id: number; rack: string }[];
  /** Keeps preferred leaders in this rack, wherever a partition has a replica there. */
  leadersIn?: string;
  /** How full a disk may get: 0.85 unless given. */
  diskLimit?: number;
}

/** `topics` is a regular expression over whole names, except in `spread`. */
export type Intent = Placing &
  (
    | { kind: 'balance'; topics?: string; by?: 'bytes' | 'replicas' /** 0.05 is 5%. */; tolerance?: number }
    | { kind: 'drain'; brokers: number[] }
    | { kind: 'replace'; from: number; to: number }
    | { kind: 'replicas'; topics: string; count: number }
    | { kind: 'partitions'; topics: string; count: number }
    | { kind: 'elect'; topics?: string; partition?: number }
    /** These topics, evenly by count, on these brokers and no others: `kafka-reassign-partitions --generate`. */
    | { kind: 'spread'; topics: string[]; brokers: number[]; rackAware: boolean }
  );

export type IntentOf<Kind extends Intent['kind']> = Extract<Intent, { kind: Kind }>;

export const DEFAULT_TOLERANCE = 0.05;
export const DEFAULT_DISK_LIMIT = 0.85;
/** What kferry's own topics have, where there are that many brokers. */
export const STATE_REPLICAS = 3;

/** The brokers that must hold nothing once the intent is met. */
export function emptiedBy(intent: Intent | undefined): number[] {
  if (intent?.kind === 'drain') return intent.brokers;
  return intent?.kind === 'replace' ? [intent.from] : [];
}
