// What `/api/overview` answers. The page is its only reader, so it may change with any release.

import type { LayoutFacts, MoveFacts } from '../status/cluster-facts.ts';
import type { FlowStatus, Problem } from '../status/flows/shapes.ts';

export const HISTORY_MS = 15 * 60_000;

export interface Moment {
  atMs: number;
  flows: [title: string, lagSeconds: number | null, recordsPerSecond: number | null][];
}

/** Its lists are cut short, and `topics` holds only those that match the search. */
export interface FlowBrief extends FlowStatus {
  counts: Record<'topics' | 'matches' | 'partitions' | 'stopped' | 'leftOut' | 'untranslated', number>;
}

/** With neither `layout` nor `problem`, it is still being read. */
export interface ClusterBrief {
  name: string;
  region?: string;
  isDown: boolean;
  problem?: Problem;
  layout?: Omit<LayoutFacts, 'rules' | 'region'>;
  moves?: MoveFacts;
}

export interface Overview {
  atMs: number;
  /** When the flows were read. It is absent until they have been. */
  flowsAtMs?: number;
  flows: FlowBrief[];
  clusters: ClusterBrief[];
  residency: { patterns: string[]; stayIn: readonly string[] }[];
  /** Those after the request's `since`. */
  history: Moment[];
}
