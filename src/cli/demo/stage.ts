import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { join } from 'node:path';
import { sleep, systemClock } from '../../model/clock.ts';
import { KferryError, present } from '../../model/errors.ts';
import type { Cli } from '../command.ts';
import { LIFELINE } from './lifeline.ts';

const WAIT_MS = 60_000;

/** Tells the demo's story, and runs the real commands in it, in a folder that holds its kferry.yaml. */
export class Stage {
  readonly #cli: Cli;
  readonly #folder: string;
  #chapters = 0;

  constructor(cli: Cli, folder: string) {
    this.#cli = cli;
    this.#folder = folder;
  }

  chapter(title: string): void {
    this.#cli.terminal.print(`\n${++this.#chapters}. ${title}`, ['bold', 'cyan']);
  }

  say(text: string): void {
    this.#cli.terminal.print(text);
  }

  async run(command: string): Promise<void> {
    this.#cli.terminal.print(`\n$ kferry ${command}`, 'bold');
    const [code] = await once(this.#spawn(command, 'inherit'), 'exit');
    this.#cli.signal.throwIfAborted();
    if (code !== 0) throw failure(`"kferry ${command}" exited with code ${code}.`);
    this.say('');
  }

  /** Runs until it is disposed of. */
  background(command: string): AsyncDisposable {
    this.#cli.terminal.print(`\n$ kferry ${command} &`, 'bold');
    const child = this.#spawn(command, openSync(join(this.#folder, 'mirror.log'), 'w'));
    const exited = once(child, 'exit');
    return {
      async [Symbol.asyncDispose]() {
        child.kill('SIGKILL');
        await exited;
      },
    };
  }

  async until(what: string, holds: () => Promise<boolean>): Promise<void> {
    for (const deadlineMs = performance.now() + WAIT_MS; !(await holds());) {
      if (performance.now() > deadlineMs) throw failure(`The demo waited in vain for ${what}.`);
      await sleep(systemClock, 100, this.#cli.signal);
    }
  }

  #spawn(command: string, output: 'inherit' | number) {
    // The user's own KFERRY_* settings could aim these commands at a real cluster.
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('KFERRY_')));
    const words = [present(process.argv[1]), ...command.split(' ')];
    env[LIFELINE] = '1';
    return spawn(process.execPath, words, { cwd: this.#folder, env, stdio: ['ignore', output, output, 'pipe'] });
  }
}

function failure(message: string): KferryError {
  return new KferryError({
    code: 'DEMO_FAILED',
    message,
    remedy: 'Run it again on a less busy machine, or report what it printed.',
  });
}
