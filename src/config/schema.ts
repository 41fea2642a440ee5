import { z } from '../model/zod.ts';
import { CODECS } from '../model/records.ts';

/** The shape of `kferry.yaml`. `assets/kferry.schema.json` is made from it, so the descriptions show in editors. */

export const CONFIG_VERSION = 1;

const text = z.string().min(1);
const texts = z.union([text, z.array(text)]);
const oneOrMore = z.union([text, z.array(text).min(1)]);
const option = <T extends z.ZodType>(type: T, description: string) => type.optional().describe(description);

const schemaRegistry = z.strictObject({
  url: text,
  username: option(text, 'For basic login.'),
  password: option(text, 'For basic login. Write "${VAR}" to take it from the environment.'),
  token: option(text, 'For bearer login.'),
  tls: z
    .strictObject({
      ca: option(text, 'A PEM file of the authorities to trust.'),
      cert: option(text, "A PEM file of this client's certificate."),
      key: option(text, "A PEM file of this client's key."),
      key_password: text.optional(),
    })
    .optional(),
});

const cluster = z.strictObject({
  bootstrap: oneOrMore.describe('HOST:PORT of one or more brokers.'),
  properties: option(text, 'A Java client.properties for TLS and SASL, relative to this file.'),
  id: option(text, 'The cluster id to expect. It is checked before any write.'),
  region: option(text, 'Where the cluster is. A cluster with no region is outside every region.'),
  require_tls: option(z.boolean(), 'Refuse to connect without TLS.'),
  schema_registry: option(z.union([text, schemaRegistry]), 'A URL, or a URL with its login and TLS files.'),
});

const recordTest = z.strictObject({
  key: option(text, "A regular expression over the record's whole key."),
  header: option(text, "A header's name."),
  field: option(oneOrMore, 'A field of a JSON value: customer.country, or a list of the steps to it.'),
  matches: option(z.union([text, z.number(), z.boolean()]), 'A regular expression over the whole header or field.'),
  not_json: option(z.enum(['stop', 'keep', 'drop']), 'What a field test does with a value that is not JSON.'),
});

const filter = z.strictObject({
  topics: option(oneOrMore, "The topics to filter. The default is all of the mirror's."),
  keep: option(recordTest, 'Copy only the records that pass this test.'),
  drop: option(recordTest, 'Leave out the records that pass this test.'),
});

const mirror = z.strictObject({
  from: option(oneOrMore, 'The source cluster, or several for a hub.'),
  to: option(oneOrMore, 'The target cluster, or several.'),
  between: option(z.array(text).min(2), 'Active-active: each of these clusters copies to every other.'),
  ring: option(z.array(text).min(2), 'Each of these clusters copies to the next, and the last to the first.'),
  topics: option(texts, 'Regular expressions over the whole topic name. With none, nothing is copied.'),
  exclude: option(texts, 'Topics to leave out, whatever "topics" says.'),
  rename: option(text, "The target topic's name, made of {source} and {topic}."),
  groups: option(texts, 'The consumer groups whose offsets are translated.'),
  exclude_groups: option(texts, 'Groups to leave out, whatever "groups" says.'),
  start: option(text, 'beginning (the default), end, or a time such as 2026-03-01T09:00:00Z.'),
  filters: option(z.array(filter), 'A record is copied only if every filter lets it through.'),
  bandwidth: option(text, 'The cap for each flow, such as 50MiB/s.'),
  compress: option(z.enum(CODECS), 'The codec for batches that arrive uncompressed.'),
  replication_factor: option(z.int().min(1).max(32_767), "For new target topics. The default is the source's."),
  sync_settings: option(z.boolean(), "Keep the settings of the topics that kferry created equal to the source's."),
  acls: option(z.boolean(), 'Copy topic ACLs, without write grants on a passive copy.'),
  one_writer_per_key: option(z.boolean(), 'Declares that each key of a compacted topic is written at one site only.'),
  header_mode: option(z.boolean(), "Write and honour Confluent Replicator's __replicator_id header."),
  rewrite_schema_ids: option(
    z.strictObject({ keys: texts.optional(), values: texts.optional() }),
    'The topics whose keys, and whose values, may have their schema ids rewritten.',
  ),
  takeover: option(
    z.strictObject({ mm2_source_alias: option(text, "The source cluster's alias in MirrorMaker 2's config.") }),
    'Go on from where another, stopped mirror was.',
  ),
});

const rule = z.strictObject({
  topics: oneOrMore.describe('Regular expressions over the whole topic name.'),
  stay_in: oneOrMore.describe('The regions that these topics may be in.'),
});

export const configFile = z
  .strictObject({
    $schema: option(text, 'For editors; kferry ignores it.'),
    version: option(z.literal(CONFIG_VERSION), 'The version of this format.'),
    clusters: z.record(z.string(), cluster),
    residency: option(z.array(rule), 'Where topics must stay. These rules outrank every mirror.'),
    mirrors: z.record(z.string(), mirror).optional(),
  })
  .meta({ title: 'kferry.yaml' });

export type ConfigFile = z.infer<typeof configFile>;
export type ClusterEntry = z.infer<typeof cluster>;
export type MirrorEntry = z.infer<typeof mirror>;
export type FilterEntry = z.infer<typeof filter>;

export function jsonSchema() {
  return z.toJSONSchema(configFile, { target: 'draft-7' });
}
