import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { usageError } from '../model/errors.ts';
import { type Pattern, parsePattern } from '../model/patterns.ts';
import { type ClusterConfig, MIRROR_DEFAULTS, type MirrorConfig } from './config.ts';
import { sameCluster } from './flows.ts';
import { NAME, NAME_RULE } from './names.ts';
import { plainBootstrap, parseTopicPattern } from './values.ts';

/** A cluster known only by its address. */
export function clusterAt(address: string, properties?: string): ClusterConfig {
  const bootstrap = plainBootstrap(address);
  return { name: bootstrap, bootstrap, properties: properties && resolve(properties), requireTls: false };
}

/** As in Kafka's tools, a comma separates patterns, unless it is part of one: `a{1,3}`, `[,;]`, `\,`. */
export function parsePatternList(lists: readonly string[] = [], parse = parsePattern): Pattern[] {
  const parts = (list: string) => list.match(/(?:\\.|\{[^{}]*\}|\[[^[\]]*\]|[^,])+/gs) ?? [''];
  return lists.flatMap(parts).map((source) => parse(source.trim()));
}

export function parseTopicList(lists?: readonly string[]): Pattern[] {
  return parsePatternList(lists, parseTopicPattern);
}

export interface OneWayChoice {
  name?: string;
  topics?: readonly string[];
  exclude?: readonly string[];
  groups?: readonly string[];
}

export function oneWayMirror(source: ClusterConfig, target: ClusterConfig, choice: OneWayChoice): MirrorConfig {
  if (source.bootstrap === target.bootstrap) throw sameCluster(source, target);
  const topics = parseTopicList(choice.topics);
  const name = choice.name ?? nameAfter(topics);
  if (!NAME.test(name)) {
    throw usageError({ code: 'BAD_VALUE', message: `"${name}" cannot name a mirror.`, remedy: `Use ${NAME_RULE}.` });
  }
  return {
    ...MIRROR_DEFAULTS,
    name,
    shape: { kind: 'one-way', from: [source], to: [target] },
    topics,
    exclude: parseTopicList(choice.exclude),
    groups: parsePatternList(choice.groups),
  };
}

/** Readable, and different for different patterns: `orders`, `orders-1f0c9a7e` for `orders.*`. */
function nameAfter(topics: readonly Pattern[]): string {
  const text = topics
    .map((pattern) => pattern.source)
    .toSorted()
    .join(',');
  if (NAME.test(text)) return text;
  const words =
    text
      .match(/[A-Za-z0-9]+/g)
      ?.join('-')
      .slice(0, 40) ?? 'topics';
  return `${words}-${createHash('sha256').update(text).digest('hex').slice(0, 8)}`;
}
