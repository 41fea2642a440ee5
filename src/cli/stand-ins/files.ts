// The three JSON files of Kafka's scripts. A fault that Kafka has words for is given in them, and its place after.

import { z } from '../../model/zod.ts';
import { partitionFields, topicName } from '../../balance/file-fields.ts';
import { formatVersion, LARGEST_LAYOUT_FILE, parseJsonFile } from '../../balance/json-file.ts';
import type { Assignment } from '../../balance/plan.ts';
import { parsePlan } from '../../balance/plan-file.ts';
import { byPartition } from '../../balance/snapshot.ts';
import { KferryError, refusal } from '../../model/errors.ts';
import { readUserText } from '../../model/files.ts';
import { partitionName, type TopicPartition } from '../../model/topics.ts';
import { badValue, repeatsIn } from './arguments.ts';

export async function readElections(path: string): Promise<TopicPartition[]> {
  const text = await readUserText(path, 'the election file', LARGEST_LAYOUT_FILE);
  const { partitions } = parseJsonFile(text, path, z.object({ partitions: z.array(z.object(partitionFields)) }));
  refuseRepeats('Replica election data contains duplicate partitions', partitions.map(partitionName), path);
  return partitions;
}

export async function readTopicsToMove(path: string): Promise<string[]> {
  const text = await readUserText(path, 'the file of topics to move');
  const schema = z.object({ version: formatVersion, topics: z.array(z.object({ topic: topicName })) });
  const topics = parseJsonFile(text, path, schema).topics.map(({ topic }) => topic);
  refuseRepeats('List of topics to reassign contains duplicate entries', topics, path);
  return topics;
}

function refuseRepeats(problem: string, names: string[], path: string): void {
  const repeats = repeatsIn(names);
  if (repeats.length > 0) throw badValue(`${problem}: [${repeats.join(', ')}]`, `List each once in ${path}.`);
}

/** The targets come sorted. Like Kafka's script, this takes a partition that a plan would add as one that must exist. */
export async function readTargets(path: string): Promise<{ clusterId?: string; targets: Assignment[] }> {
  const text = await readUserText(path, 'the reassignment file', LARGEST_LAYOUT_FILE);
  try {
    const { clusterId, changes, additions } = parsePlan(text, path);
    return { clusterId, targets: [...changes, ...additions].sort(byPartition) };
  } catch (error) {
    const problem = error instanceof KferryError && kafkasObjection(text, path);
    throw problem ? badValue(problem, `${error.message}\n${error.remedy}`) : error;
  }
}

/** Topics of one name are common in two clusters, so even a cancel would otherwise hit moves that are not the plan's. */
export function checkCluster(clusterId: string | undefined, cluster: { id: string }): void {
  if (clusterId === undefined || clusterId === cluster.id) return;
  throw refusal({
    code: 'WRONG_CLUSTER',
    message: `The plan was made for cluster ${clusterId}, not ${cluster.id}`,
    remedy: 'Check the address.',
  });
}

/** Throws the parser's own error for text that is not JSON. */
function kafkasObjection(text: string, path: string): string | undefined {
  const entry = z.object({ ...partitionFields, replicas: z.array(z.int()) });
  const { data } = z.object({ partitions: z.array(entry) }).safeParse(parseJsonFile(text, path, z.unknown()));
  const entries = data?.partitions ?? [];
  if (entries.some(({ replicas }) => replicas.length === 0)) return 'Partition replica list cannot be empty';
  const partitions = repeatsIn(entries.map(partitionName));
  if (partitions.length > 0) return `Partition reassignment contains duplicate topic partitions: ${partitions.join()}`;
  const lists = entries.flatMap((each) => {
    const brokers = repeatsIn(each.replicas);
    return brokers.length > 0 ? `${partitionName(each)} contains multiple entries for ${brokers.join()}` : [];
  });
  return lists.length > 0
    ? `Partition replica lists may not contain duplicate entries: ${lists.join('. ')}`
    : undefined;
}
