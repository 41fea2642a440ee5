import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { systemClock } from '../model/clock.ts';
import { KferryError } from '../model/errors.ts';
import { type JavaProcess, kill, type Workspace } from './workspace.ts';

const ANSWER_WITHIN_MS = 180_000;

/** A JVM that runs assets/sandbox/Launcher.java, and so any number of Kafka nodes. */
export class Jvm {
  /** Resolves when the process has gone, with the error to give to whoever did not expect that. */
  readonly ended: Promise<KferryError>;
  readonly #process: JavaProcess;
  readonly #logFile: string;
  readonly #waiting = new Map<string, (answer: string) => void>();
  #asked = 0;

  constructor(workspace: Workspace, flags: string[], logFile: string) {
    this.#logFile = logFile;
    this.#process = workspace.java([...flags, 'kferry.sandbox.Launcher'], logFile);
    createInterface({ input: this.#process.stdout }).on('line', (line) => {
      const [id = '', ...answer] = line.split(' ');
      this.#waiting.get(id)?.(answer.join(' '));
    });
    this.ended = new Promise((resolve) => {
      this.#process.once('exit', (code, signal) => {
        resolve(this.#failure(`Kafka's JVM ended with ${signal ?? `code ${code}`}.${this.#logTail()}`));
      });
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  /** Gives the launcher an order and waits until it is carried out. `label` names its subject in errors. */
  async order(words: string[], label: string): Promise<void> {
    const id = String(this.#asked++);
    const { promise, resolve } = Promise.withResolvers<string>();
    const cancel = systemClock.after(ANSWER_WITHIN_MS, () => resolve(`failed to answer in time.${this.#logTail()}`));
    this.#waiting.set(id, resolve);
    this.#process.stdin.write(`${[id, ...words].join('\t')}\n`);
    const answer = await Promise.race([promise, this.ended]);
    cancel();
    this.#waiting.delete(id);
    if (answer !== 'ok') throw typeof answer === 'string' ? this.#failure(`${label} ${answer}`) : answer;
  }

  signal(name: 'SIGSTOP' | 'SIGCONT'): void {
    this.#process.kill(name);
  }

  kill(): Promise<void> {
    return kill(this.#process);
  }

  #logTail(): string {
    const lines = readFileSync(this.#logFile, 'utf8').split('\n');
    const tail = lines.filter((line) => /^\S/.test(line)).slice(-5);
    return tail.length > 0 ? ` Its log ends:\n${tail.join('\n')}` : '';
  }

  #failure(message: string): KferryError {
    const remedy = 'Check the broker settings that you gave, and that the machine has memory and disk to spare.';
    return new KferryError({ code: 'SANDBOX_NODE_FAILED', message, remedy });
  }
}
