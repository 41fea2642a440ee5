import type { Config } from '../../../src/config/config.ts';
import { runMirror } from '../../../src/mirror/run.ts';
import { KferryError } from '../../../src/model/errors.ts';
import type { Log, LogFields } from '../../../src/model/log.ts';
import type { Violation } from '../judge/checkers.ts';
import type { Process } from '../world/process.ts';
import type { World } from '../world/world.ts';

export interface Worker {
  process: Process;
  stopping: AbortController;
  /** How many faults hold it frozen. */
  freezes: number;
}

/** The `kferry mirror` processes of a run. */
export class Workers {
  readonly alive = new Set<Worker>();
  /** What they logged as errors, in order. */
  readonly errors: { message: string; fields: LogFields }[] = [];
  readonly violations: Violation[] = [];
  readonly #world: World;
  readonly #configFor: () => Config;
  readonly #started: Worker[] = [];

  constructor(world: World, configFor: () => Config) {
    this.#world = world;
    this.#configFor = configFor;
  }

  /** Those that have not been told to stop. */
  get serving(): Worker[] {
    return [...this.alive].filter(({ stopping }) => !stopping.signal.aborted);
  }

  start(): Worker {
    const { network } = this.#world;
    const process = this.#world.addProcess(`worker-${this.#started.length + 1}`);
    const worker = { process, stopping: new AbortController(), freezes: 0 };
    const runtime = network.runtimeOf(process);
    const log = this.#logOf(process);
    this.alive.add(worker);
    this.#started.push(worker);
    void runMirror({ config: this.#configFor(), signal: worker.stopping.signal, log, runtimeFor: () => runtime })
      .catch((error: Error) => {
        if (error instanceof KferryError)
          log.error(`${error.message} ${error.remedy}`, { code: error.code, exited: true });
        else this.#bug(process, `it ended with ${error.stack}`);
      })
      .then(() => this.kill(worker));
    return worker;
  }

  kill(worker: Worker): void {
    this.#world.network.kill(worker.process);
    this.alive.delete(worker);
  }

  /** Node keeps a signal from `AbortSignal.any` alive until it aborts, and with it the whole run. */
  dispose(): void {
    for (const worker of this.#started) {
      this.kill(worker);
      worker.stopping.abort();
    }
  }

  /** Returns the way to wake it. */
  freeze(worker: Worker): () => void {
    worker.freezes++;
    worker.process.freeze();
    return () => {
      if (--worker.freezes === 0) worker.process.wake();
    };
  }

  #logOf(process: Process): Log {
    const at =
      (level: keyof Log) =>
      (message: string, fields: LogFields = {}) => {
        if (process.state === 'dead') return;
        this.#world.timeline.trace?.(`${process.name} ${level.toUpperCase()} ${message}`);
        if (level === 'error') this.errors.push({ message, fields });
        if (fields.code === 'BUG') this.#bug(process, message);
      };
    return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
  }

  #bug({ name }: Process, detail: string): void {
    this.violations.push({ check: 'crash', detail: `${name}: ${detail}` });
  }
}
