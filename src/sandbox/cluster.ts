import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { present } from '../model/errors.ts';
import type { Jvm } from './jvm.ts';
import { SandboxNode } from './node.ts';
import type { ClusterOptions, ListenerOptions } from './options.ts';
import { LOOPBACK, type Ports } from './ports.ts';
import { untilAcquainted } from './readiness.ts';
import { type Listener, type NodePlan, nodeSettings, propertiesText, rackOf } from './settings.ts';
import type { Workspace } from './workspace.ts';

const FIRST_CONTROLLER_ID = 1001;

/** What a sandbox lends to each of its clusters. */
export interface Grounds {
  version: string;
  workspace: Workspace;
  fullSpeed: boolean;
  ports: Ports;
  sharedLogFile: string;
  sharedJvm(): Jvm;
  ownJvm(logFile: string): Jvm;
}

const idsFrom = (first: number, count: number) => Array.from({ length: count }, (_, index) => first + index);

export class SandboxCluster {
  readonly name: string;
  readonly version: string;
  /** Kafka's cluster id. A leading letter keeps it from being read as a flag. */
  readonly id = `k${randomBytes(16).toString('base64url').slice(1)}`;
  readonly brokers: SandboxNode[] = [];
  /** The dedicated ones. */
  readonly controllers: SandboxNode[] = [];
  readonly #options: ClusterOptions;
  readonly #grounds: Grounds;
  readonly #controllerPorts = new Map<number, number>();

  constructor(options: ClusterOptions, grounds: Grounds) {
    this.name = options.name;
    this.version = grounds.version;
    this.#options = options;
    this.#grounds = grounds;
  }

  /** Every broker's plaintext address, with commas between. */
  get bootstrap(): string {
    return this.bootstrapOf('PLAINTEXT');
  }

  bootstrapOf(listener: string): string {
    return this.brokers.map((broker) => broker.addressOf(listener)).join();
  }

  /** A broker or a controller. */
  node(id: number): SandboxNode {
    const found = [...this.brokers, ...this.controllers].find((node) => node.id === id);
    return present(found, `node ${id} of cluster "${this.name}"`);
  }

  /** The sandbox calls this once. */
  async boot(): Promise<void> {
    const { brokers = 1, killable, controllers = killable ? 1 : 0 } = this.#options;
    const dedicated = idsFrom(FIRST_CONTROLLER_ID, controllers);
    for (const id of controllers > 0 ? dedicated : [1]) this.#controllerPorts.set(id, await this.#grounds.ports.take());
    for (const id of dedicated) this.controllers.push(await this.#prepare(id));
    await Promise.all([...this.controllers.map((controller) => controller.start()), this.addBrokers(brokers)]);
  }

  /** Starts empty brokers with the next ids. They take the racks in turn, unless `rack` is given. */
  async addBrokers(count: number, { rack }: { rack?: string } = {}): Promise<SandboxNode[]> {
    const added: SandboxNode[] = [];
    for (const id of idsFrom(this.brokers.length + 1, count)) {
      added.push(await this.#prepare(id, rack ?? rackOf(id, this.#options.racks)));
    }
    this.brokers.push(...added);
    await Promise.all(added.map((broker) => broker.start()));
    await untilAcquainted(this.brokers.filter((broker) => broker.running).map((broker) => broker.address));
    return added;
  }

  async #prepare(id: number, rack?: string): Promise<SandboxNode> {
    const grounds = this.#grounds;
    const folder = join(grounds.workspace.folder, 'clusters', this.name, `node-${id}`);
    const plan = await this.#plan(id, rack, folder);
    const propertiesFile = join(folder, 'server.properties');
    grounds.workspace.write(propertiesFile, propertiesText(nodeSettings(plan, this.#options, grounds.fullSpeed)));

    const { killable: wanted = false } = this.#options;
    const killable = Array.isArray(wanted) ? wanted.includes(id) : wanted && plan.roles.includes('broker');
    const logFile = killable ? join(folder, 'kafka.log') : grounds.sharedLogFile;
    return new SandboxNode(plan, {
      clusterId: this.id,
      label: `Node ${id} of cluster "${this.name}"`,
      propertiesFile,
      logFile,
      killable,
      jvm: () => (killable ? grounds.ownJvm(logFile) : grounds.sharedJvm()),
    });
  }

  async #plan(id: number, rack: string | undefined, folder: string): Promise<NodePlan> {
    const { logDirs = 1, listeners = [] } = this.#options;
    const voters = [...this.#controllerPorts].map(([voter, port]) => `${voter}@${LOOPBACK}:${port}`);
    const dirs = idsFrom(1, id < FIRST_CONTROLLER_ID ? logDirs : 1).map((index) => join(folder, `data-${index}`));
    const plan: NodePlan = { id, rack, voters, logDirs: dirs, roles: [], listeners: [] };
    if (id < FIRST_CONTROLLER_ID) {
      plan.roles.push('broker');
      for (const options of [{ name: 'PLAINTEXT' }, ...listeners]) {
        plan.listeners.push(await listenerOn(await this.#grounds.ports.take(), options, id));
      }
    }
    const controllerPort = this.#controllerPorts.get(id);
    if (controllerPort !== undefined) {
      plan.roles.push('controller');
      plan.listeners.push(await listenerOn(controllerPort, { name: 'CONTROLLER' }, id));
    }
    return plan;
  }
}

async function listenerOn(port: number, options: ListenerOptions, nodeId: number): Promise<Listener> {
  const { name, protocol = 'PLAINTEXT', host = LOOPBACK, advertise } = options;
  return { name, protocol, port, advertised: `${host}:${(await advertise?.(port, nodeId)) ?? port}` };
}
