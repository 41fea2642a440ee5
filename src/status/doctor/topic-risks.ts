import type { TopicMetadata } from '../../kafka/metadata.ts';
import { type Finding, findingsOf, some } from './finding.ts';

const { warning, problem } = findingsOf('settings');

export const TOPIC_KEYS = [
  'cleanup.policy',
  'max.message.bytes',
  'message.timestamp.type',
  'min.insync.replicas',
  'retention.ms',
  'unclean.leader.election.enable',
] as const;

/** The settings are empty where they could not be read. */
export interface TopicFacts {
  name: string;
  replicas: number;
  leaderless: boolean;
  settings: Partial<Record<(typeof TOPIC_KEYS)[number], string>>;
}

export type TopicRole = 'source' | 'target' | 'state';

interface Risk {
  roles: TopicRole[];
  applies: (topic: TopicFacts) => boolean;
  report: (topics: string) => Finding;
}

const minIsr = ({ settings }: TopicFacts) => Number(settings['min.insync.replicas']);
const unclean = ({ settings }: TopicFacts) => settings['unclean.leader.election.enable'] === 'true';
const set = (setting: string) => `kafka-configs --alter --topic TOPIC --add-config ${setting}`;

const RISKS: Risk[] = [
  {
    roles: ['source', 'target', 'state'],
    applies: ({ leaderless }) => leaderless,
    report: (topics) =>
      problem(`A partition has no leader in ${topics}.`, 'Start a broker that holds it; "kferry describe" lists them.'),
  },
  {
    roles: ['source'],
    applies: unclean,
    report: (topics) =>
      warning(
        `Unclean election is on for ${topics}. One can remove records that were already copied, which stops the partition.`,
        set('unclean.leader.election.enable=false'),
      ),
  },
  {
    roles: ['target'],
    applies: unclean,
    report: (topics) =>
      warning(
        `Unclean election is on for ${topics}. One can lose records that were copied.`,
        set('unclean.leader.election.enable=false'),
      ),
  },
  {
    roles: ['state'],
    applies: unclean,
    report: (topics) =>
      problem(
        `Unclean election is on for ${topics}. One can roll back kferry's state.`,
        set('unclean.leader.election.enable=false'),
      ),
  },
  {
    roles: ['state'],
    applies: ({ settings }) => (settings['cleanup.policy'] ?? 'compact') !== 'compact',
    report: (topics) => problem(`Retention can delete kferry's state in ${topics}.`, set('cleanup.policy=compact')),
  },
  {
    roles: ['state'],
    applies: ({ settings }) => settings['message.timestamp.type'] === 'CreateTime',
    report: (topics) =>
      problem(
        `The broker forgets who owns ${topics}, so two owners can write.`,
        set('message.timestamp.type=LogAppendTime'),
      ),
  },
  {
    roles: ['target'],
    applies: ({ settings }) => settings['message.timestamp.type'] === 'LogAppendTime',
    report: (topics) =>
      warning(`The broker replaces the records' timestamps in ${topics}.`, set('message.timestamp.type=CreateTime')),
  },
  {
    roles: ['target', 'state'],
    applies: ({ replicas }) => replicas < 3,
    report: (topics) =>
      warning(
        `There are fewer than 3 replicas of ${topics}, so losing one broker loses acknowledged writes or stops new ones.`,
        'With three brokers or more: kferry replicas TOPICS 3',
      ),
  },
  {
    roles: ['target', 'state'],
    applies: (topic) => topic.replicas >= 3 && minIsr(topic) < 2,
    report: (topics) =>
      warning(`One replica alone can acknowledge a write to ${topics}.`, set('min.insync.replicas=2')),
  },
  {
    roles: ['target', 'state'],
    applies: (topic) => topic.replicas >= 3 && minIsr(topic) >= topic.replicas,
    report: (topics) => warning(`Writes to ${topics} stop whenever a broker is down.`, set('min.insync.replicas=2')),
  },
];

export function outlineOf({ name, partitions }: TopicMetadata): Omit<TopicFacts, 'settings'> {
  const replicas = partitions.reduce((least, partition) => Math.min(least, partition.replicas.length), Infinity);
  return { name, replicas, leaderless: partitions.some(({ leader }) => leader < 0) };
}

export function judgeTopics(role: TopicRole, topics: readonly TopicFacts[]): Finding[] {
  return RISKS.filter(({ roles }) => roles.includes(role)).flatMap(({ applies, report }) => {
    const names = topics.filter(applies).map(({ name }) => name);
    return names.length > 0 ? report(some('topic', names)) : [];
  });
}

/** What only shows beside the source. */
export function judgeCopies(pairs: readonly { source: TopicFacts; target: TopicFacts }[]): Finding[] {
  const largest = ({ settings }: TopicFacts) => Number(settings['max.message.bytes']);
  const smaller = pairs.filter(({ source, target }) => largest(target) < largest(source));
  if (smaller.length === 0) return [];
  const topics = some('topic', [...new Set(smaller.map(({ target }) => target.name))]);
  const mostBytes = smaller.reduce((most, { source }) => Math.max(most, largest(source)), 0);
  const message = `The source takes larger records than ${topics}. One such record stops its partition.`;
  return [warning(message, set(`max.message.bytes=${mostBytes}`))];
}
