import type { Properties } from '../../src/sandbox/options.ts';

/** What is read back is a string wherever the bytes are UTF-8, and a Buffer elsewhere. */
export type Bytes = string | Uint8Array | null;
export type Isolation = 'read_uncommitted' | 'read_committed';
export type Codec = 'none' | 'gzip' | 'snappy' | 'lz4' | 'zstd';

export interface PartitionRef {
  topic: string;
  partition: number;
}

export interface TopicSpec {
  /** Default 1. */
  partitions?: number;
  /** Default 1. */
  replicas?: number;
  /** The replicas of each partition, in place of the two counts. */
  assignment?: number[][];
  configs?: Properties;
}

export interface TopicDescription {
  name: string;
  id: string;
  /** `leader` is -1 where there is none. */
  partitions: { partition: number; leader: number; replicas: number[]; isr: number[] }[];
}

export interface NewRecord {
  /** Default 0. */
  partition?: number;
  key?: Bytes;
  value?: Bytes;
  headers?: [string, Bytes][];
  /** Default now. May be -1. */
  timestamp?: number;
}

export interface ReadRecord extends Required<NewRecord> {
  offset: number;
  timestampType: 'CreateTime' | 'LogAppendTime';
}

export interface ProducerOptions {
  codec?: Codec;
  /** Any setting of Java's producer. */
  properties?: Properties;
}

export interface ProduceOptions extends ProducerOptions {
  /** One batch for each record, in place of as few as fit. */
  batchEach?: boolean;
  /** `hang` leaves it open for ten minutes. To end one later, use `openProducer`. */
  transaction?: 'commit' | 'abort' | 'hang';
}

export interface NumberedOptions extends ProducerOptions {
  /** The first record's number. Default 0. */
  first?: number;
  count?: number;
  /** Default 100. */
  valueBytes?: number;
  /** Default: as fast as it goes. */
  perSecond?: number;
  /** Taken in turn. Default all. */
  partitions?: number[];
  /** Flushes after each of these counts in turn, which with a long linger sets the batches' sizes. */
  flushAfter?: number[];
  /** Record n has the key `k${n % keys}`. Default: null keys. */
  keys?: number;
  /** Gives each record its own key, but for every nth of a partition, whose key the next one repeats. */
  supersedeEvery?: number;
  /** How far in the past the timestamps lie. */
  ageMs?: number;
  /** Writes in transactions of this many records. */
  perTransaction?: number;
  /** Aborts every nth transaction. */
  abortEvery?: number;
}

export interface NumberedReport {
  sent: number;
  /** Acknowledged and not aborted, ascending. */
  acked: number[];
  /** These may or may not be in the log. */
  failed: number[];
  aborted: number[];
  firstError: string | null;
}

export interface ReadOptions {
  /** Default all. */
  partition?: number;
  /** Default: the log's start. */
  from?: number;
  /** Exclusive. Default: where the log ends now. */
  to?: number;
  /** Default read_uncommitted, as in Kafka. */
  isolation?: Isolation;
  properties?: Properties;
}

export interface MemberOptions {
  /** `consumer` is KIP-848. Default classic. */
  protocol?: 'classic' | 'consumer';
  /** Reads this many records, and then stays in the group without reading. */
  limit?: number;
  /** Default true: commits just after each record that it has read. */
  commit?: boolean;
  isolation?: Isolation;
  properties?: Properties;
}

/** `number` is that of a numbered record, or -1. */
export type SeenRecord = PartitionRef & { offset: number; number: number };

export type GroupOffset = PartitionRef & { offset: number; metadata?: string };

export interface Acl {
  /** Such as `User:alice`. */
  principal: string;
  resource: 'TOPIC' | 'GROUP' | 'CLUSTER' | 'TRANSACTIONAL_ID';
  /** Not needed for the cluster. */
  name?: string;
  prefixed?: boolean;
  /** Such as READ or DESCRIBE_CONFIGS. */
  operation: string;
  deny?: boolean;
}
