import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { compileJar, QUICK_START_FLAGS } from '../../src/sandbox/java.ts';
import { DEFAULT_VERSION, type Properties } from '../../src/sandbox/options.ts';
import { javaArguments, kafkaRuntime } from '../../src/sandbox/runtime.ts';
import { type JavaProcess, Workspace } from '../../src/sandbox/workspace.ts';

const SOURCES = join(import.meta.dirname, 'judge');

export interface JudgeOptions {
  /** The optimising compiler, for benchmarks. */
  fullSpeed?: boolean;
  jvmFlags?: string[];
}

/** One JVM that runs judge/Judge.java. It serves any number of clusters, and requests side by side. */
export class JudgeProcess implements AsyncDisposable {
  readonly #workspace = new Workspace();
  readonly #classPath: string[];
  readonly #child: JavaProcess;
  readonly #waiting = new Map<number, { op: string } & PromiseWithResolvers<any>>();
  readonly #extensions = new Map<string, Promise<string>>();
  #asked = 0;
  #ended: Error | undefined;

  static async start({ fullSpeed, jvmFlags = [] }: JudgeOptions = {}): Promise<JudgeProcess> {
    const runtime = await kafkaRuntime(DEFAULT_VERSION);
    const sources = readdirSync(SOURCES).map((name) => join(SOURCES, name));
    const jar = await compileJar('judge', sources, runtime.classPath);
    const flags = [...(fullSpeed ? ['-XX:-UsePerfData'] : QUICK_START_FLAGS), ...jvmFlags];
    return new JudgeProcess([...flags, ...javaArguments(runtime, [jar])], [...runtime.classPath, jar]);
  }

  private constructor(flags: string[], classPath: string[]) {
    const logFile = join(this.#workspace.folder, 'judge.log');
    this.#classPath = classPath;
    this.#child = this.#workspace.java([...flags, 'kferry.judge.Judge'], logFile);
    createInterface({ input: this.#child.stdout }).on('line', (line) => {
      if (!line.startsWith('{')) return;
      const { id, result, error } = JSON.parse(line);
      const waiter = this.#waiting.get(id)!;
      this.#waiting.delete(id);
      if (error === undefined) waiter.resolve(result);
      else waiter.reject(new Error(`${error} (in the judge's ${waiter.op})`));
    });
    this.#child.once('exit', () => {
      this.#ended = new Error(`The judge has ended. Its log ends:\n${readFileSync(logFile, 'utf8').slice(-2000)}`);
      for (const waiter of this.#waiting.values()) waiter.reject(this.#ended);
    });
  }

  async request(op: string, args: object, client: Properties, jars: string[] = []): Promise<any> {
    if (this.#ended) throw this.#ended;
    const id = this.#asked++;
    const waiter = { op, ...Promise.withResolvers<any>() };
    this.#waiting.set(id, waiter);
    this.#child.stdin.write(`${JSON.stringify({ id, op, args, client, jars })}\n`);
    // A fresh error has the caller in its stack.
    return await waiter.promise.catch((error: Error) => Promise.reject(new Error(error.message)));
  }

  /** Compiles a Java file against the judge and any further jars, once, and gives its class name and jar. */
  async extension(source: URL, jars: string[]): Promise<{ name: string; jar: string }> {
    const path = fileURLToPath(source);
    const name = basename(path, '.java');
    const jar = this.#extensions.get(path) ?? compileJar(`judge-${name}`, [path], [...this.#classPath, ...jars]);
    this.#extensions.set(path, jar);
    return { name, jar: await jar };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#workspace[Symbol.asyncDispose]();
  }
}
