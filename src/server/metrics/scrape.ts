import type { ClusterConfig, Config } from '../../config/config.ts';
import { type Flow, flowName } from '../../config/flows.ts';
import { KferryError } from '../../model/errors.ts';
import type { FlowStatus } from '../../status/mirror-status.ts';
import type { Lookout } from '../lookout.ts';
import type { Figures, Series } from './render.ts';
import { flowSeries, TopicLabels } from './flow-series.ts';
import type { WorkerMeter } from './worker-meter.ts';

/** A worker has figures of its own to give, so it waits little for a cluster. Prometheus waits 10 s in all. */
const WORKER_PATIENCE_MS = 1000;
const PATIENCE_MS = 7000;

export async function scrapeWorker(lookout: Lookout, meter: WorkerMeter, flows: readonly Flow[]): Promise<Series[]> {
  const running = flows.filter((flow) => meter.runs(flowName(flow)));
  const ofFlow = async (flow: Flow) => {
    const notes = await lookout.notes(flow, WORKER_PATIENCE_MS);
    return meter.series(flowName(flow), notes, flow.mirror.groups.length > 0);
  };
  const clusters = new Set(running.flatMap(({ source, target }) => [source, target]));
  const ofClusters = [...clusters].map((cluster) => clusterSeries(lookout, cluster, WORKER_PATIENCE_MS));
  return (await Promise.all([...running.map(ofFlow), ...ofClusters])).flat();
}

/** The view from outside, which also sees a mirror that is dead. */
export async function scrapeClusters(lookout: Lookout, { clusters }: Config): Promise<Series[]> {
  const [mirrors, ...ofClusters] = await Promise.all([
    lookout.mirrors(PATIENCE_MS),
    ...clusters.values().map((cluster) => clusterSeries(lookout, cluster, PATIENCE_MS)),
  ]);
  return [...(mirrors?.flows.flatMap(statusSeries) ?? []), ...ofClusters.flat()];
}

function statusSeries(flow: FlowStatus): Series[] {
  const { state, workers, groups, alarms } = flow;
  if (state === 'unknown') return [];
  const figures: Figures = {
    mirror_workers: workers.length,
    mirror_held: Number(state === 'paused' || state === 'failed-over'),
    mirror_group_sync_age_seconds: state === 'failed-over' ? undefined : groups?.ageSeconds,
    mirror_topics_written_after_failover: alarms.length,
  };
  const topics = flow.topics.map((each) => ({
    ...each,
    isHeld: each.state === 'paused' || each.state === 'failed-over',
  }));
  return flowSeries({ ...flow, figures, topics }, new TopicLabels());
}

async function clusterSeries(lookout: Lookout, cluster: ClusterConfig, patienceMs: number): Promise<Series[]> {
  const [failure, moves] = await Promise.all([
    lookout.failure(cluster, patienceMs),
    lookout.moves(cluster, patienceMs),
  ]);
  const known = moves instanceof KferryError ? undefined : moves;
  const figures: Figures = {
    cluster_reachable: failure === undefined ? undefined : Number(failure === null),
    move_bytes_left: known?.bytesLeft,
    move_partitions_left: known?.partitionsLeft,
    move_stalled: known && Number(known.run?.state === 'interrupted' || Boolean(known.run?.stalls.length)),
  };
  return [{ labels: { cluster: cluster.name }, figures }];
}
