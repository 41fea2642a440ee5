import { expect } from 'vitest';
import { findProgram } from '../security/programs.ts';
import { Running, type RunOptions } from '../support/command.ts';

/** For `skipIf(lacks(…))`. It says what is skipped, and in CI nothing may be. */
export function lacks(program: string): boolean {
  if (findProgram(program)) return false;
  const message = `Some tests need ${program}, which .ci/install-observability installs.`;
  if (process.env.CI === 'true') throw new Error(message);
  console.warn(`Skipped: ${message}`);
  return true;
}

/** Fails unless it exits 0. */
export async function outputOf(program: string, args: string[], options: RunOptions = {}): Promise<string> {
  const { code, stdout, stderr } = await new Running(program, args, { timeoutMs: 50_000, ...options }).result;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}
