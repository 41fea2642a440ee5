import { type ChildProcess, type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, mkdtempSync, openSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { asset, jdkTool } from './java.ts';

export type JavaProcess = ChildProcessByStdio<Writable, Readable, null>;

/** A temporary folder and the JVMs that work in it. Both go away with this process, even after `kill -9`. */
export class Workspace implements AsyncDisposable {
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

  write(path: string, text: string): void {
    this.#checkOpen();
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }

  /** Its standard error is appended to `logFile`. */
  java(args: string[], logFile: string): JavaProcess {
    this.#checkOpen();
    const log = openSync(logFile, 'a');
    const child = spawn(jdkTool('java'), [`-Djava.io.tmpdir=${this.folder}`, '-XX:+DisplayVMOutputToStderr', ...args], {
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

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#alive].map(kill));
    this.#janitor.stdin.end();
    await this.#swept;
  }

  /** A start that was given up may still be on its way, and must leave nothing behind the janitor. */
  #checkOpen(): void {
    if (this.#closed) throw new Error('The sandbox has been stopped.');
  }

  #tellJanitor(): void {
    this.#janitor.stdin.write(`${JSON.stringify([...this.#alive].map((child) => child.pid))}\n`);
  }
}

export async function kill(child: ChildProcess): Promise<void> {
  if (child.exitCode === null && child.signalCode === null && child.kill('SIGKILL')) await once(child, 'exit');
}
