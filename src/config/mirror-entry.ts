import { present, usageError } from '../model/errors.ts';
import { parsePattern } from '../model/patterns.ts';
import { parseRate } from '../model/units.ts';
import {
  type ClusterConfig,
  MIRROR_DEFAULTS,
  type MirrorConfig,
  type RecordFilter,
  type RecordTest,
  type Shape,
} from './config.ts';
import { named } from './names.ts';
import type { Place } from './place.ts';
import type { FilterEntry, MirrorEntry } from './schema.ts';
import { parseRename, parseStart, parseTopicPattern } from './values.ts';

type Clusters = ReadonlyMap<string, ClusterConfig>;

export function readMirror(name: string, entry: MirrorEntry, place: Place, clusters: Clusters): MirrorConfig {
  const shape = readShape(entry, place, clusters);
  if (shape.kind !== 'one-way' && entry.rename) {
    throw place.at('rename').error(`"${shape.kind}" keeps topic names.`, 'Remove "rename", or use "from" and "to".');
  }
  if (entry.takeover && (shape.kind !== 'one-way' || shape.from.length > 1 || entry.start)) {
    const remedy = 'Give this mirror one "from" cluster and no "start".';
    throw place.at('takeover').error('A takeover goes on from the positions of one source.', remedy);
  }
  const rewrite = place.at('rewrite_schema_ids');
  return {
    name,
    shape,
    topics: place.at('topics').list(entry.topics, parseTopicPattern),
    exclude: place.at('exclude').list(entry.exclude, parseTopicPattern),
    rename: place.at('rename').value(entry.rename, parseRename),
    groups: place.at('groups').list(entry.groups, parsePattern),
    excludeGroups: place.at('exclude_groups').list(entry.exclude_groups, parsePattern),
    start: place.at('start').value(entry.start, parseStart) ?? MIRROR_DEFAULTS.start,
    filters: (entry.filters ?? []).map((filter, i) => readFilter(filter, place.at('filters', i))),
    bandwidthBytesPerSecond: place.at('bandwidth').value(entry.bandwidth, parseRate),
    compress: entry.compress === 'none' ? undefined : entry.compress,
    replicationFactor: entry.replication_factor,
    syncSettings: entry.sync_settings ?? MIRROR_DEFAULTS.syncSettings,
    acls: entry.acls ?? MIRROR_DEFAULTS.acls,
    oneWriterPerKey: entry.one_writer_per_key ?? MIRROR_DEFAULTS.oneWriterPerKey,
    headerMode: entry.header_mode ?? MIRROR_DEFAULTS.headerMode,
    rewriteSchemaIds: {
      keys: rewrite.at('keys').list(entry.rewrite_schema_ids?.keys, parseTopicPattern),
      values: rewrite.at('values').list(entry.rewrite_schema_ids?.values, parseTopicPattern),
    },
    takeover: entry.takeover && { mm2SourceAlias: entry.takeover.mm2_source_alias },
  };
}

function readShape(entry: MirrorEntry, place: Place, known: Clusters): Shape {
  const seen = new Set<ClusterConfig>();
  const clustersOf = (key: 'from' | 'to' | 'between' | 'ring') =>
    place.at(key).list(entry[key], (name) => {
      const cluster = named('cluster', name, known);
      if (seen.has(cluster)) {
        const message = `This mirror names the cluster "${name}" twice.`;
        throw usageError({ code: 'BAD_VALUE', message, remedy: 'A mirror copies between different clusters.' });
      }
      seen.add(cluster);
      return cluster;
    });
  const given = (['from', 'to', 'between', 'ring'] as const).filter((key) => entry[key]).join(' ');
  if (given === 'from to') return { kind: 'one-way', from: clustersOf('from'), to: clustersOf('to') };
  if (given === 'between' || given === 'ring') return { kind: given, clusters: clustersOf(given) };
  throw place.error('This mirror does not have exactly one shape.', 'Give "from" with "to", or "between", or "ring".');
}

function readFilter(entry: FilterEntry, place: Place): RecordFilter {
  if (!entry.keep === !entry.drop)
    throw place.error('A filter either keeps or drops.', 'Give one of "keep" and "drop".');
  const action = entry.keep ? 'keep' : 'drop';
  return {
    topics: entry.topics ? place.at('topics').list(entry.topics, parseTopicPattern) : undefined,
    action,
    test: readTest(present(entry[action]), place.at(action)),
  };
}

function readTest(entry: NonNullable<FilterEntry['keep']>, place: Place): RecordTest {
  const { key, header, field, not_json: notJson } = entry;
  const matches = place.at('matches').value(entry.matches?.toString(), parsePattern);
  if ([key, header, field].filter(Boolean).length === 1) {
    if (field) {
      return {
        on: 'field',
        path: typeof field === 'string' ? field.split('.') : field,
        matches,
        notJson: notJson ?? 'stop',
      };
    }
    if (header && !notJson) return { on: 'header', name: header, matches };
    if (key && !notJson && !matches) return { on: 'key', matches: present(place.at('key').value(key, parsePattern)) };
  }
  throw place.error(
    'This test does not look at exactly one part of a record.',
    'Write { key: PATTERN }, { header: NAME, matches: PATTERN } or { field: PATH, matches: PATTERN }.',
  );
}
