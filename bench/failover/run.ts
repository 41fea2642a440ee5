import assert from 'node:assert/strict';
import { kferry } from '../../test/support/command.ts';
import type { BenchOptions } from '../benchmark.ts';
import type { Rig } from '../mirror/rig.ts';

export const flagsFor = ({ source, target }: Rig) => ['--from', source.bootstrap, '--to', target.bootstrap];

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const startedMs = performance.now();
  await work();
  return (performance.now() - startedMs) / 1000;
}

/** Runs a command between the rig's clusters, and gives its output. */
export async function succeed(rig: Rig, { nodeFlags }: BenchOptions, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await kferry([...args, ...flagsFor(rig)], { nodeFlags, timeoutMs: 600_000 });
  assert.equal(code, 0, stdout.slice(-2000) + stderr.slice(-2000));
  return stdout;
}
