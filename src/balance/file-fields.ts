/** The fields that plan files and snapshot files share, both being Kafka's reassignment JSON at heart. */
import { z } from '../model/zod.ts';
import { isLegalTopicName, partitionName, type TopicPartition } from '../model/topics.ts';
import { ANY_DIR } from './snapshot.ts';

export const wholeNumber = z.int32().nonnegative();
export const byteCount = z.number().nonnegative().max(Number.MAX_SAFE_INTEGER);
export const topicName = z.string().refine(isLegalTopicName, 'is not a legal topic name');
export const brokerIds = z.array(wholeNumber);

export const replicaList = brokerIds
  .min(1, 'lists no broker')
  .refine((ids) => new Set(ids).size === ids.length, 'lists a broker twice');

export const dirList = z.array(
  z.string().refine((dir) => dir === ANY_DIR || /^([/\\]|[A-Za-z]:)/.test(dir), 'must be "any" or an absolute path'),
);

export const partitionFields = { topic: topicName, partition: wholeNumber };
export const assignmentFields = { ...partitionFields, replicas: replicaList, log_dirs: dirList.optional() };

/** The index of the first entry whose partition came before, or -1. */
export function firstRepeat(entries: readonly TopicPartition[]): number {
  const seen = new Map<string, Set<number>>();
  return entries.findIndex(({ topic, partition }) => {
    const numbers = seen.get(topic) ?? new Set();
    if (numbers.has(partition)) return true;
    seen.set(topic, numbers.add(partition));
    return false;
  });
}

export function checkAssignments(
  entries: (TopicPartition & { replicas: number[]; log_dirs?: string[] })[],
  context: z.RefinementCtx,
): void {
  const repeat = firstRepeat(entries);
  const repeated = entries[repeat];
  if (repeated) context.addIssue({ code: 'custom', path: [repeat], message: `${partitionName(repeated)} is repeated` });
  const uneven = entries.findIndex(({ replicas, log_dirs }) => log_dirs && log_dirs.length !== replicas.length);
  if (uneven >= 0) {
    context.addIssue({ code: 'custom', path: [uneven, 'log_dirs'], message: 'must be as long as "replicas"' });
  }
}

/** Undefined when the list names no dir. */
export function namedDirs(dirs: string[] | undefined): string[] | undefined {
  return dirs?.some((dir) => dir !== ANY_DIR) ? dirs : undefined;
}

/** JSON with a line for each item of a top-level list, so that a file can be read, searched and compared. */
export function formatByLine(document: object): string {
  const fields = Object.entries(document)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]: [string, unknown]) =>
      Array.isArray(value) && value.length > 0
        ? `  "${key}": [\n${value.map((item) => `    ${JSON.stringify(item)}`).join(',\n')}\n  ]`
        : `  "${key}": ${JSON.stringify(value)}`,
    );
  return `{\n${fields.join(',\n')}\n}`;
}
