import { aThirdCompacted, filled, oneToFiveABatch, tenATransaction } from '../mirror/backlogs.ts';
import { drainBenchmark, type DrainRow } from '../mirror/drain.ts';
import { steadyBenchmark } from '../mirror/steady.ts';

const MIB = 2 ** 20;

/** Where the target is what it waits for, MirrorMaker 2's usual queues fill its heap. */
const SHORT_QUEUES = { 'producer.override.buffer.memory': 32 * MIB, 'consumer.max.poll.records': 2000 };

/** On a long link a connection is what is scarce, and MirrorMaker 2 has one for each task. */
const linkTuning = (fetchBytes: number) => ({
  'tasks.max': 12,
  'consumer.max.partition.fetch.bytes': fetchBytes,
  'producer.override.buffer.memory': 32 * MIB,
});

const rows: DrainRow[] = [
  {
    name: 'mirror/lz4',
    summary: 'lz4, 1 kB records, batches of the default size',
    headline: true,
    ...filled('lz4', 1000),
    records: 4_000_000,
    targets: { rate: 2.5, cpu: 15 },
  },
  {
    name: 'mirror/zstd',
    summary: 'zstd, 200 B records, 140 kB batches',
    ...filled('zstd', 200, 150_000),
    records: 20_000_000,
    targets: { rate: 4, cpu: 50 },
  },
  {
    name: 'mirror/uncompressed',
    summary: 'uncompressed, 1 kB records, 16 kB batches',
    ...filled('none', 1000),
    records: 2_000_000,
    tuning: SHORT_QUEUES,
    targets: { rate: 3, cpu: 8 },
  },
  {
    name: 'mirror/singles',
    summary: 'uncompressed, one 200 B record a batch',
    ...filled('none', 200, 0),
    records: 6_000_000,
    targets: { rate: 2, cpu: 5 },
  },
  {
    name: 'mirror/one-partition',
    summary: 'lz4, 1 kB records, one partition, three target replicas',
    ...filled('lz4', 1000),
    partitions: 1,
    replicas: 3,
    records: 1_000_000,
    tuning: { ...SHORT_QUEUES, 'consumer.max.partition.fetch.bytes': 8 * MIB },
    targets: { rate: 2, cpu: 10 },
  },
  {
    name: 'mirror/gzip',
    summary: 'gzip, 1 kB records, batches of the default size',
    ...filled('gzip', 1000),
    records: 800_000,
    targets: { rate: 2.5, cpu: 15 },
  },
  {
    name: 'mirror/snappy',
    summary: 'snappy, 1 kB records, batches of the default size',
    ...filled('snappy', 1000),
    records: 3_000_000,
    targets: { rate: 2.5, cpu: 15 },
  },
  {
    name: 'mirror/small-batches',
    summary: 'lz4, 1 to 5 records of 200 B a batch',
    ...oneToFiveABatch('lz4'),
    records: 2_000_000,
    targets: { rate: 2, cpu: 3 },
  },
  {
    name: 'mirror/transactions',
    summary: 'lz4, 10 records of 200 B a transaction',
    ...tenATransaction('lz4'),
    records: 4_000_000,
    cluster: { properties: { 'add.partitions.to.txn.retry.backoff.ms': 2 } },
    tuning: { 'consumer.isolation.level': 'read_committed' },
    targets: { rate: 2, cpu: 4 },
  },
  {
    name: 'mirror/compacted',
    summary: 'lz4, 200 B records, a third removed by compaction',
    ...aThirdCompacted('lz4'),
    records: 6_000_000,
    cluster: { properties: { 'log.cleaner.dedupe.buffer.size': 128 * MIB } },
    targets: { rate: 2, cpu: 3 },
  },
  {
    name: 'mirror/idle-partitions',
    summary: 'lz4, 1 kB records, on 12 partitions beside 5,000 idle ones',
    ...filled('lz4', 1000),
    idlePartitions: 5000,
    records: 2_000_000,
    targets: { rate: 2, cpu: 5 },
  },
  {
    name: 'mirror/link',
    summary: 'lz4, 1 kB records, a source 100 ms away with default socket buffers',
    ...filled('lz4', 1000),
    // Linux doubles the 100 KiB that a broker asks for.
    link: { roundTripMs: 100, windowBytes: 200 * 1024 },
    records: 1_200_000,
    tuning: linkTuning(2 * MIB),
    targets: { rate: 3, cpu: 10 },
  },
  {
    name: 'mirror/link-raised',
    summary: 'lz4, 1 kB records, a source 100 ms away with 4 MiB socket buffers',
    ...filled('lz4', 1000),
    link: { roundTripMs: 100, windowBytes: 4 * MIB },
    records: 3_000_000,
    tuning: linkTuning(4 * MIB),
    targets: { rate: 3, cpu: 10 },
  },
];

export default [
  ...rows.map(drainBenchmark),
  steadyBenchmark('mirror/latency-200', 200),
  steadyBenchmark('mirror/latency-20000', 20_000),
];
