// The defaults and rules are those of Kafka's MirrorMakerConfig, DefaultTopicFilter and DefaultReplicationPolicy.

import type { MirrorEntry } from '../schema.ts';
import { addCluster, type Draft, literal, newDraft, refuseJavaCode, refuseRecordCode, toPattern } from './draft.ts';
import type { PeerKeys } from './keys.ts';

const DEFAULT_EXCLUDE = ['.*[\\-\\.]internal', '.*\\.replica', '__.*'];
/** These are dropped whatever the filters say. */
const ALWAYS_EXCLUDED = ['.*[\\-\\.]internal', '__.*', '\\..*'];
const DEFAULT_EXCLUDE_GROUPS = ['console-consumer-.*', 'connect-.*', '__.*'];

/** An `mm2.properties`. */
export function fromMirrorMaker(keys: PeerKeys): Draft {
  const draft = newDraft();
  const aliases = [...new Set(keys.list('clusters'))];
  for (const alias of aliases)
    addCluster(draft, keys, alias, [`${alias}.`, `${alias}.consumer.`, `${alias}.producer.`, '']);
  for (const from of aliases) {
    for (const to of aliases) {
      const prefix = `${from}->${to}.`;
      if (from !== to && keys.flag(`${prefix}enabled`)) addFlow(draft, keys, { from, to }, [prefix, '']);
    }
  }
  if (draft.mirrors.size === 0) draft.notes.add('No flow is enabled, so there is no mirror.');
  return draft;
}

/** A MirrorSourceConnector on a Connect cluster. */
export function fromMirrorConnector(keys: PeerKeys): Draft {
  const draft = newDraft();
  const from = keys.text('source.cluster.alias') || 'source';
  const to = keys.text('target.cluster.alias') || 'target';
  addCluster(draft, keys, from, ['source.cluster.']);
  addCluster(draft, keys, to, ['target.cluster.', 'producer.override.']);
  addFlow(draft, keys, { from, to }, ['']);
  return draft;
}

function addFlow(draft: Draft, keys: PeerKeys, { from, to }: { from: string; to: string }, prefixes: string[]): void {
  const of = (...names: string[]) => prefixes.flatMap((prefix) => names.map((name) => prefix + name));
  const patterns = (key: string[], otherwise: string[]) =>
    keys.list(...key)?.map((each) => toPattern(keys, key, each)) ?? otherwise;
  refuseRecordCode(keys, of);
  refuseJavaCode(keys, of('topic.filter.class'), /\.DefaultTopicFilter$/i);
  refuseJavaCode(keys, of('replication.policy.class'), /\.(Default|Identity)ReplicationPolicy$/i);

  const keepsNames = /Identity/i.test(keys.text(...of('replication.policy.class')) ?? '');
  const separator = keys.text(...of('replication.policy.separator')) ?? '.';
  // A name that has passed through the target is not sent there again.
  const cycle = keepsNames ? [] : [`(.*${literal(separator)})?${literal(to + separator)}.*`];
  const exclude = [
    ...patterns(of('topics.exclude', 'topics.blacklist'), DEFAULT_EXCLUDE),
    ...ALWAYS_EXCLUDED,
    ...cycle,
  ];
  const mirror: MirrorEntry = { from, to, topics: patterns(of('topics'), ['.*']), exclude: [...new Set(exclude)] };
  if (!keepsNames) mirror.rename = `{source}${separator}{topic}`;
  if (keys.flag(...of('sync.group.offsets.enabled'))) {
    mirror.groups = patterns(of('groups'), ['.*']);
    mirror.exclude_groups = patterns(of('groups.exclude', 'groups.blacklist'), DEFAULT_EXCLUDE_GROUPS);
  }
  mirror.replication_factor = keys.count(...of('replication.factor'));
  if (keys.flag(...of('sync.topic.configs.enabled')) === false) mirror.sync_settings = false;
  mirror.acls = keys.flag(...of('sync.topic.acls.enabled'));
  mirror.takeover = { mm2_source_alias: from };
  draft.mirrors.set(`${from}-to-${to}`, mirror);

  if (mirror.acls === undefined)
    draft.notes.add('MirrorMaker 2 copies ACLs unless told not to. For that, set "acls: true".');
  if (keepsNames && draft.mirrors.has(`${to}-to-${from}`)) {
    draft.notes.add(
      `For a topic that goes both ways under one name, use "between: [${to}, ${from}]": kferry refuses a loop.`,
    );
  }
}
