import type { Call } from '../world/connection.ts';
import type { Broker, Reply } from './broker.ts';
import type { ModelCluster } from './cluster.ts';
import { CODE } from './codes.ts';
import type { Image } from './controller.ts';
import { Group } from './group.ts';

const LOADING_MS = 50;

/** The group coordinator. One broker has the role, and the groups move with it. */
export class Groups {
  readonly #cluster: ModelCluster;
  readonly #groups = new Map<string, Group>();
  #coordinator: Broker | undefined;
  #loadedAtMs = 0;

  constructor(cluster: ModelCluster) {
    this.#cluster = cluster;
    this.#coordinator = cluster.dice.pick(cluster.brokers);
  }

  get coordinator(): Broker | undefined {
    return this.#coordinator;
  }

  follow({ live }: Image): void {
    if (live.includes(this.#coordinator?.id ?? -1)) return;
    const { dice, timeline } = this.#cluster;
    this.#coordinator = live.length > 0 ? this.#cluster.broker(dice.pick(live)) : undefined;
    this.#loadedAtMs = timeline.nowMs + LOADING_MS;
    for (const group of this.#groups.values()) group.move();
  }

  handle(broker: Broker, { api, request }: Call, reply: Reply): void {
    const { process } = broker;
    const respond: Reply = (fields) => process.receive(() => reply({ throttleTimeMs: 0, members: [], ...fields }));
    if (api === 'FindCoordinator') return respond({ coordinators: request[1].map(this.#describe) });
    if (!['JoinGroup', 'SyncGroup', 'Heartbeat', 'LeaveGroup'].includes(api))
      throw new Error(`${api} is not modelled.`);
    if (broker !== this.#coordinator) return respond({ errorCode: CODE.notCoordinator });
    if (this.#cluster.timeline.nowMs < this.#loadedAtMs) return respond({ errorCode: CODE.coordinatorLoading });

    const group = this.#groups.get(request[0]) ?? new Group(this.#cluster);
    this.#groups.set(request[0], group);
    if (api === 'JoinGroup') group.join(request, respond);
    else if (api === 'SyncGroup') group.sync(request, respond);
    else respond(api === 'Heartbeat' ? group.heartbeat(request) : group.leave(request));
  }

  readonly #describe = (key: string) => {
    const broker = this.#coordinator;
    if (!broker) return { key, nodeId: -1, host: '', port: -1, errorCode: CODE.coordinatorNotAvailable };
    return { key, nodeId: broker.id, ...broker.address, errorCode: 0 };
  };
}
