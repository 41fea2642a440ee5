import { sleep } from '../model/clock.ts';
import { present } from '../model/errors.ts';
import type { Address } from './address.ts';
import { type Api, libraryApi } from './api.ts';
import type { Cluster } from './cluster.ts';
import { findCoordinators } from './coordinator.ts';
import { BrokerError, isBrokerError, throwOnError } from './errors.ts';
import { heartbeatV4, joinGroupV9, leaveGroupV5, syncGroupV5 } from './library.ts';

/** @internal */
export const joinGroupApi = libraryApi('JoinGroup', joinGroupV9);
/** @internal */
export const syncGroupApi = libraryApi('SyncGroup', syncGroupV5);
/** @internal */
export const heartbeatApi = libraryApi('Heartbeat', heartbeatV4);
/** @internal */
export const leaveGroupApi = libraryApi('LeaveGroup', leaveGroupV5);

/** The least that brokers allow by default (group.min.session.timeout.ms). */
const SESSION_MS = 6000;
/** A member learns of a rebalance from its next heartbeat. */
const HEARTBEAT_MS = 400;
const PROTOCOL_TYPE = 'kferry';

export interface GroupProtocol {
  name: string;
  /** What this member tells the group's leader. */
  subscription(): Buffer;
  /** Run by the leader: each member's assignment from all subscriptions. */
  assign(subscriptions: Map<string, Buffer>): Map<string, Buffer>;
  assigned(assignment: Buffer): void;
}

/** A member of a group under Kafka's classic protocol. The coordinator shares work out, and fences nothing. */
export class Membership {
  readonly #cluster: Cluster;
  readonly #group: string;
  readonly #protocol: GroupProtocol;
  #coordinator: Address | undefined;
  #memberId = '';
  #generation: number | undefined;
  #sessionMs = SESSION_MS;

  constructor(cluster: Cluster, group: string, protocol: GroupProtocol) {
    this.#cluster = cluster;
    this.#group = group;
    this.#protocol = protocol;
  }

  /** Joins, or heartbeats and waits for the next beat. Call it in a loop, also after it throws. */
  async step(signal: AbortSignal): Promise<void> {
    try {
      if (this.#generation === undefined) return await this.#join(signal);
      await sleep(this.#cluster.runtime.clock, HEARTBEAT_MS, signal);
      this.#check(
        await this.#send(heartbeatApi, [this.#group, this.#generation, this.#memberId, null], SESSION_MS / 2, signal),
      );
    } catch (error) {
      if (isBrokerError(error, 'UNKNOWN_MEMBER_ID')) this.#memberId = '';
      if (isBrokerError(error, 'INVALID_SESSION_TIMEOUT') && this.#sessionMs < 120_000) this.#sessionMs *= 2;
      else if (isBrokerError(error, 'UNKNOWN_MEMBER_ID', 'ILLEGAL_GENERATION', 'REBALANCE_IN_PROGRESS'))
        this.#generation = undefined;
      else if (!isBrokerError(error, 'MEMBER_ID_REQUIRED')) {
        if (!signal.aborted) this.#coordinator = undefined;
        throw error;
      }
    }
  }

  /** Lets the others go on at once. If it fails, the session runs out instead. */
  async leave(): Promise<void> {
    if (!this.#memberId || !this.#coordinator) return;
    // A join may still be waiting on the group's lane.
    const options = { lane: 'leave', timeoutMs: 1000 };
    await this.#cluster
      .send(this.#coordinator, leaveGroupApi, [this.#group, [{ memberId: this.#memberId }]], options)
      .catch(() => {});
  }

  async #join(signal: AbortSignal): Promise<void> {
    const { name } = this.#protocol;
    const protocols = [{ name, metadata: this.#protocol.subscription() }];
    const waitMs = 2 * this.#sessionMs + 5000;
    const joined = await this.#send(
      joinGroupApi,
      [this.#group, this.#sessionMs, this.#sessionMs, this.#memberId, null, PROTOCOL_TYPE, protocols],
      waitMs,
      signal,
    );
    this.#memberId = joined.memberId || this.#memberId;
    this.#check(joined);
    const subscriptions = new Map(joined.members.map(({ memberId, metadata }) => [memberId, metadata]));
    const shares = joined.leader === this.#memberId ? [...this.#protocol.assign(subscriptions)] : [];
    const assignments = shares.map(([memberId, assignment]) => ({ memberId, assignment }));
    const synced = await this.#send(
      syncGroupApi,
      [this.#group, joined.generationId, this.#memberId, null, PROTOCOL_TYPE, name, assignments],
      waitMs,
      signal,
    );
    this.#check(synced);
    this.#generation = joined.generationId;
    this.#protocol.assigned(synced.assignment);
  }

  async #send<Request, Response>(
    api: Api<Request, Response>,
    request: Request,
    timeoutMs: number,
    signal: AbortSignal,
  ) {
    if (!this.#coordinator) {
      const found = present((await findCoordinators(this.#cluster, [this.#group], signal)).get(this.#group));
      if (found instanceof BrokerError) throw found;
      this.#coordinator = found;
    }
    return this.#cluster.send(this.#coordinator, api, request, { lane: 'group', timeoutMs, signal });
  }

  #check({ errorCode }: { errorCode: number }): void {
    throwOnError(errorCode, `take part in group ${this.#group} on cluster ${this.#cluster.name}`);
  }
}
