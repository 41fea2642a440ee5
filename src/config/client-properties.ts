import { existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { Properties, type PropertyNode } from 'properties-file/parser';
import type { Security } from '../kafka/security/settings.ts';
import { usageError } from '../model/errors.ts';
import { positionIn, readUserText } from '../model/files.ts';
import { securityFrom } from './client-security.ts';

const LARGEST_FILE_BYTES = 2 ** 20;
/** A line that has lost its "\" turns a secret into a key, so only what looks like one of Kafka's keys is ever shown. */
const SHOWN_KEY = /^([a-z][a-z\d_-]{0,23}(\.[a-z][a-z\d_-]{0,23})+|acks|retries|username|password)$/i;
const REFERENCE = /\$\{([^{}:]+):(?:([^{}:]*):)?([^{}]*)\}/g;
const PROVIDER_CLASS = /^org\.apache\.kafka\.common\.config\.provider\.(File|Directory|EnvVar)ConfigProvider$/;

export interface ClientProperties {
  security: Security;
  /** Safe to print. */
  unused: string[];
}

/** The entries of a `.properties` file by key; the last of a key wins. */
export function parseProperties(text: string, path: string): Map<string, PropertyNode> {
  const broken = /^(?![ \t]*[#!])(?:[^\\\r\n]|\\[^u\r\n]|\\u[\da-fA-F]{4})*(?=\\u(?![\da-fA-F]{4}))/m.exec(text);
  if (broken) {
    const message = `${positionIn(path, text, broken.index + broken[0].length)}: "\\u" is not followed by four hex digits.`;
    throw usageError({ code: 'BAD_FILE', message, remedy: 'Write each backslash twice, or use / in a path.' });
  }
  // Spaces after a line's closing "\" cannot be seen, and would cut the value short.
  const tidy = text.replace(/(?<!\\)((?:\\\\)*\\)[ \t]+$/gm, '$1');
  return new Map(new Properties(tidy).getProperties().map((node) => [node.key, node]));
}

/** Reads a Java client's properties file as it is now, with whatever its config providers refer to. */
export async function readClientProperties(path: string): Promise<ClientProperties> {
  const nodes = parseProperties(await textOf(path), path);
  const where = (key: string) => {
    const node = nodes.get(key);
    return node ? `${path}:${node.startingLineNumber}:${node.leadingWhitespace.length + 1}` : path;
  };
  // Java starts from the working directory. A file that is not there is sought beside the properties.
  const locate = (file: string) =>
    [resolve(file), resolve(dirname(path), file)].find((candidate) => existsSync(candidate)) ?? resolve(file);
  const entries = new Map<string, string>();
  for (const [key, { value }] of nodes) {
    if (/^config\.providers(\.|$)/.test(key)) continue;
    const concernsUs = /^(ssl|sasl|security)\./i.test(key);
    entries.set(key, concernsUs ? await provided(value, nodes, where(key), locate) : value);
  }
  const { security, unused } = securityFrom(entries, { where, locate });
  const shown = (key: string) => (SHOWN_KEY.test(key) ? key : `line ${nodes.get(key)?.startingLineNumber}`);
  return { security, unused: unused.map(shown) };
}

/** A pipe, as from `--command-config <(vault read …)`, can be read only once. */
const pipes = new Map<string, Promise<string>>();

function textOf(path: string): Promise<string> {
  const text = pipes.get(path) ?? readUserText(path, 'the client properties', LARGEST_FILE_BYTES);
  if (existsSync(path) && statSync(path, { throwIfNoEntry: false })?.isFile() === false) pipes.set(path, text);
  return text;
}

/** Fills in `${PROVIDER:PATH:KEY}` (KIP-421). As in Java, text that names no declared provider stays as it is. */
async function provided(
  value: string,
  nodes: ReadonlyMap<string, PropertyNode>,
  where: string,
  locate: (path: string) => string,
): Promise<string> {
  const problem = (what: string, remedy: string) =>
    usageError({ code: 'BAD_CLIENT_PROPERTIES', message: `${where}: ${what}.`, remedy });
  const found = new Map<string, string>();
  for (const [reference, provider, path = '', key = ''] of value.matchAll(REFERENCE)) {
    const className = nodes.get(`config.providers.${provider}.class`)?.value.trim();
    if (className === undefined) continue;
    const kind = PROVIDER_CLASS.exec(className)?.[1];
    if (kind === undefined) {
      const remedy = "Use Kafka's FileConfigProvider, DirectoryConfigProvider or EnvVarConfigProvider.";
      throw problem(`the config provider ${className} is Java code, which kferry cannot run`, remedy);
    }
    const read = (file: string) => readUserText(locate(file), 'the file of secrets', LARGEST_FILE_BYTES);
    let text = process.env[key];
    if (kind === 'File') text = parseProperties(await read(path), path).get(key)?.value;
    if (kind === 'Directory') text = await read(join(path, key));
    if (text === undefined) throw problem(`${reference} is not set`, 'Set it, or mend the reference.');
    found.set(reference, text);
  }
  return value.replace(REFERENCE, (reference) => found.get(reference) ?? reference);
}
