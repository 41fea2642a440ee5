import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { repoRoot } from './paths.ts';

export interface RunOptions {
  cwd?: string;
  /** Added to this process's environment. Undefined removes a variable. */
  env?: Record<string, string | undefined>;
  /** Standard input, which is closed either way. */
  input?: string;
  /** After this the process is killed, and its result is an error. */
  timeoutMs?: number;
}

export interface KferryOptions extends RunOptions {
  nodeFlags?: string[];
}

export interface Result {
  /** Null if a signal ended it. */
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

const running = new Set<Running>();

/** Kills whatever was started here and still runs. */
export function killStragglers(): void {
  for (const child of running) child.signal('SIGKILL');
}
process.on('exit', killStragglers);

/** A process in the background. `await using` kills it at the end of a test. */
export class Running implements AsyncDisposable {
  stdout = '';
  stderr = '';
  ended = false;
  readonly result: Promise<Result>;
  readonly #child: ChildProcessWithoutNullStreams;

  constructor(program: string, args: string[], { cwd, env, input, timeoutMs }: RunOptions = {}) {
    const child = spawn(program, args, { cwd, env: { ...process.env, NO_COLOR: '1', FORCE_COLOR: undefined, ...env } });
    this.#child = child;
    running.add(this);
    child.stdout.setEncoding('utf8').on('data', (text: string) => (this.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => (this.stderr += text));
    child.stdin.on('error', () => {}).end(input);
    this.result = new Promise((resolve, reject) => {
      const expire = () => {
        reject(this.#failure(`did not end within ${timeoutMs} ms`));
        child.kill('SIGKILL');
      };
      const timer = timeoutMs === undefined ? undefined : setTimeout(expire, timeoutMs);
      child.once('error', reject).once('close', (code, signal) => {
        clearTimeout(timer);
        running.delete(this);
        this.ended = true;
        resolve({ code, signal, stdout: this.stdout, stderr: this.stderr });
      });
    });
  }

  get pid(): number {
    return this.#child.pid!;
  }

  /** Waits for stdout or stderr to match, now or earlier. Fails at once if the process ends first. */
  async waitFor(wanted: RegExp | string, { timeoutMs = 60_000 } = {}): Promise<RegExpExecArray> {
    const pattern = typeof wanted === 'string' ? new RegExp(RegExp.escape(wanted)) : wanted;
    for (const deadline = performance.now() + timeoutMs; ; await delay(20)) {
      const match = pattern.exec(this.stdout) ?? pattern.exec(this.stderr);
      if (match) return match;
      if (this.ended) throw this.#failure(`ended without printing ${wanted}`);
      if (performance.now() > deadline) throw this.#failure(`did not print ${wanted} within ${timeoutMs} ms`);
    }
  }

  /** SIGSTOP freezes it, and SIGCONT wakes it. */
  signal(name: NodeJS.Signals): void {
    this.#child.kill(name);
  }

  /** Ctrl-C by default. Resolves when it has ended. */
  stop(signal: NodeJS.Signals = 'SIGINT'): Promise<Result> {
    this.signal(signal);
    return this.result;
  }

  kill(): Promise<Result> {
    return this.stop('SIGKILL');
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.kill();
  }

  #failure(what: string): Error {
    const command = this.#child.spawnargs.filter((word) => word.length < 500).join(' ');
    return new Error(`${command} ${what}.\nstdout: ${this.stdout.slice(-4000)}\nstderr: ${this.stderr.slice(-4000)}`);
  }
}

export function startKferry(args: string[], { nodeFlags = [], ...options }: KferryOptions = {}): Running {
  const entry = resolve(repoRoot, process.env.KFERRY_TEST_BIN || 'src/cli/main.ts');
  return new Running(process.execPath, [...nodeFlags, entry, ...args], options);
}

/** Runs the command to its end, whatever its exit code. */
export function kferry(args: string[], options: KferryOptions = {}): Promise<Result> {
  return startKferry(args, { timeoutMs: 150_000, ...options }).result;
}
