import type { SourceOffset } from '../model/offsets.ts';
import type { OriginId } from '../routes/origin.ts';
import type { Obstacle } from './parcel.ts';

export type StopReason =
  | Exclude<Obstacle['reason'], 'promise-broken'>
  | 'record-refused'
  | 'denied'
  | 'retention'
  | 'target-truncated'
  | 'target-gap'
  | 'cursor-lost';

/** Why a partition copies nothing more. It is stored in the cursor, so every machine sees it. */
export interface Stop {
  reason: StopReason;
  /** The source offsets concerned: from `offset` up to, but not including, `end`. */
  offset: SourceOffset;
  end: SourceOffset;
  detail: string;
  /** The origin that is unknown. */
  origin?: OriginId;
  /** For a truncated target, where its log was cut. */
  cutAt?: number;
  /** The operator's choice, written by `recover`. The partition's owner carries it out. */
  resumeAt?: SourceOffset;
}

export type Choice = 'accept-gap' | 'skip' | 'afresh' | 'adopt';

interface Kind {
  /** The cause can go away, so the partition is tried again by itself. */
  retried: boolean;
  /** It waits for an operator because of the source. The target is still checked, since it can lose records meanwhile. */
  watched?: boolean;
  what(stop: Stop): string;
  /** What to do short of giving anything up. */
  mend?: string;
  choices: Partial<Record<Choice, string>>;
}

const range = ({ offset, end }: Stop) => (end - offset > 1 ? `offsets ${offset} to ${end - 1}` : `offset ${offset}`);

function badRecord(what: string, mend?: string): Kind {
  return {
    retried: true,
    what: (stop) => `${what} at ${range(stop)}: ${stop.detail}`,
    mend,
    choices: { skip: 'leave it out' },
  };
}

const KINDS: Record<StopReason, Kind> = {
  'corrupt-batch': badRecord('the source has a corrupt batch', 'Make a replica with a sound copy the leader'),
  'old-format': badRecord('the source has records in the format of Kafka 0.10 or older'),
  'oversized-record': badRecord('a record is too large', 'Raise max.message.bytes on the target topic'),
  'null-key': badRecord(
    'a record for the compacted target has no key',
    "Set the target topic's cleanup.policy to delete",
  ),
  'record-refused': badRecord(
    'the target refuses the record',
    "Change the target topic's settings so that it is taken",
  ),
  'transform-refused': badRecord('a record cannot be rewritten'),
  'unknown-origin': {
    ...badRecord('there are records that kferry copied from a cluster with no known route'),
    mend: 'Start the mirror that brought them',
    choices: { adopt: 'copy them as if they were born in the source', skip: 'leave this batch out' },
  },
  denied: {
    retried: true,
    what: (stop) => `a right is missing at ${range(stop)}: ${stop.detail}`,
    mend: 'Grant the right',
    choices: {},
  },
  retention: {
    retried: false,
    watched: true,
    what: (stop) => `the source deleted ${range(stop)} before they were copied`,
    choices: { 'accept-gap': 'go on without them' },
  },
  'source-truncated': {
    retried: false,
    watched: true,
    what: (stop) => `the source's log was truncated, and no longer holds ${range(stop)} as they were copied`,
    choices: { 'accept-gap': 'leave those in the target and go on with what the source holds now' },
  },
  'target-truncated': {
    retried: false,
    what: (stop) =>
      `the target's log was truncated at its offset ${stop.cutAt}, and lost records from before source offset ${stop.end}`,
    choices: { afresh: 'copy the lost records again', 'accept-gap': 'go on without them' },
  },
  'target-gap': {
    retried: false,
    what: (stop) => `the target lacks source ${range(stop)}, although later records landed`,
    choices: { afresh: 'copy again from the first missing record', 'accept-gap': 'go on without them' },
  },
  'cursor-lost': {
    retried: false,
    what: (stop) => `the target holds copied records that the stored position, ${range(stop)}, does not account for`,
    choices: { 'accept-gap': "go on from the source's present end", afresh: 'copy from that position and repeat them' },
  },
};

export function isRetried(stop: Stop): boolean {
  return KINDS[stop.reason].retried;
}

export function isWatched(stop: Stop): boolean {
  return KINDS[stop.reason].watched ?? false;
}

export function choicesFor(stop: Stop): Choice[] {
  return Object.keys(KINDS[stop.reason].choices) as Choice[];
}

/** Something that a flow does not copy until somebody acts: one partition, or a whole topic. */
export interface Stoppage {
  topic: string;
  partition?: number;
  code: string;
  message: string;
  remedy: string;
}

/** `selector` is the flags that pick this flow for `kferry recover`. */
export function explainStop(stop: Stop, topic: string, partition: number, selector: string): Stoppage {
  const kind = KINDS[stop.reason];
  const command = `kferry recover ${topic} --partition ${partition} ${selector}`;
  const choices = Object.entries(kind.choices).map(([choice, effect]) => `To ${effect}, run: ${command} --${choice}`);
  const mend = kind.mend ? [`${kind.mend}, and copying goes on by itself.`] : [];
  return {
    topic,
    partition,
    code: stop.reason,
    message: `${topic}-${partition} is stopped: ${kind.what(stop).replace(/\.$/, '')}.`,
    remedy: [...mend, ...choices].join('\n'),
  };
}
