/** What is to change in a cluster, as plain data. A file in Kafka's reassignment format is a plan with less filled in. */
import type { TopicPartition } from '../model/topics.ts';
import type { Intent } from './intent.ts';

/** A partition and its replicas, the preferred leader first. */
export interface Assignment extends TopicPartition {
  replicas: number[];
  /** The log dir for each of `replicas`, or `ANY_DIR`. */
  dirs?: string[];
}

/** New replicas, a new order or new log dirs for a partition that exists. Its preferred leader is elected afterwards. */
export interface Change extends Assignment {
  /** The replicas when the plan was made. Absent in a file that another tool wrote. */
  before?: number[];
  /** The log dir of each of `before`, where the change names dirs. */
  dirsBefore?: string[];
  /** The size of one replica when the plan was made. */
  bytes?: number;
  topicId?: string;
}

export interface Plan {
  clusterId?: string;
  intent?: Intent;
  changes: Change[];
  /** Partitions to create, in order within each topic. */
  additions: Assignment[];
  /** Partitions that keep their replicas, and whose preferred replica is to take the lead. */
  elections: TopicPartition[];
  /** The least that any plan with the same goals must copy. */
  floor?: { replicas: number; bytes?: number };
  /** What the operator should know before approving, as sentences. */
  notes?: string[];
}

export function isEmptyPlan({ changes, additions, elections }: Plan): boolean {
  return changes.length + additions.length + elections.length === 0;
}

export function sameOrder(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((id, i) => id === b[i]);
}

export function sameSet(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((id) => b.includes(id));
}
