/** A plan on disk is Kafka's reassignment JSON, plus keys that Kafka's tool ignores. */
import { z } from '../model/zod.ts';
import {
  assignmentFields,
  brokerIds,
  byteCount,
  checkAssignments,
  dirList,
  formatByLine,
  namedDirs,
  partitionFields,
  replicaList,
  wholeNumber,
} from './file-fields.ts';
import type { Intent } from './intent.ts';
import { formatVersion, parseJsonFile } from './json-file.ts';
import type { Plan } from './plan.ts';
import { settledReplicas } from './snapshot.ts';

const placing = z.object({
  racks: z.array(z.object({ id: wholeNumber, rack: z.string() })).optional(),
  leadersIn: z.string().optional(),
  diskLimit: z.number().positive().max(1).optional(),
});

const intentSchema: z.ZodType<Intent> = z.discriminatedUnion('kind', [
  placing.extend({
    kind: z.literal('balance'),
    topics: z.string().optional(),
    by: z.enum(['bytes', 'replicas']).optional(),
    tolerance: z.number().nonnegative().optional(),
  }),
  placing.extend({ kind: z.literal('drain'), brokers: brokerIds }),
  placing.extend({ kind: z.literal('replace'), from: wholeNumber, to: wholeNumber }),
  placing.extend({ kind: z.literal('replicas'), topics: z.string(), count: wholeNumber }),
  placing.extend({ kind: z.literal('partitions'), topics: z.string(), count: wholeNumber }),
  placing.extend({ kind: z.literal('elect'), topics: z.string().optional(), partition: wholeNumber.optional() }),
  placing.extend({
    kind: z.literal('spread'),
    topics: z.array(z.string()),
    brokers: brokerIds,
    rackAware: z.boolean(),
  }),
]);

const entrySchema = z
  .object({
    ...assignmentFields,
    add: z.boolean().optional(),
    before: replicaList.optional(),
    dirsBefore: dirList.optional(),
    bytes: byteCount.optional(),
    topicId: z.string().optional(),
    /** A snapshot is a plan too, and lists a moving partition's old and new replicas together. */
    removing: brokerIds.optional(),
  })
  .refine(({ replicas, removing }) => replicas.some((id) => !removing?.includes(id)), 'is left with no replica');

const planSchema = z.object({
  version: formatVersion,
  // Kafka's tool insists that `version` is 1, so our own keys carry a version of their own.
  kferryVersion: formatVersion,
  clusterId: z.string().optional(),
  intent: intentSchema.optional(),
  floor: z.object({ replicas: wholeNumber, bytes: byteCount.optional() }).optional(),
  notes: z.array(z.string()).optional(),
  partitions: z.array(entrySchema).superRefine(checkAssignments),
  elections: z.array(z.object(partitionFields)).default([]),
});

/** `text` has no byte-order mark, as `readUserText` returns it. `path` is for errors. */
export function parsePlan(text: string, path: string): Plan {
  const { clusterId, intent, floor, notes, partitions, elections } = parseJsonFile(text, path, planSchema);
  const plan: Plan = { clusterId, intent, changes: [], additions: [], elections, floor, notes };
  for (const { add, log_dirs, removing, ...entry } of partitions) {
    const replicas = settledReplicas({ ...entry, removing });
    const dirs = namedDirs(log_dirs?.filter((_, at) => replicas.includes(entry.replicas[at]!)));
    (add ? plan.additions : plan.changes).push({ ...entry, replicas, dirs });
  }
  return plan;
}

export function planToJson({ clusterId, intent, floor, notes, changes, additions, elections }: Plan) {
  const partitions = [
    ...changes.map(({ topic, partition, replicas, dirs, before, dirsBefore, bytes, topicId }) => {
      return { topic, partition, replicas, log_dirs: dirs, before, dirsBefore, bytes, topicId };
    }),
    ...additions.map(({ dirs, ...addition }) => ({ ...addition, log_dirs: dirs, add: true })),
  ];
  return { version: 1, kferryVersion: 1, clusterId, intent, floor, notes, partitions, elections };
}

export function formatPlan(plan: Plan): string {
  return `${formatByLine(planToJson(plan))}\n`;
}
