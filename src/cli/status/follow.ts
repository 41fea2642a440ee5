import { sleep, systemClock } from '../../model/clock.ts';
import type { Cli } from '../command.ts';

const EVERY_MS = 2000;
const CLEAR_SCREEN = '\u001b[H\u001b[2J';

export interface Report<Found extends object> {
  read(): Promise<Found>;
  show(found: Found): Promise<void>;
}

export interface FollowFlags {
  watch?: boolean;
  output: 'table' | 'json';
}

/** Prints one reading and returns it. With `--watch` it prints them until Ctrl-C or a closed pipe, and returns none. */
export async function follow<Found extends object>(
  { terminal, signal }: Cli,
  report: Report<Found>,
  { watch, output }: FollowFlags,
): Promise<Found | undefined> {
  if (!watch) {
    const found = await report.read();
    await (output === 'json' ? terminal.json(found) : report.show(found));
    return found;
  }
  const showNext = async () => {
    const found = await report.read();
    if (output === 'json') return terminal.print(JSON.stringify({ version: 1, ...found }));
    if (process.stdout.isTTY) process.stdout.write(CLEAR_SCREEN);
    terminal.print(`At ${new Date().toTimeString().slice(0, 8)}. Ctrl-C ends this.\n`, 'dim');
    await report.show(found);
    terminal.print();
  };
  const unread = new AbortController();
  process.stdout.once('error', () => unread.abort());
  const end = AbortSignal.any([signal, unread.signal]);
  try {
    for (;;) await showNext().then(() => sleep(systemClock, EVERY_MS, end));
  } catch (error) {
    if (!end.aborted) throw error;
    return undefined;
  }
}
