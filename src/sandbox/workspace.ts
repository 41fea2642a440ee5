import { type ChildProcess, type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { asset, jdkTool } from './java.ts';

export type JavaProcess = ChildProcessByStdio<Writable, Readable, null>;

/** A temporary folder and the JVMs that work in it. Both go away with this process, even after `kill -9`. */
export class Workspace {
  readonly folder = mkdtempSync(join(tmpdir(), 'kferry-sandbox-'));
  readonly #alive = new Set<ChildProcess>();
  // Detached, like the JVMs, so that a terminal's Ctrl-C reaches only their owner.
  readonly #janitor = spawn(process.execPath, [asset('janitor.js'), this.folder], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    env: {},
  });
  readonly #swept = once(this.#janitor, 'exit');
  #closed = false;

  /** Its standard error is appended to `logFile`. */
  java(args: string[], logFile: string): JavaProcess {
    if (this.#closed) throw new Error('The sandbox has been stopped.');
    const log = openSync(logFile, 'a');
    const child = spawn(jdkTool('java'), [`-Djava.io.tmpdir=${this.folder}`, ...args], {
      stdio: ['pipe', 'pipe', log],
      cwd: this.folder,
      detached: true,
    }) as JavaProcess;
    closeSync(log);
    // A write to a JVM that has just died fails; its exit tells the story.
    child.stdin.on('error', () => {});
    this.#alive.add(child);
    this.#tellJanitor();
    child.once('exit', () => {
      this.#alive.delete(child);
      this.#tellJanitor();
    });
    return child;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#alive].map(kill));
    this.#janitor.stdin.end();
    await this.#swept;
  }

  #tellJanitor(): void {
    this.#janitor.stdin.write(`${JSON.stringify([...this.#alive].map((child) => child.pid))}\n`);
  }
}

export async function kill(child: ChildProcess): Promise<void> {
  if (child.exitCode === null && child.signalCode === null && child.kill('SIGKILL')) await once(child, 'exit');
}
