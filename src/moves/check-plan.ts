// Holds a plan against the cluster as it is now, and turns it into moves: all of it, or none.

import { type Assignment, type Change, type Plan, sameOrder, sameSet } from '../balance/plan.ts';
import {
  ANY_DIR,
  type Broker,
  earlierReplicas,
  isMoving,
  isRunning,
  minIsrByTopic,
  NO_LEADER,
  type Partition,
  partitionsByTopic,
  type Snapshot,
  settledReplicas,
  topicIdsOf,
} from '../balance/snapshot.ts';
import { refusal } from '../model/errors.ts';
import { partitionName, type TopicPartition } from '../model/topics.ts';
import { firstFew, formatBytes, plural } from '../model/units.ts';
import { Disks, diskLimitOf } from './disks.ts';
import { addedBy, type Move, placementsOf, shiftingBrokers } from './move.ts';

/** A change that ends with another leader than its first replica, as an undo may. */
export interface LedChange extends Change {
  leader?: number;
}

interface CheckedPlan {
  moves: Move[];
  /** What may hold the run up, as sentences. */
  warnings: string[];
}

const REMEDIES = {
  PARTITION_MISSING: 'Check the name and number. To add partitions to a topic, run "kferry partitions TOPIC COUNT".',
  PLAN_OUTDATED: 'Make the plan again.',
  PARTITION_MOVING: 'Wait for that move to end, or stop it with "kferry cancel". "kferry status" shows it.',
  BROKER_UNFIT: 'Start or uncordon that broker, or plan without it. "kferry describe" lists the brokers.',
  LOG_DIR_UNFIT: 'Name another log dir, or "any".',
  BELOW_MIN_ISR: 'Keep more replicas, or lower min.insync.replicas first.',
  DISK_FULL: 'Free some space, or move less to that broker.',
};
const SHOWN = 8;

/** Throws a refusal that lists what is wrong. Changes that are already so are left out. */
export function checkPlan(plan: Plan, snapshot: Snapshot): CheckedPlan {
  if (plan.clusterId !== undefined && plan.clusterId !== snapshot.clusterId) {
    throw refusal({
      code: 'WRONG_CLUSTER',
      message: `The plan was made for cluster ${plan.clusterId}, and this is cluster ${snapshot.clusterId}. Nothing was changed.`,
      remedy: 'Check the address, or make the plan again on this cluster.',
    });
  }
  return new Check(plan, snapshot).result();
}

class Check {
  readonly #plan: Plan;
  readonly #topics: Map<string, Partition[]>;
  readonly #ids: Map<string, string | undefined>;
  readonly #minIsr: Map<string, number | undefined>;
  readonly #brokers: Map<number, Broker>;
  readonly #disks: Disks;
  readonly #problems: [code: keyof typeof REMEDIES, text: string][] = [];
  /** The partitions that each warning is about. */
  readonly #warnings = new Map<string, string[]>();
  readonly #moves: Move[] = [];

  constructor(plan: Plan, snapshot: Snapshot) {
    this.#plan = plan;
    this.#topics = partitionsByTopic(snapshot);
    this.#ids = topicIdsOf(snapshot);
    this.#minIsr = minIsrByTopic(snapshot);
    this.#brokers = new Map(snapshot.brokers.map((broker) => [broker.id, broker]));
    this.#disks = new Disks((id) => this.#brokers.get(id)?.dirs, diskLimitOf(plan.intent));
  }

