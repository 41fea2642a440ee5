// A mirror looks at every topic every few seconds. The library's decoders would spend most of an idle mirror's CPU
// on that, so these read only what is needed, and nothing of a topic whose settings are byte for byte as before.

import type { Api } from './api.ts';
import { describeConfigsApi, TOPIC } from './configs.ts';
import { metadataApi } from './metadata.ts';
import { WireReader, WireWriter } from './wire.ts';

export interface Listing {
  clusterId: string;
  topics: { errorCode: number; name: string; topicId: string; partitions: { replicaNodes: { length: number } }[] }[];
}

function listOf<T>(reader: WireReader, read: () => T): T[] {
  const items: T[] = [];
  for (let count = reader.length(); count > 0; count--) {
    items.push(read());
    reader.tags();
  }
  return items;
}

export const listingApi: Api<[names: string[] | null, create: false, rights: false], Listing> = {
  ...metadataApi,
  encode([names]) {
    const out = new WireWriter().length(names?.length ?? -1);
    for (const name of names ?? []) out.int64(0).int64(0).topicName(name).noTags();
    return out.int8(0).int8(0).noTags().finish();
  },
  decode(body) {
    const reader = new WireReader(body);
    const skipBrokerList = () => {
      const length = reader.length();
      reader.skip(4 * length);
      return length;
    };
    reader.int32();
    listOf(reader, () => [reader.int32(), reader.string(), reader.int32(), reader.string()]);
    const clusterId = reader.string();
    reader.int32();
    const topics = listOf(reader, () => {
      const topic = { errorCode: reader.int16(), name: reader.string(), topicId: reader.bytes(16).toString('hex') };
      reader.boolean();
      const partitions = listOf(reader, () => {
        // The error, number, leader and epoch; then the replicas, those in sync and those offline.
        reader.skip(14);
        const length = skipBrokerList();
        skipBrokerList();
        skipBrokerList();
        return { replicaNodes: { length } };
      });
      reader.int32();
      return { ...topic, partitions };
    });
    return { clusterId, topics };
  },
};

export interface Described {
  errorCode: number;
  resourceName: string;
  configs: { name: string; value: string | null; configSource: number }[];
}

function readDescribed(reader: WireReader, keep: boolean): Described {
  const text = () => (keep ? reader.string() : (reader.skip(reader.length()), ''));
  const errorCode = reader.int16();
  text();
  reader.skip(1);
  const described: Described = { errorCode, resourceName: reader.string(), configs: [] };
  for (let count = reader.length(); count > 0; count--) {
    const name = text();
    const value = text();
    reader.boolean();
    const configSource = reader.int16() >> 8;
    // No synonyms were asked for, and no documentation, which follows the type.
    reader.skip(2);
    text();
    reader.tags();
    if (keep) described.configs.push({ name, value, configSource });
  }
  reader.tags();
  return described;
}

/** Leaves out the topics that are described by the bytes in `seen`, and puts the others' there. */
export function changedSettingsApi(
  seen: Map<string, Buffer>,
): Api<readonly [readonly { resourceName: string }[]], { results: Described[] }> {
  return {
    ...describeConfigsApi,
    encode([resources]) {
      const out = new WireWriter().length(resources.length);
      for (const { resourceName } of resources) out.int8(TOPIC).topicName(resourceName).length(-1).noTags();
      return out.int8(0).int8(0).noTags().finish();
    },
    decode(body) {
      const reader = new WireReader(body);
      const results: Described[] = [];
      reader.int32();
      for (let count = reader.length(); count > 0; count--) {
        const start = reader.skip(0);
        const { resourceName } = readDescribed(reader, false);
        const bytes = body.subarray(start, reader.skip(0));
        if (seen.get(resourceName)?.equals(bytes)) continue;
        seen.set(resourceName, Buffer.from(bytes));
        results.push(readDescribed(new WireReader(bytes), true));
      }
      return { results };
    },
  };
}
