import { inspect } from 'node:util';
import { CommanderError } from '@commander-js/extra-typings';
import { KferryError, messageOf } from '../model/errors.ts';
import type { Log } from '../model/log.ts';
import type { Cli } from './command.ts';
import { dieWithDemo } from './demo/lifeline.ts';
import { openLog } from './logging.ts';
import { buildProgram } from './program.ts';
import { Terminal } from './terminal.ts';

const EXIT_CODES = { failed: 1, usage: 2, different: 3, refused: 4 };
const INTERRUPTED = 130;

const words = process.argv.slice(2);
const verbose = words.includes('--verbose');
const terminal = new Terminal();
const interrupt = new AbortController();
let log: Promise<Log> | undefined;

const cli: Cli = {
  terminal,
  signal: interrupt.signal,
  log: () => (log ??= openLog(terminal, verbose)),
  endAs(outcome) {
    process.exitCode = EXIT_CODES[outcome];
  },
};

function onSignal(): void {
  // A parent such as npm passes on the signal that the terminal also sent, so only a later one means "now".
  if (!interrupt.signal.aborted) setTimeout(() => process.on('SIGINT', () => process.exit(INTERRUPTED)), 500).unref();
  interrupt.abort();
}

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_CODES.usage;
  if (interrupt.signal.aborted && error === interrupt.signal.reason) return INTERRUPTED;
  const known = error instanceof KferryError;
  terminal.note(`error: ${messageOf(error)}`, 'red');
  terminal.note(known ? error.remedy : 'This is a bug in kferry. Run again with --verbose and report what it prints.');
  if (verbose) terminal.note(stacksOf(error), 'dim');
  return EXIT_CODES[known ? error.kind : 'failed'];
}

/** Stacks only: an error's other properties may hold a request, and so a secret. */
function stacksOf(error: unknown): string {
  if (!(error instanceof Error)) return inspect(error, { depth: 0 });
  return error.cause === undefined ? String(error.stack) : `${error.stack}\nCaused by ${stacksOf(error.cause)}`;
}

dieWithDemo();
process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
// `kferry … | head` closes the pipe early. The command goes on to its end, so that its exit code stays true.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') process.exit(report(error));
});

try {
  const named = words.find((word) => !word.startsWith('-') && word !== 'help');
  await (await buildProgram(cli, (name) => name === named)).parseAsync();
} catch (error) {
  process.exitCode = report(error);
}
