import type { Codec, KafkaRecord } from '../model/records.ts';
import { BatchBuilder } from './builder.ts';

/** Shared by all calls, which are synchronous, so that its buffer is allocated once. */
const builder = new BatchBuilder();

/** A batch of one record or more, with no producer: valid as it is, and ready for `stamp`. */
export function encodeBatch(
  records: readonly (KafkaRecord & { wideTimestamp?: bigint })[],
  codec: Codec = 'none',
): Buffer {
  builder.clear();
  for (const record of records) builder.add(record, record.wideTimestamp);
  return builder.build(codec);
}
