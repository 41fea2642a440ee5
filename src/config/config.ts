import type { Pattern } from '../model/patterns.ts';
import type { Codec } from '../model/records.ts';

/** A checked `kferry.yaml`, or its equal from flags. Paths are absolute and regions are in lower case. */
export interface Config {
  clusters: ReadonlyMap<string, ClusterConfig>;
  residency: readonly ResidencyRule[];
  mirrors: readonly MirrorConfig[];
}

export interface ClusterConfig {
  /** For people only; a cluster given by flags is named after its address. Clusters are told apart by id. */
  name: string;
  /** `HOST:PORT`, or several with commas between. */
  bootstrap: string;
  /** The path of a Java `client.properties`. */
  properties?: string;
  /** The cluster id to expect. */
  id?: string;
  region?: string;
  requireTls: boolean;
  schemaRegistry?: SchemaRegistryConfig;
}

export interface SchemaRegistryConfig {
  /** Without a login and without a closing slash, so it is safe to print. */
  url: string;
  login?: { kind: 'basic'; username: string; password: string } | { kind: 'bearer'; token: string };
  /** `ca`, `cert` and `key` are paths of PEM files. */
  tls?: { ca?: string; cert?: string; key?: string; keyPassword?: string };
}

export interface ResidencyRule {
  topics: readonly Pattern[];
  stayIn: readonly string[];
}

export type Shape =
  | { kind: 'one-way'; from: readonly ClusterConfig[]; to: readonly ClusterConfig[] }
  | { kind: 'between' | 'ring'; clusters: readonly ClusterConfig[] };

/** Where a route begins, for the topics and partitions that exist when its mirror first runs. */
export type Start = 'beginning' | 'end' | { timestampMs: number };

/** With no `matches`, a header or field only has to be there. */
export type RecordTest =
  | { on: 'key'; matches: Pattern }
  | { on: 'header'; name: string; matches?: Pattern }
  | { on: 'field'; path: readonly string[]; matches?: Pattern; notJson: 'stop' | 'keep' | 'drop' };

export interface RecordFilter {
  /** Source topics; undefined means all of the mirror's. */
  topics?: readonly Pattern[];
  action: 'keep' | 'drop';
  test: RecordTest;
}

export interface MirrorConfig {
  /** Legal inside a topic name. */
  name: string;
  shape: Shape;
  topics: readonly Pattern[];
  exclude: readonly Pattern[];
  /** A template of `{source}` and `{topic}`. */
  rename?: string;
  groups: readonly Pattern[];
  excludeGroups: readonly Pattern[];
  start: Start;
  filters: readonly RecordFilter[];
  /** The cap for each flow. */
  bandwidthBytesPerSecond?: number;
  compress?: Exclude<Codec, 'none'>;
  /** For the topics that the mirror creates, in place of the source's. */
  replicationFactor?: number;
  syncSettings: boolean;
  acls: boolean;
  /** The user's word that each key of a compacted topic is written at one site only. */
  oneWriterPerKey: boolean;
  /** Writes and honours Confluent Replicator's `__replicator_id` header. */
  headerMode: boolean;
  /** The source topics whose keys, and whose values, may have their schema ids rewritten. */
  rewriteSchemaIds: { keys: readonly Pattern[]; values: readonly Pattern[] };
  /** Goes on from where a stopped MirrorMaker 2 was, which knew the source by this alias. */
  takeover?: { mm2SourceAlias?: string };
  /**
   * Set by failback, and by no file: the mirror takes exactly these source topics back to these target topics, with
   * only the records that were born in its source.
   */
  returns?: ReadonlyMap<string, string>;
}

/** What a mirror does when told only its name, shape and topics. */
export const MIRROR_DEFAULTS = {
  exclude: [],
  groups: [],
  excludeGroups: [],
  start: 'beginning',
  filters: [],
  syncSettings: true,
  acls: false,
  oneWriterPerKey: false,
  headerMode: false,
  rewriteSchemaIds: { keys: [], values: [] },
} satisfies Partial<MirrorConfig>;
