import { join } from 'node:path';
import { abortable } from '../model/abort.ts';
import { type KferryError, present } from '../model/errors.ts';
import { type Grounds, SandboxCluster } from './cluster.ts';
import { QUICK_START_FLAGS } from './java.ts';
import { Jvm } from './jvm.ts';
import { checkClusters } from './limits.ts';
import type { SandboxOptions } from './options.ts';
import { Ports } from './ports.ts';
import { javaArguments, type KafkaRuntime, kafkaRuntime } from './runtime.ts';
import { Workspace } from './workspace.ts';

/** Starts real Apache Kafka clusters on loopback, and resolves when every broker serves. */
export async function startSandbox(options: SandboxOptions): Promise<Sandbox> {
  checkClusters(options.clusters);
  const runtimes: KafkaRuntime[] = [];
  for (const { version = options.version } of options.clusters) runtimes.push(await kafkaRuntime(version, options));
  options.signal?.throwIfAborted();

  const sandbox = new Sandbox(options, runtimes);
  try {
    await abortable(Promise.all(sandbox.clusters.map((cluster) => cluster.boot())), options.signal);
    return sandbox;
  } catch (error) {
    await sandbox.stop();
    throw error;
  }
}

export class Sandbox implements AsyncDisposable {
  readonly clusters: SandboxCluster[];
  readonly #workspace = new Workspace();
  readonly #ports = new Ports();
  /** By Kafka version. */
  readonly #sharedJvms = new Map<string, Jvm>();
  readonly #crash = Promise.withResolvers<KferryError>();
  #stopped: Promise<void> | undefined;

  constructor(options: SandboxOptions, runtimes: KafkaRuntime[]) {
    this.clusters = options.clusters.map(
      (cluster, index) => new SandboxCluster(cluster, this.#groundsFor(present(runtimes[index]), options)),
    );
  }

  /** Holds the clusters' data and logs, and is removed at the end with whatever else was put there. */
  get folder(): string {
    return this.#workspace.folder;
  }

  /** Resolves if a JVM that nodes share dies before `stop`. */
  get crashed(): Promise<KferryError> {
    return this.#crash.promise;
  }

  cluster(name: string): SandboxCluster {
    const found = this.clusters.find((cluster) => cluster.name === name);
    return present(found, `a cluster named "${name}"`);
  }

  /** Ends every node and deletes all data. */
  stop(): Promise<void> {
    return (this.#stopped ??= this.#workspace[Symbol.asyncDispose]().finally(() => this.#ports[Symbol.dispose]()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  #groundsFor(runtime: KafkaRuntime, { fullSpeed = false, jvmFlags = [] }: SandboxOptions): Grounds {
    const { version } = runtime;
    const flags = [...(fullSpeed ? ['-XX:-UsePerfData'] : QUICK_START_FLAGS), ...javaArguments(runtime), ...jvmFlags];
    const ownJvm = (logFile: string) => new Jvm(this.#workspace, flags, logFile);
    const sharedLogFile = join(this.folder, `kafka-${version}.log`);
    const sharedJvm = () => this.#sharedJvms.get(version) ?? this.#share(version, ownJvm(sharedLogFile));
    return { version, workspace: this.#workspace, fullSpeed, ports: this.#ports, sharedLogFile, sharedJvm, ownJvm };
  }

  #share(version: string, jvm: Jvm): Jvm {
    this.#sharedJvms.set(version, jvm);
    void jvm.ended.then((error) => {
      if (!this.#stopped) this.#crash.resolve(error);
    });
    return jvm;
  }
}
