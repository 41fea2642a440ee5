import type { KafkaRecord } from '../model/records.ts';
import { KferryError } from '../model/errors.ts';

/**
 * The topic that a subject is named after: `TOPIC-key`, `TOPIC-value` or `TOPIC-RECORD`. A record's name has no dash,
 * so a subject without one is named after a record alone, or is a file that others refer to.
 */
export function topicOfSubject(subject: string): string | undefined {
  return /^([\w.-]+)-(?:key|value|[A-Za-z_][\w.]*)$/.exec(subject)?.[1];
}

export function renameSubject(subject: string, rename: (topic: string) => string): string {
  const topic = topicOfSubject(subject);
  return topic === undefined ? subject : rename(topic) + subject.slice(topic.length);
}

/** Confluent's framing: a zero byte, then the schema's id in four. */
export function schemaIdOf(payload: Buffer | null): number | undefined {
  return payload && payload.length >= 5 && payload[0] === 0 ? payload.readInt32BE(1) : undefined;
}

export type Part = 'key' | 'value';

/** Puts the target's schema ids in place of the source's. A payload without the framing is left as it is. */
export function rewriteIds(record: KafkaRecord, parts: readonly Part[], ids: ReadonlyMap<number, number>): KafkaRecord {
  const rewritten = { ...record };
  for (const part of parts) {
    const payload = record[part];
    const id = schemaIdOf(payload);
    if (!payload || id === undefined) continue;
    const targetId = ids.get(id);
    if (targetId === undefined) {
      const message = `its ${part} names schema ${id}, which is in none of the topic's subjects`;
      throw new KferryError({
        code: 'SCHEMA_UNKNOWN',
        message,
        remedy: 'Register that schema under a subject of the topic.',
      });
    }
    const copy = Buffer.from(payload);
    copy.writeInt32BE(targetId, 1);
    rewritten[part] = copy;
  }
  return rewritten;
}
