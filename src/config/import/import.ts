import { Document, isScalar, visit } from 'yaml';
import { KferryError, usageError } from '../../model/errors.ts';
import { parseConfig } from '../parse.ts';
import type { Draft } from './draft.ts';
import { PeerKeys } from './keys.ts';
import { fromMirrorConnector, fromMirrorMaker } from './mirror-maker.ts';
import { fromReplicator } from './replicator.ts';

export interface Imported {
  /** A `kferry.yaml`, which has the two lists below as comments. */
  text: string;
  notes: string[];
  /** The keys that have no equivalent. */
  notCarried: string[];
}

/** Turns the config of MirrorMaker 2 or Replicator into one that selects and names the same topics. It holds no secret. */
export function importConfig(text: string, path: string): Imported {
  const keys = new PeerKeys(path, text);
  const draft = draftOf(keys);
  const notes = [
    ...draft.notes,
    'A topic whose name starts with _, such as _schemas, is copied only if "topics" lists it exactly.',
  ];
  const notCarried = keys.unread;
  const document = new Document({ clusters: draft.clusters, mirrors: draft.mirrors }, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow = true;
      for (const item of list.items) if (isScalar(item)) item.type = 'QUOTE_SINGLE';
    },
  });
  const lines = [
    ...notes,
    ...(notCarried.length > 0 ? ['', 'Not carried over:', ...notCarried.map((key) => `  ${key}`)] : []),
  ];
  document.commentBefore = lines.map((line) => ` ${line}`).join('\n');
  const yaml = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  checkResult(yaml, path);
  return { text: yaml, notes, notCarried };
}

function draftOf(keys: PeerKeys): Draft {
  const connector = keys.text('connector.class') ?? '';
  if (/(^|\.)ReplicatorSource(Connector)?$/i.test(connector)) return fromReplicator(keys);
  if (/(^|\.)MirrorSource(Connector)?$/i.test(connector)) return fromMirrorConnector(keys);
  if (connector) {
    throw keys.wrong(
      ['connector.class'],
      'is not a connector that copies records',
      'Give the MirrorSourceConnector, or the ReplicatorSourceConnector.',
    );
  }
  if (keys.find('clusters')) return fromMirrorMaker(keys);
  if (keys.find('topic.whitelist', 'topic.regex', 'src.kafka.bootstrap.servers')) return fromReplicator(keys);
  throw keys.wrong(
    ['clusters'],
    'is missing, and so is connector.class',
    "Give an mm2.properties, or a MirrorMaker 2 or Replicator connector's config.",
  );
}

function checkResult(yaml: string, path: string): void {
  const anyAddress = new Proxy(
    {},
    { get: () => 'localhost:9092', getOwnPropertyDescriptor: () => ({ configurable: true }) },
  );
  try {
    parseConfig(yaml, 'kferry.yaml', anyAddress);
  } catch (error) {
    if (!(error instanceof KferryError)) throw error;
    const message = `${path} has no equal in kferry. ${error.message.replace(/^kferry\.yaml:\d+:\d+: /, '')}`;
    throw usageError({ code: 'BAD_IMPORT', message, remedy: error.remedy, cause: error });
  }
}
