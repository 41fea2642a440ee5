/** A snapshot on disk: our JSON, Kafka's reassignment JSON, or the text of `kafka-topics --describe`. */
import { z } from '../model/zod.ts';
import {
  assignmentFields,
  brokerIds,
  byteCount,
  checkAssignments,
  formatByLine,
  namedDirs,
  topicName,
  wholeNumber,
} from './file-fields.ts';
import { formatVersion, parseJsonFile } from './json-file.ts';
import { BROKER_STATES, NO_LEADER, type Snapshot, withAllBrokers } from './snapshot.ts';
import { isTopicsText, parseTopicsText } from './topics-text.ts';

const rack = z
  .string()
  .nullish()
  .transform((name) => name || undefined);

/** Strict, because a misspelt "rack" or "state" would silently make an unsafe plan. */
const brokerSchema = z.strictObject({
  id: wholeNumber,
  rack,
  state: z.enum(BROKER_STATES).default('live'),
  host: z.string().optional(),
  port: wholeNumber.optional(),
  dirs: z
    .array(
      z.strictObject({
        path: z.string(),
        totalBytes: byteCount.optional(),
        usedBytes: byteCount.optional(),
        state: z.enum(['cordoned', 'offline']).optional(),
      }),
    )
    .optional(),
});

const partitionSchema = z.object({
  ...assignmentFields,
  leader: z.int32().min(NO_LEADER).optional(),
  isr: brokerIds.optional(),
  bytes: byteCount.nullish(),
  adding: brokerIds.optional(),
  removing: brokerIds.optional(),
});

const snapshotSchema = z.object({
  version: formatVersion,
  clusterId: z.string().optional(),
  brokers: z
    .array(brokerSchema)
    .refine((brokers) => new Set(brokers.map(({ id }) => id)).size === brokers.length, 'lists a broker twice')
    .optional(),
  controllers: z.array(z.object({ id: wholeNumber, rack, down: z.boolean().optional() })).optional(),
  topics: z.array(z.object({ name: topicName, id: z.string().optional(), minIsr: wholeNumber.optional() })).optional(),
  partitions: z.array(partitionSchema).superRefine(checkAssignments),
});

/** `text` has no byte-order mark, as `readUserText` returns it. `path` is for errors. */
export function parseSnapshot(text: string, path: string): Snapshot {
  if (isTopicsText(text)) return parseTopicsText(text, path);
  const { clusterId, brokers = [], controllers, topics, ...file } = parseJsonFile(text, path, snapshotSchema);
  const partitions = file.partitions.map(
    ({ topic, partition, replicas, leader, isr, bytes, log_dirs, adding, removing }) => {
      return {
        topic,
        partition,
        replicas,
        leader,
        isr,
        bytes: bytes ?? undefined,
        dirs: namedDirs(log_dirs),
        adding,
        removing,
      };
    },
  );
  // A file that lists its brokers lists all that are there.
  return withAllBrokers({ clusterId, brokers, controllers, topics, partitions }, brokers.length > 0 ? 'dead' : 'live');
}

export function formatSnapshot({ clusterId, brokers, controllers, topics, partitions }: Snapshot): string {
  const entries = partitions.map(({ dirs, ...partition }) => ({ ...partition, log_dirs: dirs }));
  return formatByLine({ version: 1, clusterId, brokers, controllers, topics, partitions: entries });
}
