import { plural } from '../../model/units.ts';
import type { Problem } from '../../status/flows/shapes.ts';
import type { ClusterBrief, FlowBrief, Overview } from '../api.ts';

export interface Concern extends Omit<Problem, 'code'> {
  /** The flows and clusters that it is true of. */
  where: string[];
}

type Found = Omit<Problem, 'code'>;

function stopsOf({ stopped, counts }: FlowBrief): Found[] {
  const unlisted = counts.stopped - stopped.length;
  const more = {
    message: `${plural(unlisted, 'more is', 'more are')} stopped.`,
    remedy: 'To list all, run: kferry status --all',
  };
  const stops = [...stopped, ...(unlisted > 0 ? [more] : [])];
  return stops.map((stop) => ({ ...stop, level: 'trouble' }));
}

function ofCluster({ problem, layout, moves }: ClusterBrief): Found[] {
  const { state, stalls = [] } = moves?.run ?? {};
  const interrupted = { message: 'The process that moves partitions is gone.', remedy: 'To go on, run: kferry resume' };
  const ofRun = [
    ...(state === 'interrupted' ? [interrupted] : []),
    ...stalls.map((text) => ({ message: `A move has stalled: ${text}`, remedy: '' })),
  ];
  return [
    ...(problem ? [problem] : []),
    ...(layout?.findings.filter(({ level }) => level === 'trouble') ?? []).map((each) => ({
      ...each,
      level: 'trouble' as const,
    })),
    ...ofRun.map((each): Found => ({ ...each, level: 'trouble' })),
  ];
}

/** Trouble comes first. What is true of several flows, such as a cluster being down, is said once. */
export function concernsOf({ flows, clusters }: Overview): Concern[] {
  const placeOf = ({ mirror, source, target }: FlowBrief) => `${mirror}: ${source} → ${target}`;
  const found = [
    ...clusters.map((cluster) => ({ place: cluster.name, list: ofCluster(cluster) })),
    ...flows.map((flow) => ({ place: placeOf(flow), list: flow.problems })),
    ...flows.map((flow) => ({ place: placeOf(flow), list: stopsOf(flow) })),
  ];
  const byText = new Map<string, Concern>();
  for (const { place, list } of found) {
    for (const { level, message, remedy } of list) {
      const concern = byText.get(message + remedy) ?? { level, message, remedy, where: [] };
      byText.set(message + remedy, concern);
      concern.where.push(place);
    }
  }
  return [...byText.values()].sort((a, b) => Number(b.level === 'trouble') - Number(a.level === 'trouble'));
}
