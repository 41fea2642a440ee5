import { fileURLToPath } from 'node:url';
import type { Violation } from '../sim/judge/checkers.ts';
import { type Running, startKferry } from '../support/command.ts';

export interface LogLine {
  level: string;
  msg: string;
  code?: string;
  topic?: string;
}

const SKEW_CLOCK = fileURLToPath(new URL('skew-clock.ts', import.meta.url));

/** The `kferry mirror` processes of a run. */
export class Fleet implements AsyncDisposable {
  readonly #directory: string;
  readonly #all: Running[] = [];
  readonly #frozen = new Map<Running, number>();
  readonly #dismissed = new Set<Running>();

  /** The directory holds `kferry.yaml`. */
  constructor(directory: string) {
    this.#directory = directory;
  }

  get serving(): Running[] {
    return this.#all.filter((worker) => !worker.ended && !this.#dismissed.has(worker));
  }

  /** Everything that any worker has logged. */
  get lines(): LogLine[] {
    return this.#all.flatMap(({ stderr }) => stderr.match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line));
  }

  /** A worker may end by itself only while starting, when a cluster is out of reach. */
  get crashes(): Violation[] {
    const ended = this.#all.filter((w) => w.ended && !this.#dismissed.has(w) && w.stderr.includes('"msg":"Copying'));
    const bugs = this.lines.filter(({ code }) => code === 'BUG');
    const details = [...ended.map(({ stderr }) => stderr.slice(-1000)), ...bugs.map(({ msg }) => msg)];
    return details.map((detail) => ({ check: 'crash', detail }));
  }

  start(): void {
    this.#all.push(startKferry(['mirror'], { cwd: this.#directory, nodeFlags: ['--import', SKEW_CLOCK] }));
  }

  /** What a supervisor does. */
  topUp(count: number): void {
    while (this.serving.length < count) this.start();
  }

  dismiss(worker: Running, signal: 'SIGTERM' | 'SIGKILL'): void {
    this.#dismissed.add(worker);
    worker.signal(signal);
  }

  async whileFrozen(workers: Running[], work: () => Promise<unknown>): Promise<void> {
    const change = (by: number) => {
      for (const worker of workers) {
        this.#frozen.set(worker, (this.#frozen.get(worker) ?? 0) + by);
        worker.signal(this.#frozen.get(worker) ? 'SIGSTOP' : 'SIGCONT');
      }
    };
    change(1);
    await work().finally(() => change(-1));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const worker of this.#all) this.#dismissed.add(worker);
    await Promise.all(this.#all.map((worker) => worker.kill()));
  }
}
