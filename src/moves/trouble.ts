import { firstFew, formatRate } from '../model/units.ts';

/** Why a move waits, or why it ended short of its target. Runs store these names. */
export type Cause =
  | 'settling'
  | 'destination-down'
  | 'no-leader'
  | 'min-isr'
  | 'disk-full'
  | 'replica-down'
  | 'replica-behind'
  | 'not-elected'
  | 'outrun'
  | 'no-progress'
  | 'deleted'
  | 'overtaken'
  | 'cancelled-by-other'
  | 'cannot-cancel'
  | 'refused';

export interface Trouble {
  cause: Cause;
  broker?: number;
  /** What Kafka said. */
  detail?: string;
  /** The rate that a copy must beat, in bytes a second. */
  needed?: number;
}

/** Completes "orders-3: …". */
function describeTrouble({ cause, broker, detail, needed = 0 }: Trouble): string {
  switch (cause) {
    case 'settling':
      return "the broker's view trails the controller's.";
    case 'destination-down':
      return `the destination, broker ${broker}, is down or has lost its disk. Start it, or plan again without it.`;
    case 'no-leader':
      return 'there is no leader to copy from. Start a broker that holds an in-sync replica.';
    case 'min-isr':
      return 'the move would leave fewer replicas in sync than min.insync.replicas. Bring the others back in sync.';
    case 'disk-full':
      return `the disk of broker ${broker} has no room for the copy. Free some space, or plan again.`;
    case 'replica-down':
      return `Kafka will not end the move while broker ${broker}, which keeps its replica, is down. Start it, or run "kferry replace ${broker} NEW".`;
    case 'replica-behind':
      return `Kafka will not end the move until the replica on broker ${broker} is back in sync.`;
    case 'not-elected':
      return `the replicas are in place, but broker ${broker} could not be made leader. Run "kferry elect" once it is in sync.`;
    case 'outrun':
      return `writes arrive faster than broker ${broker} copies them. It needs more than ${formatRate(needed)}: raise the throttle, or check its link and disk.`;
    case 'no-progress':
      return `broker ${broker} is copying nothing. Check its log, its link to the leader, and other throttles.`;
    case 'deleted':
      return 'the topic was deleted.';
    case 'overtaken':
      return 'another tool gave it other replicas, and kferry left it so.';
    case 'cancelled-by-other':
      return 'another tool cancelled the move, and kferry left it so.';
    case 'cannot-cancel':
      return 'too few of the earlier replicas are in sync to cancel safely, so Kafka goes on with the move.';
    case 'refused':
      return `Kafka refused it. ${detail}`;
  }
}

/** Partitions that share one trouble. */
export interface TroubleReport {
  cause: Cause;
  broker?: number;
  count: number;
  /** The first few. */
  partitions: string[];
  text: string;
}

const NAMED = 5;

/** One report for each cause and broker, however many partitions it has hit. */
export function reportTroubles(troubles: Iterable<[partition: string, trouble: Trouble]>): TroubleReport[] {
  const groups = Map.groupBy(troubles, ([, { cause, broker }]) => `${cause} ${broker}`);
  return [...groups.values()].flatMap((group) =>
    group.slice(0, 1).map(([, trouble]) => {
      const names = group.map(([name]) => name);
      const text = `${firstFew(names)}: ${describeTrouble(trouble)}`;
      return {
        cause: trouble.cause,
        broker: trouble.broker,
        count: names.length,
        partitions: names.slice(0, NAMED),
        text,
      };
    }),
  );
}
