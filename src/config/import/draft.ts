// What MirrorMaker 2's and Replicator's configs have in common.

import { KferryError } from '../../model/errors.ts';
import { parsePattern } from '../../model/patterns.ts';
import type { ClusterEntry, MirrorEntry } from '../schema.ts';
import { plainBootstrap } from '../values.ts';
import type { PeerKeys } from './keys.ts';

export interface Draft {
  clusters: Map<string, ClusterEntry>;
  mirrors: Map<string, MirrorEntry>;
  /** What the operator must still do, or should know. */
  notes: Set<string>;
}

export const newDraft = (): Draft => ({ clusters: new Map(), mirrors: new Map(), notes: new Set() });

export const literal = (text: string) => text.replace(/[^\w-]/g, '\\$&');

/** Adds a cluster whose client settings stand under these prefixes, the first of which wins. Secrets are never copied. */
export function addCluster(draft: Draft, keys: PeerKeys, name: string, prefixes: string[]): void {
  const under = (key: string) => prefixes.map((prefix) => prefix + key);
  const entry: ClusterEntry = { bootstrap: bootstrapOf(draft, keys, name, under('bootstrap.servers')) };
  const protocol = keys.text(...under('security.protocol'))?.toUpperCase() ?? 'PLAINTEXT';
  if (protocol !== 'PLAINTEXT') {
    entry.properties = `${name}.properties`;
    if (protocol.endsWith('SSL')) entry.require_tls = true;
    const settings = prefixes.flatMap((prefix) => keys.under(prefix, /^(ssl|sasl|security)\./i));
    draft.notes.add(`Put these in ${entry.properties}, each without its prefix: ${settings.join(', ')}.`);
  }
  draft.clusters.set(name, entry);
}

function bootstrapOf(draft: Draft, keys: PeerKeys, name: string, candidates: string[]): string {
  const given = keys.text(...candidates);
  // A connector may leave its target to the Connect worker, or take an address from a config provider.
  if (given && !given.includes('${')) return checked(keys, candidates, () => plainBootstrap(given));
  const variable = `${name.toUpperCase().replace(/\W/g, '_').replace(/^\d/, '_$&')}_BOOTSTRAP`;
  draft.notes.add(`The file does not give the address of ${name}. Set ${variable}, or write it in.`);
  return `\${${variable}}`;
}

/** A Java regular expression as one of ours that matches the same names. */
export function toPattern(keys: PeerKeys, key: string[], source: string): string {
  // kferry takes `logs*` for a mistaken glob. Java did not, so it is spelt in a way that cannot be mistaken.
  const same = source
    .replace(/\\.|\[[^\]]*\]|[\w-]\*/g, (token) => (/^[\w-]\*$/.test(token) ? `${token[0]}{0,}` : token))
    .replaceAll('\\.*', '\\.{0,}');
  return checked(keys, key, () => parsePattern(same).source);
}

/** Copying without the code that chose, named or masked the records could leak them. */
export function refuseJavaCode(keys: PeerKeys, key: string[], known?: RegExp): void {
  const value = keys.text(...key);
  if (!value || known?.test(value)) return;
  const remedy =
    "Take it out of a copy of the file, import that, and give the mirror's topics, rename or filters the same effect.";
  throw keys.wrong(key, 'runs Java code on topics or records, which kferry cannot do', remedy);
}

/** Transforms and converters are the same keys for every connector. `of` gives a key's spellings. */
export function refuseRecordCode(keys: PeerKeys, of = (key: string) => [key]): void {
  refuseJavaCode(keys, of('transforms'));
  for (const part of ['key', 'value', 'header'])
    refuseJavaCode(keys, of(`${part}.converter`), /\.ByteArrayConverter$/i);
}

function checked<T>(keys: PeerKeys, key: string[], parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof KferryError)) throw error;
    throw keys.wrong(key, `cannot be carried over. ${error.message.replace(/\.$/, '')}`, error.remedy);
  }
}
