import { Counter, Gauge, Registry } from 'prom-client';

const FLOW = ['mirror', 'source', 'target'];
const TOPIC = [...FLOW, 'topic'];
const CLUSTER = ['cluster'];

/** Every metric, less its prefix `kferry_`. One that ends in `_total` is a counter. */
export const METRICS = {
  mirror_lag_seconds: [TOPIC, 'Time since the target was last known to be complete.'],
  mirror_lag_records: [TOPIC, 'Source offsets that are not copied yet.'],
  mirror_records_total: [TOPIC, 'Records that this process has copied.'],
  mirror_bytes_total: [TOPIC, 'Bytes of batches that this process has copied.'],
  mirror_topic_held: [TOPIC, '1 for a topic that is paused or failed over.'],
  mirror_held: [FLOW, '1 for a flow whose every topic is paused or failed over.'],
  mirror_stopped_partitions: [FLOW, 'Partitions that copy nothing until somebody acts.'],
  mirror_blocked_topics: [FLOW, 'Topics that cannot be copied at all.'],
  mirror_group_sync_age_seconds: [FLOW, 'Time since consumer groups were last translated.'],
  mirror_topics_written_after_failover: [FLOW, 'Failed-over source topics that producers still write to.'],
  mirror_fetched_bytes_total: [FLOW, 'Bytes of batches that this process has fetched from the source.'],
  mirror_sent_bytes_total: [FLOW, 'Bytes of batches that this process has sent to the target.'],
  mirror_shards: [FLOW, "How many of the flow's 12 shards this process holds."],
  mirror_retrying: [FLOW, '1 while this process retries a fault that has lasted.'],
  mirror_workers: [FLOW, 'Live workers, as the target shows them.'],
  cluster_reachable: [CLUSTER, '1 if the cluster answers this process.'],
  move_bytes_left: [CLUSTER, 'Bytes left to move between brokers.'],
  move_partitions_left: [CLUSTER, 'Partitions left to move between brokers.'],
  move_stalled: [CLUSTER, "1 if kferry's run has stalled, or its process has died."],
} as const satisfies Record<string, [labels: string[], help: string]>;

export type Figures = Partial<Record<keyof typeof METRICS, number>>;

/** A figure that is not known is left out. */
export interface Series {
  labels: Record<string, string>;
  figures: Figures;
}

export async function renderMetrics(all: readonly Series[]): Promise<{ text: string; type: string }> {
  const registry = new Registry();
  for (const [key, [labelNames, help]] of Object.entries(METRICS)) {
    const definition = { name: `kferry_${key}`, help, labelNames, registers: [registry] };
    const metric = key.endsWith('_total') ? new Counter(definition) : new Gauge(definition);
    for (const { labels, figures } of all) {
      const value = figures[key as keyof Figures];
      if (value !== undefined) metric.inc(labels, value);
    }
  }
  return { text: await registry.metrics(), type: registry.contentType };
}
