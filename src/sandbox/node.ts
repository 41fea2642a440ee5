import { KferryError, present } from '../model/errors.ts';
import type { Jvm } from './jvm.ts';
import type { NodePlan } from './settings.ts';

/** Where a node runs: in a JVM that it shares, or in a fresh one of its own at each start. */
export interface NodeHome {
  clusterId: string;
  /** For messages: `Node 2 of cluster "eu"`. */
  label: string;
  propertiesFile: string;
  logFile: string;
  killable: boolean;
  jvm(): Jvm;
}

/** A broker or a controller. It keeps its ports and its data across restarts. */
export class SandboxNode {
  readonly id: number;
  readonly rack: string | undefined;
  readonly logDirs: string[];
  /** Kafka's warnings and errors. */
  readonly logFile: string;
  readonly #plan: NodePlan;
  readonly #home: NodeHome;
  #jvm: Jvm | undefined;

  constructor(plan: NodePlan, home: NodeHome) {
    this.id = plan.id;
    this.rack = plan.rack;
    this.logDirs = plan.logDirs;
    this.logFile = home.logFile;
    this.#plan = plan;
    this.#home = home;
  }

  get running(): boolean {
    return this.#jvm !== undefined;
  }

  get pid(): number | undefined {
    return this.#jvm?.pid;
  }

  /** `HOST:PORT` of a broker's plaintext listener. */
  get address(): string {
    return this.addressOf('PLAINTEXT');
  }

  addressOf(listener: string): string {
    const found = this.#plan.listeners.find(({ name }) => name === listener);
    return present(found, `a listener named ${listener}`).advertised;
  }

  /** Resolves when the node serves. After a kill, that includes waiting out its old session. */
  async start(): Promise<void> {
    if (this.#jvm) return;
    const { clusterId, propertiesFile, label } = this.#home;
    this.#jvm = this.#home.jvm();
    await this.#jvm.order(['start', propertiesFile, clusterId], label);
  }

  /** A controlled shutdown, which hands over leadership first. Any node can do this. */
  async stop(): Promise<void> {
    await this.#jvm?.order(['stop', this.#home.propertiesFile], this.#home.label);
    if (this.#home.killable) await this.#jvm?.kill();
    this.#jvm = undefined;
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** As `kill -9`. */
  async kill(): Promise<void> {
    await this.#ownJvm()?.kill();
    this.#jvm = undefined;
  }

  /** Stops the process in its tracks with its connections open, as a long pause would. */
  freeze(): void {
    this.#ownJvm()?.signal('SIGSTOP');
  }

  thaw(): void {
    this.#ownJvm()?.signal('SIGCONT');
  }

  #ownJvm(): Jvm | undefined {
    if (this.#home.killable) return this.#jvm;
    throw new KferryError({
      code: 'SANDBOX_NOT_KILLABLE',
      message: `${this.#home.label} shares its JVM with other nodes.`,
      remedy: 'Start the cluster with "killable", or stop the node gracefully.',
    });
  }
}
