import type { Cluster } from '../../kafka/cluster.ts';
import { type Settings, topicSettings } from '../../kafka/configs.ts';
import { BrokerError } from '../../kafka/errors.ts';
import type { TopicMetadata } from '../../kafka/metadata.ts';
import { listReassignments } from '../../kafka/reassignments.ts';
import { eligibleLeaders } from '../../kafka/topic-partitions.ts';
import { createTopics, deleteTopics, growTopics, type Refusals } from '../../kafka/topics.ts';
import { KferryError, present } from '../../model/errors.ts';
import { partitionName } from '../../model/topics.ts';
import { badValue } from './arguments.ts';
import { hashOfText, inHashOrder } from './java-order.ts';
import type { Session } from './script.ts';
import { FILTERS, parseAssignment, parseSettings, parseTopicChoice, parseTopicId } from './topics-flags.ts';
import { MIN_ISR, overridesIn, type PartitionFacts, partitionLine, passes, topicLine } from './topics-text.ts';

const MOST_REPLICAS = 32_767;
const COLLISION_WARNING =
  "WARNING: Due to limitations in metric names, topics with a period ('.') or underscore ('_') could collide. To avoid issues it is best to use either, but not both.";

export async function list(session: Session, cluster: Cluster): Promise<void> {
  session.print((await matching(session, cluster)).map(({ name }) => name).join('\n'));
}

export async function create(session: Session, cluster: Cluster): Promise<void> {
  const { given, signal } = session;
  const name = present(given.text('topic'));
  const [partitions, replicas] = [given.number('partitions'), given.number('replication-factor')];
  const assignment = parseAssignment(given.text('replica-assignment'));
  const settings = parseSettings(given.all('config'));
  if (/[._]/.test(name)) session.print(COLLISION_WARNING);
  const remedy = "Leave the flag out for the cluster's default.";
  if (replicas !== undefined && (replicas < 1 || replicas > MOST_REPLICAS)) {
    throw badValue(`The replication factor must be between 1 and ${MOST_REPLICAS} inclusive`, remedy);
  }
  if (partitions !== undefined && partitions < 1) throw badValue('The partitions must be greater than 0', remedy);
  if (name === '') throw badValue('Topic name is invalid: the empty string is not allowed', 'Give --topic a name.');

  const topic = { name, partitions: partitions ?? -1, replicationFactor: replicas ?? -1, assignment, settings };
  const refusals = await createTopics(cluster, [topic], signal);
  if (given.has('if-not-exists') && refusals.get(name)?.code === 'TOPIC_ALREADY_EXISTS') return;
  throwFirst(refusals);
  session.print(`Created topic ${name}.`);
}

export async function alter(session: Session, cluster: Cluster): Promise<void> {
  const partitions = present(session.given.number('partitions'));
  const assignment = parseAssignment(session.given.text('replica-assignment'));
  const growths = (await existing(session, cluster)).map((topic) => ({
    name: topic.name,
    partitions,
    assignment: assignment?.slice(topic.partitions.length),
  }));
  throwFirst(await growTopics(cluster, growths, session.signal));
}

export async function remove(session: Session, cluster: Cluster): Promise<void> {
  const names = (await existing(session, cluster)).map(({ name }) => name);
  if (names.length > 0) throwFirst(await deleteTopics(cluster, names, session.signal));
}

