import { readFile, stat } from 'node:fs/promises';
import { KferryError, messageOf, usageError } from './errors.ts';
import { formatBytes } from './units.ts';

/** Reads a file that a user named. `what` says which, for errors: "the config file". */
export async function readUserFile(path: string, what: string, limitBytes = 16 * 2 ** 20): Promise<Buffer> {
  try {
    if ((await stat(path)).size > limitBytes) {
      throw usageError({
        code: 'FILE_TOO_LARGE',
        message: `${path} is larger than ${formatBytes(limitBytes)}, the limit for ${what}.`,
        remedy: 'Check that it is the right file.',
      });
    }
    return await readFile(path);
  } catch (cause) {
    if (cause instanceof KferryError) throw cause;
    const why = messageOf(cause).replace(/^\w+: |, \w+( '.*')?$/g, '');
    throw usageError({
      code: 'FILE_UNREADABLE',
      message: `Cannot read ${what} ${path}: ${why}.`,
      remedy: 'Check the path and its permissions.',
      cause,
    });
  }
}

/** The file as UTF-8 text, without a byte-order mark. */
export async function readUserText(path: string, what: string, limitBytes?: number): Promise<string> {
  const text = new TextDecoder().decode(await readUserFile(path, what, limitBytes));
  if (!text.includes('\0')) return text;
  throw usageError({
    code: 'FILE_NOT_UTF8',
    message: `${path} is not UTF-8 text: it holds NUL bytes, as a UTF-16 file does.`,
    remedy: 'Save it as UTF-8.',
  });
}

/** `FILE:LINE:COLUMN` of a character, counted from 1. */
export function positionIn(path: string, text: string, index: number): string {
  const lines = text.slice(0, index).split(/\r\n|\r|\n/);
  return `${path}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
}
