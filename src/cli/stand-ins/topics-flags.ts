import { RE2JS } from 're2js';
import { badValue, type Given, Misuse, parseBrokerIds, repeatsIn, split } from './arguments.ts';

export const TOPICS_FLAGS = {
  '--list': 'list topics',
  '--describe': 'show topics and their partitions',
  '--create': 'create a topic',
  '--alter': 'add partitions to topics',
  '--delete': 'delete topics',
  '--topic <pattern>': 'a regular expression over whole names, or the name to create',
  '--topic-id <id>': 'describe the topic with this id',
  '--partitions <count>': 'how many partitions the topic is to have',
  '--replication-factor <count>': 'how many replicas each partition of a new topic has',
  '--replica-assignment <list>': 'the brokers of every partition, as in 1:2,2:3',
  '--config <name=value>': 'a setting of the new topic; may be repeated',
  '--delete-config <name>': 'has no effect, as in Kafka 4',
  '--if-exists': 'do nothing when no topic matches',
  '--if-not-exists': 'do nothing when the topic exists',
  '--exclude-internal': "leave out Kafka's own topics",
  '--under-replicated-partitions': 'only partitions with a replica out of sync',
  '--unavailable-partitions': 'only partitions with no leader',
  '--under-min-isr-partitions': 'only partitions below min.insync.replicas',
  '--at-min-isr-partitions': 'only partitions at min.insync.replicas',
  '--topics-with-overrides': 'only topics with a setting that is not the default',
  '--partition-size-limit-per-response <count>': 'the most partitions to ask for at once',
};

const ACTIONS = ['alter', 'create', 'describe', 'list', 'delete'] as const;
type Action = (typeof ACTIONS)[number];

export const FILTERS = [
  'under-replicated-partitions',
  'under-min-isr-partitions',
  'at-min-isr-partitions',
  'unavailable-partitions',
] as const;
export type Filter = (typeof FILTERS)[number];

const GOES_WITH: [flag: string, ...actions: Action[]][] = [
  ['config', 'create'],
  ['partitions', 'alter', 'create'],
  ['replication-factor', 'create'],
  ['replica-assignment', 'alter', 'create'],
  ...FILTERS.map((filter): [string, Action] => [filter, 'describe']),
  ['topics-with-overrides', 'describe'],
  ['if-exists', 'alter', 'delete', 'describe'],
  ['if-not-exists', 'create'],
  ['exclude-internal', 'list', 'describe'],
];

export function topicsAction(given: Given): Action {
  return given.action(ACTIONS, '--list, --describe, --create, --alter or --delete');
}

export function checkTopicsFlags(given: Given, namesCluster: boolean): void {
  const action = topicsAction(given);
  if (!namesCluster) throw new Misuse('--bootstrap-server must be specified');
  if (action === 'describe' && given.has('if-exists') && !given.has('topic') && !given.has('topic-id')) {
    throw new Misuse('--topic or --topic-id is required to describe a topic');
  }
  if (action !== 'list' && action !== 'describe') given.require('topic');
  if (action === 'alter' && given.has('config')) {
    throw new Misuse(
      `Option combination "[[config], [bootstrap-server]]" can't be used with option "[alter]" (To alter topic configurations, the kafka-configs tool can be used.)`,
    );
  }
  if (action === 'alter') given.require('partitions');
  for (const [flag, ...actions] of GOES_WITH) if (!actions.includes(action)) given.forbid(flag, [action]);
  if (action === 'create') given.forbid('replica-assignment', ['partitions', 'replication-factor']);
  for (const filter of FILTERS) given.forbid(filter, ['topics-with-overrides']);
}

/** `1:2,2:3` is two partitions of two replicas. */
export function parseAssignment(text: string | undefined): number[][] | undefined {
  if (!text) return undefined;
  const assignment = split(text, ',').map((part) => parseBrokerIds(part, ':'));
  const remedy = 'Give every partition the same number of different brokers, as in 1:2,2:3.';
  for (const [partition, replicas] of assignment.entries()) {
    const repeats = repeatsIn(replicas);
    if (repeats.length > 0) {
      throw badValue(`Partition replica lists may not contain duplicate entries: ${repeats.join()}`, remedy);
    }
    if (replicas.length !== assignment[0]?.length) {
      throw badValue(`Partition ${partition} has different replication factor: [${replicas.join(', ')}]`, remedy);
    }
  }
  return assignment;
}

export function parseSettings(pairs: readonly string[]): Map<string, string> {
  return new Map(
    pairs.map((pair) => {
      const [name, value, more] = split(pair, '=').map((part) => part.trim());
      if (name && value && more === undefined) return [name, value];
      throw badValue(
        'requirement failed: Invalid topic config: all configs to be added must be in the format "key=val".',
        'Give each setting a --config of its own, as in --config retention.ms=3600000.',
      );
    }),
  );
}

/** Undefined for the id of all zeros, which stands for none. */
export function parseTopicId(text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const bytes = Buffer.from(text, 'base64url');
  if (bytes.length === 16) return bytes.some(Boolean) ? bytes.toString('base64url') : undefined;
  throw badValue(
    `Input string \`${text}\` decoded as ${bytes.length} bytes, which is not equal to the expected 16 bytes of a base64-encoded UUID`,
    'Give the TopicId that --describe shows.',
  );
}

export interface TopicChoice {
  /** Set when the pattern is a plain list, which spares reading every topic. */
  names?: string[];
  matches(name: string): boolean;
}

/** Unlike kferry's own patterns, this takes what Kafka's script takes: `orders*` and lookahead included. */
export function parseTopicChoice(text: string | undefined): TopicChoice {
  if (text === undefined) return { matches: () => true };
  const source = text
    .trim()
    .replaceAll(',', '|')
    .replace(/ |^["']+|["']+$/g, '');
  if (/^[\w-]{1,249}(\|[\w-]{1,249})*$/.test(source)) {
    const names = new Set(source.split('|'));
    return { names: [...names], matches: (name) => names.has(name) };
  }
  try {
    if (/\(\?<?[=!]/.test(source)) {
      // Strict syntax refuses what JavaScript would read otherwise than Java, but also these two needless escapes.
      const native = new RegExp(`^(?:${source.replaceAll('\\-', '\\x2d').replaceAll('\\_', '_')})$`, 'u');
      return { matches: (name) => native.test(name) };
    }
    const regex = RE2JS.compile(source);
    return { matches: (name) => regex.matches(name) };
  } catch {
    throw badValue(`${source} is an invalid regex.`, "--topic takes a regular expression, such as 'orders.*'.");
  }
}