export async function describe(session: Session, cluster: Cluster): Promise<void> {
  const { given, signal } = session;
  if (given.has('if-exists') && given.has('topic') && given.has('topic-id')) {
    session.print(
      'Only topic id will be used when both --topic and --topic-id are specified and topicId is not Uuid.ZERO_UUID',
    );
  }
  const id = parseTopicId(given.text('topic-id'));
  const [topics, moves] = await Promise.all([
    existing(session, cluster, id),
    listReassignments(cluster, { signal }).catch(unlessDenied),
  ]);
  const filters = FILTERS.filter((filter) => given.has(filter));
  const settings = await settingsOf(cluster, topics, filters, signal);
  const ordered = inHashOrder(topics, ({ name }) => hashOfText(name), topics.length);
  const shown = ordered.flatMap((topic) => {
    const { name } = topic;
    const all = topic.partitions.map((partition): PartitionFacts => {
      const move = moves?.get(partitionName({ topic: name, partition: partition.partition }));
      return { topic: name, move, ...partition };
    });
    if (filters.length > 0) {
      const partitions = all.filter((each) => filters.some((filter) => passes(filter, each, settings.get(name))));
      return [{ topic, heading: [], partitions }];
    }
    const overrides = overridesIn(settings.get(name));
    const heading = [topicLine(topic, present(all[0]), overrides)];
    if (!given.has('topics-with-overrides')) return [{ topic, heading, partitions: all }];
    return overrides.length > 0 ? [{ topic, heading, partitions: [] }] : [];
  });

  // Kafka's script looks a topic id up with Metadata, which does not tell of eligible leaders.
  const detailed = shown.flatMap(({ topic, partitions }) => (partitions.length > 0 ? topic : []));
  const limit = given.number('partition-size-limit-per-response');
  const options = { pagePartitions: limit === undefined ? undefined : Math.max(1, limit), signal };
  const eligible = id ? undefined : await eligibleLeaders(cluster, detailed, options);
  const lines = shown.flatMap(({ heading, partitions }) => [
    ...heading,
    ...partitions.map((each) => partitionLine(each, eligible ? eligible.get(partitionName(each)) : 'unknown')),
  ]);
  if (lines.length > 0) session.print(lines.join('\n'));
}

/** Only the settings that the filters need, or all of them for the topic lines. */
async function settingsOf(cluster: Cluster, topics: TopicMetadata[], filters: string[], signal: AbortSignal) {
  const found = new Map<string, Settings>();
  if (filters.length > 0 && !filters.some((filter) => filter.includes('min-isr'))) return found;
  const names = topics.map(({ name }) => name);
  const keys = filters.length > 0 ? [MIN_ISR] : undefined;
  for (const [name, settings] of await topicSettings(cluster, names, { keys, signal })) {
    if (!(settings instanceof BrokerError)) found.set(name, settings);
    // A topic that was deleted a moment ago is no reason to hide the others.
    else if (settings.code !== 'UNKNOWN_TOPIC_OR_PARTITION') throw inBrokersWords(settings);
  }
  return found;
}

/** In order of their names. */
async function matching({ given, signal }: Session, cluster: Cluster, id?: string): Promise<TopicMetadata[]> {
  const choice = parseTopicChoice(id ? undefined : given.text('topic'));
  const { topics } = await cluster.metadata(choice.names ?? 'all', signal);
  return [...topics.values()]
    .filter((topic) => (id ? topic.id === id : choice.matches(topic.name)))
    .filter(({ internal }) => !(internal && given.has('exclude-internal')))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

async function existing(session: Session, cluster: Cluster, id?: string): Promise<TopicMetadata[]> {
  const topics = await matching(session, cluster, id);
  const asked = id ?? session.given.text('topic');
  if (topics.length > 0 || !asked || session.given.has('if-exists')) return topics;
  throw new KferryError({
    code: 'NO_SUCH_TOPIC',
    message: `${id ? 'TopicId' : 'Topic'} '${asked}' does not exist as expected`,
    remedy: '--list shows the topics that you may see. With --if-exists, a missing one is no error.',
  });
}

function unlessDenied(error: unknown): undefined {
  if (!(error instanceof BrokerError && error.denied)) throw error;
}

function inBrokersWords(cause: BrokerError, all = [cause]): KferryError {
  const remedy = [...all.map(({ message }) => message), ...(cause.denied || cause.retriable ? [cause.remedy] : [])];
  return new KferryError({ code: cause.code, message: cause.reason, remedy: remedy.join('\n'), cause });
}

function throwFirst(refusals: Refusals): void {
  const all = [...refusals.values()];
  if (all[0]) throw inBrokersWords(all[0], all);
}
