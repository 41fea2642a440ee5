import { expect, test } from 'vitest';
import type { TrackedMove } from './move.ts';
import { SETTLE_MS, type Seen, type Step, stepMove, type Terms } from './step.ts';
import type { Cause } from './trouble.ts';

const PATIENCE_MS = 60_000;

interface Case extends Partial<Terms> {
  move?: Partial<TrackedMove>;
  replicas?: number[];
  isr?: number[];
  leader?: number;
  /** The target that the controller lists. */
  listed?: number[];
  down?: number[];
  /** What the move has been waiting for, and for how long. */
  waited?: [Cause, number];
  seen?: Partial<Seen>;
}

/** A move from [3,1,2] to [4,1,2]. */
function step(phase: TrackedMove['phase'], given: Case = {}): Step {
  const base = {
    topic: 't',
    partition: 0,
    from: [3, 1, 2],
    to: [4, 1, 2],
    leaderBefore: 3,
    lead: 4,
    minIsr: 2,
    index: 0,
  };
  const move = {
    ...base,
    phase,
    wait: given.waited && { cause: given.waited[0], sinceMs: -given.waited[1] },
    ...given.move,
  };
  const removing = move.from.filter((id) => !given.listed?.includes(id));
  const {
    listed,
    replicas = listed ? [...listed, ...removing] : move.from,
    isr = listed ? move.from : replicas,
    leader = 3,
  } = given;
  const adding = listed?.filter((id) => !move.from.includes(id)) ?? [];
  const seen: Seen = {
    partition: { partition: 0, replicas, isr, leader, leaderEpoch: 0, offline: [] },
    listed: listed && { topic: 't', partition: 0, replicas, adding, removing },
    storedOn: () => undefined,
    downMs: (id) => (given.down?.includes(id) ? 0 : undefined),
    fullBroker: undefined,
    ...given.seen,
  };
  const { settled = true, busy = false } = given;
  return stepMove(move, seen, { nowMs: 0, patienceMs: PATIENCE_MS, cancelling: false, settled, busy });
}

const to = [4, 1, 2];
const settled: Case = { waited: ['settling', SETTLE_MS] };
const reassign = (replicas: number[]) => ({ effects: [{ kind: 'reassign', replicas }] });
const because = (cause: Cause) => ({ trouble: { cause } });
const waits = (cause: Cause) => ({ wait: { cause } });
const otherLeader = { move: { lead: 2 } };
const toDirB = { toDirs: ['/b', 'any', 'any'] };
const diskMove = { to: [3, 1, 2], lead: 3, fromDirs: ['/a', '/a', '/a'], ...toDirB };

test.for<[string, Step, object]>([
  ['is submitted', step('pending'), { phase: 'started', ...reassign(to) }],
  ['is submitted again after a crash that may have lost it', step('started'), reassign(to)],
  ['is adopted after a crash', step('started', { listed: to }), { phase: 'copying', effects: [] }],
  ['is not taken for cancelled on stale metadata', step('copying'), { phase: 'copying', ...waits('settling') }],
  [
    'respects a cancel made by hand',
    step('copying', { replicas: [1, 2, 3], ...settled }),
    because('cancelled-by-other'),
  ],
  [
    'outwaits a broker that still shows it in mid-move',
    step('copying', { replicas: [4, 1, 2, 3], ...settled }),
    { phase: 'copying' },
  ],
  ['yields to another tool', step('copying', { listed: [5, 1, 2] }), { phase: 'halted', ...because('overtaken') }],
  [
    'does not start from replicas that it did not expect',
    step('pending', { replicas: [5, 1, 2], ...settled }),
    because('overtaken'),
  ],
  ['ends with its topic', step('copying', { seen: { partition: undefined }, ...settled }), because('deleted')],
  [
    'elects once it has arrived',
    step('copying', { replicas: to, leader: 1 }),
    { phase: 'arrived', effects: [{ kind: 'elect' }] },
  ],
  ['waits for the ISR before electing', step('arrived', { replicas: to, isr: [1, 2], leader: 1 }), { effects: [] }],
  [
    'is done when its leader leads',
    step('arrived', { replicas: to, leader: 4 }),
    { phase: 'done', trouble: undefined },
  ],
  [
    'reports an election that never works',
    step('arrived', { replicas: to, waited: ['not-elected', PATIENCE_MS] }),
    { phase: 'done', ...because('not-elected') },
  ],
  ['puts another leader first', step('arrived', { ...otherLeader, replicas: to }), reassign([2, 4, 1])],
  ['and then back in its place', step('arrived', { ...otherLeader, replicas: [2, 4, 1], leader: 2 }), reassign(to)],
  [
    'does not take a cancelled rise in replicas for finished',
    step('copying', { move: { to: [3, 1, 2, 4], lead: 3 }, replicas: [3, 1, 2, 4], isr: [3, 1, 2] }),
    { phase: 'copying' },
  ],
  [
    'holds back from the minimum ISR',
    step('pending', { move: { to: [1, 2] }, isr: [3, 1] }),
    { phase: 'pending', ...waits('min-isr') },
  ],
  [
    'starts where the ISR is already too small and gets no smaller',
    step('pending', { isr: [3] }),
    { phase: 'started' },
  ],
  ['waits for a leader to copy from', step('pending', { leader: -1 }), waits('no-leader')],
  [
    'waits for disk space while other moves may free some',
    step('pending', { seen: { fullBroker: 4 }, busy: true, waited: ['disk-full', PATIENCE_MS] }),
    { phase: 'pending' },
  ],
  [
    'gives way to a disk that is filling',
    step('copying', { listed: to, seen: { fullBroker: 4 } }),
    { phase: 'reverting', ...because('disk-full') },
  ],
  [
    'names a dead destination',
    step('copying', { listed: to, down: [4] }),
    { phase: 'copying', ...waits('destination-down') },
  ],
  [
    'and gives it up in the end',
    step('copying', { listed: to, down: [4], waited: ['destination-down', PATIENCE_MS] }),
    { phase: 'reverting' },
  ],
  [
    'names a dead replica that blocks its end',
    step('copying', { listed: to, isr: [3, 1, 4], down: [2] }),
    { wait: { cause: 'replica-down', broker: 2 } },
  ],
  [
    'outwaits a replica that is catching up',
    step('copying', { listed: to, isr: [3, 1, 4], waited: ['replica-behind', PATIENCE_MS] }),
    { phase: 'copying' },
  ],
  ['is cancelled, never retargeted', step('reverting', { listed: to }), { effects: [{ kind: 'cancel' }] }],
  ['is not cancelled below the minimum ISR', step('reverting', { listed: to, isr: [1, 4] }), because('cannot-cancel')],
  ['gets its order back', step('reverting', { replicas: [1, 2, 3], ...settled }), reassign([3, 1, 2])],
  [
    'is not called reverted while a late request may land',
    step('reverting', { ...settled, settled: false }),
    { phase: 'reverting' },
  ],
  [
    'is finished if it arrived before the cancel',
    step('reverting', { replicas: to, ...settled }),
    { phase: 'arrived' },
  ],
  [
    'names its dir before the replica exists',
    step('pending', { move: toDirB }),
    { effects: [{ kind: 'place', broker: 4, dir: '/b' }, { kind: 'reassign' }] },
  ],
  [
    'changes disks without the controller',
    step('pending', { move: diskMove, seen: { storedOn: () => ({ dir: '/a', bytes: 1 }) } }),
    { phase: 'copying', effects: [{ kind: 'place', dir: '/b' }] },
  ],
])('a move %s', ([, actual, expected]) => expect(actual).toMatchObject(expected));
