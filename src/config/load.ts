import { readUserText } from '../model/files.ts';
import type { Config } from './config.ts';

export const DEFAULT_CONFIG_FILE = 'kferry.yaml';

const LARGEST_CONFIG_BYTES = 4 * 2 ** 20;

/** The YAML parser and the schema load only here, since a command that is given addresses needs neither. */
export async function loadConfig(file = DEFAULT_CONFIG_FILE, environment = process.env): Promise<Config> {
  const text = await readUserText(file, 'the config file', LARGEST_CONFIG_BYTES);
  const { parseConfig } = await import('./parse.ts');
  return parseConfig(text, file, environment);
}
