// The words that the command and the page both use for a flow's figures.

import type { Bottleneck } from '../mirror/report.ts';
import { formatCount, formatDuration } from '../model/units.ts';
import type { FlowStatus, Pace } from './flows/shapes.ts';

const UNKNOWN = '-';

export const BOTTLENECKS: Record<Bottleneck, string> = {
  source: 'the source',
  target: 'the target',
  bandwidth: 'its bandwidth cap',
  'open-transaction': 'an open transaction',
};

export const stateText = (state: string) => state.replace('-', ' ');

export function secondsText(seconds: number | undefined): string {
  if (seconds === undefined) return UNKNOWN;
  return seconds < 1 ? `${Number(seconds.toFixed(1))}s` : formatDuration(1000 * seconds);
}

export function backlogText({ lagRecords, lagIsLowerBound }: Partial<Pace>): string {
  return lagRecords === undefined ? UNKNOWN : `${lagIsLowerBound ? '≥ ' : ''}${formatCount(lagRecords)}`;
}

export function rateText({ recordsPerSecond }: Partial<Pace>): string {
  return recordsPerSecond === undefined ? UNKNOWN : `${formatCount(Math.ceil(recordsPerSecond))}/s`;
}

export function flowTitle({ mirror, source, target }: Pick<FlowStatus, 'mirror' | 'source' | 'target'>): string {
  return `${mirror} (${source} -> ${target})`;
}
