import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { unescape } from 'node:querystring';
import { checkShape } from './check-shape.ts';
import type { ClusterConfig, Config, SchemaRegistryConfig } from './config.ts';
import { ConfigDocument, type Environment } from './document.ts';
import { readMirror } from './mirror-entry.ts';
import { Place } from './place.ts';
import type { ClusterEntry } from './schema.ts';
import { plainBootstrap, parseRegion, parseTopicPattern } from './values.ts';

/** Reads the text of a `kferry.yaml`. `file` names it in errors, and its paths are relative to it. */
export function parseConfig(text: string, file: string, environment: Environment): Config {
  const document = new ConfigDocument(file, text, environment);
  const entries = checkShape(document);
  const root = new Place(document, []);
  const locate = (path?: string) => path && resolve(dirname(file), path.replace(/^~(?=\/)/, homedir));

  const clusters = new Map<string, ClusterConfig>();
  for (const [name, entry] of Object.entries(entries.clusters)) {
    clusters.set(name, readCluster(name, entry, root.at('clusters').named(name), locate));
  }
  return {
    clusters,
    residency: (entries.residency ?? []).map((rule, i) => ({
      topics: root.at('residency', i, 'topics').list(rule.topics, parseTopicPattern),
      stayIn: root.at('residency', i, 'stay_in').list(rule.stay_in, parseRegion),
    })),
    mirrors: Object.entries(entries.mirrors ?? {}).map(([name, entry]) =>
      readMirror(name, entry, root.at('mirrors').named(name), clusters),
    ),
  };
}

type Locate = (path?: string) => string | undefined;

function readCluster(name: string, entry: ClusterEntry, place: Place, locate: Locate): ClusterConfig {
  const registry = place.at('schema_registry');
  const schemaRegistry = entry.schema_registry
    ? readSchemaRegistry(entry.schema_registry, registry, locate)
    : undefined;
  if (entry.require_tls && schemaRegistry?.url.startsWith('http:')) {
    throw registry
      .at('url')
      .error('This cluster has require_tls, but its schema registry has an http URL.', 'Use https.');
  }
  return {
    name,
    bootstrap: place.at('bootstrap').list(entry.bootstrap, plainBootstrap).join(','),
    properties: locate(entry.properties),
    id: entry.id,
    region: place.at('region').value(entry.region, parseRegion),
    requireTls: entry.require_tls ?? false,
    schemaRegistry,
  };
}

function readSchemaRegistry(
  given: NonNullable<ClusterEntry['schema_registry']>,
  place: Place,
  locate: Locate,
): SchemaRegistryConfig {
  const entry = typeof given === 'string' ? { url: given } : given;
  const url = URL.parse(entry.url);
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash) {
    throw place.at('url').error('This is not the URL of a schema registry.', 'Write it as https://HOST:PORT.');
  }
  const username = entry.username ?? (unescape(url.username) || undefined);
  const password = entry.password ?? (unescape(url.password) || undefined);
  if ((username === undefined) !== (password === undefined) || (username && entry.token)) {
    throw place.error('This login is incomplete or ambiguous.', 'Give "username" with "password", or "token" alone.');
  }
  const { tls, token } = entry;
  if (tls && url.protocol === 'http:') throw place.at('tls').error('"tls" is set for an http URL.', 'Use https.');
  if (!tls?.cert !== !tls?.key) throw place.at('tls').error('"cert" and "key" go together.', 'Give both or neither.');
  const basic = username && password ? ({ kind: 'basic', username, password } as const) : undefined;
  return {
    url: url.origin + url.pathname.replace(/\/$/, ''),
    login: token ? { kind: 'bearer', token } : basic,
    tls: tls && { ca: locate(tls.ca), cert: locate(tls.cert), key: locate(tls.key), keyPassword: tls.key_password },
  };
}
