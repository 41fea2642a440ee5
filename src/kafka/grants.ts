import { isStateTopic, STATE_TOPIC_PREFIX } from '../model/topics.ts';

/** Kafka's numbers, from `AclOperation`. They are also the bits of a response's authorized operations (KIP-430). */
export const OPERATIONS = {
  Read: 3,
  Write: 4,
  Create: 5,
  Delete: 6,
  Alter: 7,
  Describe: 8,
  DescribeConfigs: 10,
  AlterConfigs: 11,
} as const;

export type Operation = keyof typeof OPERATIONS;
export type Resource = 'topic' | 'group' | 'cluster';

export interface Grant {
  resource: Resource;
  /** Empty for the cluster, and where the name is not known. */
  names: readonly string[];
  operations: readonly Operation[];
}

/** From what a request was `doing`, the right that it takes and the name that it concerns. The first match counts. */
const RIGHTS: [Resource | 'any', RegExp, Operation][] = [
  ['any', /^read the settings of (?:topic (\S+))?/, 'DescribeConfigs'],
  ['any', /^change the settings of (?:topic (\S+))?/, 'AlterConfigs'],
  ['any', /^create topic (\S+)/, 'Create'],
  ['any', /^delete topic (\S+)/, 'Delete'],
  ['topic', /^add partitions to topic (\S+)/, 'Alter'],
  ['topic', /^find (?:topic (\S+)|.*? of (\S+)-\d+)/, 'Describe'],
  ['topic', /^write to (\S+)-\d+/, 'Write'],
  ['topic', /^(?:read topic (\S+)|(?:read|list the producers of|confirm what) (\S+)-\d+|read|commit)/, 'Read'],
  ['group', /^(?:find the coordinator of group (.+) on cluster|read|list)/s, 'Describe'],
  ['group', /^(?:take part in group (.+) on cluster|commit)/s, 'Read'],
  ['cluster', /^(?:list|read|find)/, 'Describe'],
  ['cluster', /^/, 'Alter'],
];

/** The grant that would have let a denied request through, if we can tell. `code` is Kafka's name for the error. */
export function grantFor(code: string, doing: string): Grant | undefined {
  const resource = (['topic', 'group', 'cluster'] as const).find((each) => code.startsWith(each.toUpperCase()));
  for (const [on, pattern, operation] of RIGHTS) {
    const match = on === resource || on === 'any' ? pattern.exec(doing) : undefined;
    if (!match || !resource) continue;
    const name = resource === 'cluster' ? undefined : (match[1] ?? match[2]);
    return { resource, names: name === undefined ? [] : [name], operations: [operation] };
  }
  return undefined;
}

/** The command that makes a grant. The names of kferry's own topics and groups vary, so those go by their prefix. */
export function grantCommand({ resource, names, operations }: Grant, user = 'NAME'): string {
  const ours = names.length > 0 && names.every(isStateTopic);
  const on = ours
    ? [`--${resource} ${STATE_TOPIC_PREFIX} --resource-pattern-type prefixed`]
    : (names.length > 0 ? names : [resource.toUpperCase()]).map((name) => `--${resource} ${shellWord(name)}`);
  return [
    `kafka-acls --add --allow-principal ${shellWord(`User:${user}`)}`,
    ...operations.map((operation) => `--operation ${operation}`),
    ...(resource === 'cluster' ? ['--cluster'] : on),
  ].join(' ');
}

function shellWord(text: string): string {
  return /^[\w.:@/-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
