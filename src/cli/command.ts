import { type Command, type CommandUnknownOpts, Option } from '@commander-js/extra-typings';
import type { Log } from '../model/log.ts';
import type { Terminal } from './terminal.ts';

/** What a command may use of the process that it runs in. */
export interface Cli {
  terminal: Terminal;
  /** Aborts on the first Ctrl-C or SIGTERM. */
  signal: AbortSignal;
  log(): Promise<Log>;
  /** For a command that has printed its result and must still not exit 0. Errors are thrown instead. */
  endAs(outcome: 'failed' | 'different'): void;
}

/** The default export of each file in `commands/`: adds the flags, examples and action to the named command. */
export type CommandDefinition = (command: Command, cli: Cli) => CommandUnknownOpts;

export function outputOption() {
  return new Option('-o, --output <format>', 'how to print the result')
    .choices(['table', 'json'] as const)
    .default('table' as const)
    .env('KFERRY_OUTPUT');
}

/** The parser of a flag that may be repeated. */
export const collect = (value: string, earlier: string[] = []) => [...earlier, value];

/** For `addHelpText('after', …)`. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}