  result(): CheckedPlan {
    const { changes, additions, elections } = this.#plan;
    for (const [topic, added] of Map.groupBy(additions, (addition) => addition.topic)) this.#add(topic, added);
    for (const change of changes) this.#change(change);
    const changed = new Set(elections.length > 0 ? changes.map(partitionName) : []);
    for (const election of elections) {
      const now = changed.has(partitionName(election)) ? undefined : this.#find(election);
      if (now && !isMoving(now)) this.#keep(this.#moveOf({ ...election, replicas: now.replicas }, now), now);
    }
    this.#checkDisks();
    const [first] = this.#problems;
    if (!first) {
      const warnings = [...this.#warnings].map(([text, names]) => `${firstFew(names)}: ${text}`);
      return { moves: this.#moves, warnings };
    }
    const lines = this.#problems.slice(0, SHOWN).map(([, text]) => `\n  ${text}`);
    if (this.#problems.length > SHOWN) lines.push(`\n  and ${plural(this.#problems.length - SHOWN, 'more problem')}`);
    throw refusal({
      code: first[0],
      message: `The plan cannot run, and nothing was changed:${lines.join('')}`,
      remedy: [...new Set(this.#problems.map(([code]) => REMEDIES[code]))].join('\n'),
    });
  }

  #refuse(code: keyof typeof REMEDIES, where: TopicPartition, text: string): undefined {
    this.#problems.push([code, `${partitionName(where)} ${text}.`]);
  }

  #warn(where: TopicPartition, text: string): void {
    const names = this.#warnings.getOrInsert(text, []);
    names.push(partitionName(where));
  }

  #find(where: TopicPartition): Partition | undefined {
    const ofTopic = this.#topics.get(where.topic);
    const why = ofTopic ? `the topic has ${plural(ofTopic.length, 'partition')}` : `there is no topic ${where.topic}`;
    return ofTopic?.[where.partition] ?? this.#refuse('PARTITION_MISSING', where, `does not exist: ${why}`);
  }

  #add(topic: string, additions: Assignment[]): void {
    const existing = this.#topics.get(topic) ?? [];
    let next = existing.length;
    for (const addition of additions.toSorted((a, b) => a.partition - b.partition)) {
      const [now, first] = [existing[addition.partition], existing[0]];
      if (now && sameOrder(now.replicas, addition.replicas)) continue;
      if (now) this.#refuse('PLAN_OUTDATED', addition, 'is to be added, and exists by now');
      else if (!first) this.#find(addition);
      else if (addition.partition !== next++) this.#refuse('PLAN_OUTDATED', addition, 'would leave a gap in the topic');
      else if (isMoving(first)) this.#refuse('PARTITION_MOVING', addition, 'cannot be added while its topic is moving');
      else if (first.replicas.length !== addition.replicas.length) {
        this.#refuse(
          'PLAN_OUTDATED',
          addition,
          `must have ${plural(first.replicas.length, 'replica')}, as its topic has`,
        );
      } else this.#keep(this.#moveOf(addition, { ...addition, replicas: [], dirs: undefined, bytes: 0 }));
    }
  }

