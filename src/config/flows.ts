import { type KferryError, present, refusal } from '../model/errors.ts';
import type { ClusterConfig, Config, MirrorConfig, Shape } from './config.ts';

/** One mirror's copying from one source to one target. */
export interface Flow {
  mirror: MirrorConfig;
  source: ClusterConfig;
  target: ClusterConfig;
}

export function flowsOf(config: Config): Flow[] {
  return config.mirrors.flatMap((mirror) => hopsOf(mirror.shape).map((hop) => ({ mirror, ...hop })));
}

function hopsOf(shape: Shape): Omit<Flow, 'mirror'>[] {
  const pairs = (sources: readonly ClusterConfig[], targets: readonly ClusterConfig[]) =>
    sources.flatMap((source) => targets.filter((target) => target !== source).map((target) => ({ source, target })));
  if (shape.kind === 'one-way') return pairs(shape.from, shape.to);
  const { clusters } = shape;
  if (shape.kind === 'between') return pairs(clusters, clusters);
  return clusters.map((source, i) => ({ source, target: present(clusters[(i + 1) % clusters.length]) }));
}

/** `standby (eu -> us)`. */
export function flowName({ mirror, source, target }: Flow): string {
  return `${mirror.name} (${source.name} -> ${target.name})`;
}

export function targetTopicName({ mirror, source }: Flow, topic: string): string {
  if (mirror.returns) return mirror.returns.get(topic) ?? topic;
  return mirror.rename?.replace(/\{(source|topic)\}/g, (_, part) => (part === 'topic' ? topic : source.name)) ?? topic;
}

export function sameCluster(source: ClusterConfig, target: ClusterConfig): KferryError {
  return refusal({
    code: 'SOURCE_IS_TARGET',
    message: `The source ${source.name} and the target ${target.name} are the same cluster.`,
    remedy: 'Check both addresses: a mirror copies between two clusters.',
  });
}
