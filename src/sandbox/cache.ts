import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { sleep, systemClock } from '../model/clock.ts';

const LOCK_WAIT_MS = 5 * 60_000;

export interface CacheEntry {
  name: string;
  /** Everything that the content depends on. */
  key: string[];
  signal?: AbortSignal;
}

function cacheRoot(): string {
  const { KFERRY_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  return resolve(KFERRY_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'kferry'));
}

/**
 * A folder in the cache, filled on first use. It appears whole or not at all, by a rename,
 * so the lock only saves processes from doing the same work at once.
 */
export async function cached({ name, key, signal }: CacheEntry, fill: (folder: string) => Promise<void>) {
  const digest = createHash('sha256').update(key.join('\0')).digest('hex').slice(0, 12);
  const folder = join(cacheRoot(), `${name}-${digest}`);
  if (existsSync(folder)) return folder;

  await mkdir(cacheRoot(), { recursive: true });
  await using _lock = await lock(`${folder}.lock`, signal);
  if (existsSync(folder)) return folder;
  await removeAbandonedDrafts();
  const draft = await mkdtemp(`${folder}.draft-${process.pid}-`);
  try {
    await fill(draft);
    await rename(draft, folder);
  } catch (error) {
    if (!existsSync(folder)) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return folder;
}

async function removeAbandonedDrafts(): Promise<void> {
  for (const name of await readdir(cacheRoot())) {
    const pid = /-[\da-f]{12}\.draft-(\d+)-\w{6}$/.exec(name)?.[1];
    if (pid && !isAlive(Number(pid))) await rm(join(cacheRoot(), name), { recursive: true, force: true });
  }
}

async function lock(path: string, signal?: AbortSignal): Promise<AsyncDisposable> {
  const deadlineMs = systemClock.nowMs() + LOCK_WAIT_MS;
  while (systemClock.nowMs() < deadlineMs) {
    try {
      await writeFile(path, String(process.pid), { flag: 'wx' });
      break;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
    await sleep(systemClock, 100, signal);
    if (!isAlive(Number(await readFile(path, 'utf8').catch(() => '')))) await rm(path, { force: true });
  }
  return { [Symbol.asyncDispose]: () => rm(path, { force: true }) };
}

function isAlive(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}