  #change(change: LedChange): void {
    const now = this.#find(change);
    if (!now) return;
    const { before, replicas, topicId } = change;
    const current = settledReplicas(now);
    if (topicId !== undefined && topicId !== this.#ids.get(change.topic)) {
      return this.#refuse('PLAN_OUTDATED', change, 'belongs to a topic that was recreated after the plan was made');
    }
    if (isMoving(now) && !sameOrder(current, replicas)) {
      return this.#refuse('PARTITION_MOVING', change, `is already moving, to ${current.join(',')}`);
    }
    if (before && !sameOrder(current, before) && !sameOrder(current, replicas)) {
      const text = `was on ${before.join(',')} when the plan was made, and is now on ${current.join(',')}`;
      return this.#refuse('PLAN_OUTDATED', change, text);
    }
    this.#keep(this.#moveOf(change, now), now);
  }

  /** A move that is already heading for the target is adopted, from the replicas that it started with. */
  #moveOf(change: LedChange, now: Partition): Move {
    const { topic, partition, replicas: to, before } = change;
    const original = earlierReplicas(now);
    const from = isMoving(now) && before && sameSet(before, original) ? before : original;
    const hasChoice = (id: number) => (this.#brokers.get(id)?.dirs?.length ?? 0) > 1;
    const dirOf = (id: number) => now.dirs?.[now.replicas.indexOf(id)] ?? ANY_DIR;
    return {
      topic,
      partition,
      topicId: this.#ids.get(topic),
      from,
      to,
      fromDirs: change.dirs || from.some(hasChoice) ? from.map(dirOf) : undefined,
      toDirs: change.dirs,
      leaderBefore: now.leader ?? NO_LEADER,
      lead: change.leader ?? to[0] ?? NO_LEADER,
      minIsr: this.#minIsr.get(topic) ?? Math.min(2, to.length),
      bytes: now.bytes,
    };
  }

  #keep(move: Move, now?: Partition): void {
    const { from, to, minIsr } = move;
    if (!sameOrder(from, to)) this.#checkBrokers(move, now);
    if (to.length < Math.min(minIsr, from.length)) {
      const text = `would have ${plural(to.length, 'replica')}, and its min.insync.replicas is ${minIsr}`;
      this.#refuse('BELOW_MIN_ISR', move, text);
    }
    this.#checkDirs(move);
    const leader = this.#brokers.get(move.lead);
    if (leader && !isRunning(leader)) {
      this.#warn(move, `broker ${move.lead} is down, and so cannot be made leader.`);
      move.lead = NO_LEADER;
    }
    const led = move.lead === NO_LEADER || move.lead === move.leaderBefore;
    if (led && sameOrder(from, to) && placementsOf(move).length === 0) return;
    this.#chooseDirs(move);
    this.#moves.push(move);
  }

  #checkBrokers(move: Move, now: Partition | undefined): void {
    const copies = addedBy(move).length > 0;
    for (const id of move.to) {
      const state = this.#brokers.get(id)?.state;
      if (state === 'live') continue;
      if (state === 'cordoned') this.#refuse('BROKER_UNFIT', move, `names broker ${id}, which is cordoned`);
      else if (!move.from.includes(id)) {
        this.#refuse(
          'BROKER_UNFIT',
          move,
          `is to move to broker ${id}, which ${state ? 'is down' : 'the cluster does not show'}`,
        );
      } else if (!sameSet(move.from, move.to)) {
        const text = `broker ${id} is down and keeps its replica, so some Kafka versions will not end the move.`;
        this.#warn(move, `${text} To swap it for another, run "kferry replace ${id} NEW".`);
      }
    }
    if (copies && now?.leader === NO_LEADER) this.#warn(move, 'there is no leader to copy from.');
    for (const id of copies ? move.from : []) {
      const broker = this.#brokers.get(id);
      if (broker && !isRunning(broker)) this.#warn(move, `broker ${id} is down, so only the others are throttled.`);
    }
  }

  #checkDirs(move: Move): void {
    for (const { broker, dir: path } of placementsOf(move)) {
      const dir = this.#disks.dirOn(broker, path);
      const known = this.#brokers.get(broker)?.dirs?.map((each) => each.path);
      const why = dir ? dir.state : known ? `not among its log dirs (${known.join(', ')})` : 'not to be seen';
      if (why) this.#refuse('LOG_DIR_UNFIT', move, `is to go to ${path} on broker ${broker}, which is ${why}`);
    }
  }

  /** Left to itself, a broker takes the dir with the fewest logs, however full. */
  #chooseDirs(move: Move): void {
    const bytes = move.bytes ?? 0;
    const shifting = shiftingBrokers(move);
    move.from.forEach((id, at) => {
      if (move.to.includes(id) && !shifting.includes(id)) return;
      this.#disks.expect(this.#disks.dirOn(id, move.fromDirs?.[at]), -bytes);
    });
    move.to.forEach((id, at) => {
      if (move.from.includes(id) && !shifting.includes(id)) return;
      const named = move.toDirs?.[at] ?? ANY_DIR;
      const dir = this.#disks.dirOn(id, named === ANY_DIR ? undefined : named);
      this.#disks.expect(dir, bytes);
      const choice = (this.#brokers.get(id)?.dirs?.length ?? 0) > 1 && bytes > 0 && dir?.totalBytes !== undefined;
      if (choice) move.toDirs = (move.toDirs ?? move.to.map(() => ANY_DIR)).with(at, dir.path);
    });
  }

  #checkDisks(): void {
    const filling = new Set(
      this.#moves.flatMap((move) => (move.bytes ? [...addedBy(move), ...shiftingBrokers(move)] : [])),
    );
    const before = new Disks((id) => this.#brokers.get(id)?.dirs, diskLimitOf(this.#plan.intent));
    for (const id of filling) {
      for (const dir of this.#brokers.get(id)?.dirs ?? []) {
        const room = this.#disks.roomIn(dir);
        if (room >= Math.min(0, before.roomIn(dir))) continue;
        const limit = `${Math.round(diskLimitOf(this.#plan.intent) * 100)}%`;
        this.#problems.push([
          'DISK_FULL',
          `${dir.path} on broker ${id} would end ${formatBytes(-room)} past ${limit} full.`,
        ]);
      }
    }
  }
}
