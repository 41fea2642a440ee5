import type { Log, LogFields } from '../model/log.ts';
import { oneLine, type Style, type Terminal } from './terminal.ts';

/** Sentences on a terminal, JSON lines anywhere else. A message must make sense without its fields. */
export async function openLog(terminal: Terminal, verbose: boolean): Promise<Log> {
  const write = process.stderr.isTTY ? sentences(terminal, verbose) : await jsonLines(verbose);
  return {
    debug: (message, fields) => write('debug', message, fields),
    info: (message, fields) => write('info', message, fields),
    warn: (message, fields) => write('warn', message, fields),
    error: (message, fields) => write('error', message, fields),
  };
}

type Write = (level: keyof Log, message: string, fields?: LogFields) => void;

const STYLES: Record<keyof Log, Style | undefined> = { debug: 'dim', info: undefined, warn: 'yellow', error: 'red' };

function sentences(terminal: Terminal, verbose: boolean): Write {
  return (level, message) => {
    if (level === 'debug' && !verbose) return;
    terminal.note(`${new Date().toTimeString().slice(0, 8)} ${oneLine(message)}`, STYLES[level]);
  };
}

async function jsonLines(verbose: boolean): Promise<Write> {
  const { pino } = await import('pino');
  const logger = pino(
    {
      level: verbose ? 'debug' : 'info',
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    process.stderr,
  );
  return (level, message, fields = {}) => logger[level](fields, '%s', message);
}
