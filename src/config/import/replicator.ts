import { NAME } from '../names.ts';
import type { MirrorEntry } from '../schema.ts';
import { addCluster, type Draft, literal, newDraft, refuseRecordCode, toPattern } from './draft.ts';
import type { PeerKeys } from './keys.ts';

/** A Confluent Replicator connector. Its two lists hold names, and only `topic.regex` is a pattern. */
export function fromReplicator(keys: PeerKeys): Draft {
  const draft = newDraft();
  addCluster(draft, keys, 'source', ['src.kafka.']);
  addCluster(draft, keys, 'target', ['dest.kafka.', 'producer.override.']);
  refuseRecordCode(keys);

  const regex = keys.text('topic.regex');
  const topics = [
    ...(keys.list('topic.whitelist') ?? []).map(literal),
    ...(regex ? [toPattern(keys, ['topic.regex'], regex)] : []),
  ];
  const mirror: MirrorEntry = {
    from: 'source',
    to: 'target',
    topics,
    exclude: keys.list('topic.blacklist')?.map(literal),
  };
  const format = keys.text('topic.rename.format') || '${topic}';
  if (format !== '${topic}') mirror.rename = format.replaceAll('${topic}', '{topic}');
  if (keys.flag('provenance.header.enable')) mirror.header_mode = true;
  if (keys.flag('topic.config.sync') === false) mirror.sync_settings = false;
  mirror.replication_factor = keys.count('dest.topic.replication.factor');
  mirror.takeover = {};

  const name = keys.text('name') ?? '';
  draft.mirrors.set(NAME.test(name) ? name : 'replicator', mirror);
  if (topics.length === 0) draft.notes.add('Neither topic.whitelist nor topic.regex is set, so nothing is copied.');
  draft.notes.add('To have consumer offsets translated, list the groups under "groups".');
  return draft;
}
