import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

/** The KDC's programs are in sbin, which is not on a user's PATH. */
export function findProgram(name: string): string | undefined {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin', '/usr/local/sbin'];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** For `skipIf(!available(…))`. It says what is skipped, and in CI nothing may be. */
export function available(tests: string, missing: string[]): boolean {
  if (missing.length === 0) return true;
  const message = `${tests} need ${missing.join(', ')}, which .ci/install-kerberos installs.`;
  if (process.env.CI === 'true') throw new Error(message);
  console.warn(`Skipped: ${message}`);
  return false;
}

export const missingPrograms = (...names: string[]) => names.filter((name) => !findProgram(name));

/** Runs a command line that has no quoting. */
export async function run(folder: string, line: string, env: Record<string, string> = {}): Promise<void> {
  const [name, ...args] = line.split(' ');
  await promisify(execFile)(findProgram(name!) ?? name!, args, { cwd: folder, env: { ...process.env, ...env } });
}
