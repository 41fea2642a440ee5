import type { Api } from '../../../src/kafka/api.ts';
import type { Channel } from '../../../src/kafka/channel.ts';
import { NetworkError } from '../../../src/kafka/errors.ts';
import type { Broker } from '../model/broker.ts';
import { describeCall } from './describe-call.ts';
import type { Network } from './network.ts';
import type { Process } from './process.ts';

/** One request and its fate. No wire codec runs: the model reads and writes the typed forms. */
export interface Call {
  api: string;
  version: number;
  request: any;
  response?: any;
  sentAtMs: number;
}

interface Waiting {
  deadlineMs: number;
  resolve(response: any): void;
  reject(error: Error): void;
}

export function networkError(code: string, peer: string, sent: boolean): NetworkError {
  return new NetworkError({ code, message: `${peer}: ${code}.`, remedy: 'Check the broker.', sent });
}

/** One direction of a connection: in order, late, and perhaps cut. */
class Pipe {
  queue: { atMs: number; arrive(): void }[] = [];
  readonly #connection: Connection;
  readonly #direction: 'requests' | 'replies';

  constructor(connection: Connection, direction: 'requests' | 'replies') {
    this.#connection = connection;
    this.#direction = direction;
  }

  push(sizeBytes: number, arrive: () => void, heldMs = 0): void {
    const { network, client, broker } = this.#connection;
    const { timeline, dice } = network;
    let delayMs = heldMs + broker.cluster.traits.latencyMs * (0.5 + dice.next());
    let transferMs = 0.01;
    for (const trouble of network.troublesOf(client, broker)) {
      delayMs += trouble.delayMs ?? 0;
      transferMs += sizeBytes / (trouble.bytesPerMs ?? Infinity);
    }
    const atMs = Math.max(timeline.nowMs + delayMs, this.queue.at(-1)?.atMs ?? 0) + transferMs;
    this.queue.push({ atMs, arrive });
    timeline.after(atMs - timeline.nowMs + 0.001, this.pump);
  }

  readonly pump = () => {
    const { network, client, broker } = this.#connection;
    const isDue = () => this.queue.length > 0 && this.queue[0]!.atMs <= network.timeline.nowMs;
    if (!isDue()) return;
    if (network.troublesOf(client, broker).some(({ cut }) => cut === 'both' || cut === this.#direction)) return;
    while (isDue()) this.queue.shift()!.arrive();
  };
}

const payloadBytes = (buffers: Buffer[]) => buffers.reduce((sum, buffer) => sum + buffer.length, 100);

/** Both ends of one connection. The client's end keeps the contract of src/kafka/connection.ts. */
export class Connection implements Channel {
  readonly network: Network;
  readonly client: Process;
  readonly broker: Broker;
  /** The broker's process at the time of dialling. */
  readonly server: Process;
  loginExpired = false;
  readonly #requests = new Pipe(this, 'requests');
  readonly #replies = new Pipe(this, 'replies');
  #state: 'open' | 'retiring' | 'closed' = 'open';
  #waiting: Waiting[] = [];
  #alarm: { atMs: number; cancel(): void } | undefined;
  #throttledUntilMs = 0;
  /** In the broker's socket buffer. */
  #inbox: Call[] = [];
  #serving = false;
  #holdNextMs = 0;
  /** A box on the path has taken the bytes, so a reset no longer stops them. */
  #intercepted = false;
  #severed = false;

  constructor(network: Network, client: Process, broker: Broker) {
    this.network = network;
    this.client = client;
    this.broker = broker;
    this.server = broker.process;
    network.connections.add(this);
  }

  get usable(): boolean {
    return this.#state === 'open' && !this.loginExpired;
  }

  versionOf(api: Pick<Api<never, unknown>, 'key' | 'versions'>): number | undefined {
    const producesByName = api.key === 0 && this.broker.cluster.traits.release === '3.9';
    return producesByName ? api.versions.at(-1) : api.versions[0];
  }

  throttleMs(): number {
    return Math.max(0, this.#throttledUntilMs - this.client.nowMs());
  }

  call<Request, Response>(api: Api<Request, Response>, request: Request, timeoutMs: number): Promise<Response> {
    return new Promise((resolve, reject) => {
      if (this.#state === 'closed') throw networkError('CONNECTION_CLOSED', this.broker.name, false);
      // The rest of the turn in which a process is killed must have no effect.
      if (this.client.state === 'dead') return;
      const deadlineMs = this.client.nowMs() + timeoutMs + this.throttleMs();
      this.#waiting.push({ deadlineMs, resolve, reject });
      if (!this.#alarm || deadlineMs < this.#alarm.atMs) this.#setAlarm(deadlineMs);
      this.#send(api, request);
    });
  }

  post<Request>(api: Api<Request, unknown>, request: Request): void {
    if (this.#state !== 'closed' && this.client.state !== 'dead') this.#send(api, request);
  }

  retire(): void {
    if (this.#waiting.length === 0) this.close();
    else this.#state = 'retiring';
  }

  close(): void {
    this.#fail('CONNECTION_CLOSED');
  }

  resume(): void {
    this.network.timeline.after(this.network.dice.spread(0.1, 200), this.#requests.pump);
    this.network.timeline.after(this.network.dice.spread(0.1, 200), this.#replies.pump);
  }

  /** Delays the request that is being sent, and those behind it. They land even if the client gives up. */
  hold(delayMs: number): void {
    this.#holdNextMs = delayMs;
    this.#intercepted = true;
    this.network.heldUntilMs = Math.max(this.network.heldUntilMs, this.network.timeline.nowMs + delayMs + 100);
  }

  /** Breaks the connection from the broker's side. Replies that have not arrived are lost. */
  sever(): void {
    if (this.#severed) return;
    this.#severed = true;
    this.#inbox = [];
    this.#requests.queue = [];
    this.#replies.queue = [];
    this.#replies.push(0, () => this.client.receive(() => this.#fail('CONNECTION_CLOSED')));
  }

  /** The client has died. */
  orphan(): void {
    this.#state = 'closed';
    this.#forgetIfIdle();
  }

  #send(api: Api<any, any>, request: any): void {
    const { network } = this;
    const written: Buffer[] = api.name === 'Produce' ? request.batches.map((item: any) => item.batch) : [];
    const version = this.versionOf(api)!;
    const call: Call = {
      api: api.name,
      version,
      request: snapshot(api.name, request),
      sentAtMs: network.timeline.nowMs,
    };
    for (const watcher of network.watchers) watcher('sent', call, this);
    if (this.#severed) return;
    const arrive = () => {
      // A real socket reads the caller's buffers until it has sent them.
      if (this.#state !== 'closed' && written.some((batch, at) => !batch.equals(call.request.batches[at].batch))) {
        network.abuses.push(`${this.client.name} changed a batch that was still on its way`);
      }
      this.#inbox.push(call);
      this.#serve();
    };
    this.#requests.push(payloadBytes(written), arrive, this.#holdNextMs);
    this.#holdNextMs = 0;
  }

  /** One request at a time. Time passes between two, so a fault can fall inside a pipeline. */
  #serve(): void {
    if (this.#serving) return;
    if (this.#inbox.length === 0) return this.#forgetIfIdle();
    this.#serving = true;
    this.server.receive(() => {
      const call = this.#inbox.shift();
      if (call) this.broker.handle(call, (response) => this.#reply(call, response));
    });
  }

  #reply(call: Call, response: any): void {
    const { network } = this;
    const { timeline } = network;
    call.response = response;
    timeline.trace?.(`${this.client.name} > ${this.broker.name} ${describeCall(call, timeline.nowMs, this.broker)}`);
    for (const watcher of network.watchers) watcher('answered', call, this);
    if (this.#severed) return;
    const sizeBytes = payloadBytes(call.api === 'Fetch' ? response.partitions.map((p: any) => p.records) : []);
    if (call.request.acks !== 'none') {
      this.#replies.push(sizeBytes, () => this.client.receive(() => this.#answer(response)));
    } else if (response.partitions.some((p: any) => p.errorCode !== 0)) return this.sever();
    const pauseMs = response.throttleTimeMs || (this.#inbox.length > 0 ? network.dice.spread(0.02, 2) : 0);
    const goOn = () => {
      this.#serving = false;
      this.#serve();
    };
    if (pauseMs > 0) timeline.after(pauseMs, goOn);
    else goOn();
  }

  #answer(response: any): void {
    const waiting = this.#waiting.shift();
    if (response.throttleTimeMs > 0) {
      this.#throttledUntilMs = this.client.nowMs() + response.throttleTimeMs;
      for (const behind of this.#waiting) behind.deadlineMs += response.throttleTimeMs;
    }
    waiting?.resolve(response);
    if (this.#state === 'retiring') this.retire();
  }

  #setAlarm(atMs: number): void {
    this.#alarm?.cancel();
    const cancel = this.client.after(atMs - this.client.nowMs(), () => {
      this.#alarm = undefined;
      const firstMs = Math.min(...this.#waiting.map((waiting) => waiting.deadlineMs));
      if (firstMs <= this.client.nowMs()) this.#fail('REQUEST_TIMEOUT');
      else if (firstMs < Infinity) this.#setAlarm(firstMs);
    });
    this.#alarm = { atMs, cancel };
  }

  /** A reset kills the bytes that have not left. The broker may still serve those that it has. */
  #fail(code: string): void {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    this.#alarm?.cancel();
    if (!this.#intercepted) {
      this.#requests.queue = [];
      this.#inbox.length = this.network.dice.int(0, this.#inbox.length);
    }
    for (const waiting of this.#waiting.splice(0)) waiting.reject(networkError(code, this.broker.name, true));
    this.#forgetIfIdle();
  }

  #forgetIfIdle(): void {
    const idle = this.#requests.queue.length === 0 && this.#inbox.length === 0;
    if (this.#state === 'closed' && idle) this.network.connections.delete(this);
  }
}

/** What encoding would have fixed at the moment of sending. */
function snapshot(api: string, request: any): any {
  if (api === 'Produce') {
    const copy = ({ topic, partition, batch }: any) => ({ topic, partition, batch: Buffer.from(batch) });
    return { acks: request.acks, batches: request.batches.map(copy) };
  }
  if (api !== 'Fetch') return request;
  const partitions = request.partitions.map(
    ({ topic, partition, leaderEpoch, offset, lastFetchedEpoch, maxBytes }: any) => {
      return { topic, partition, leaderEpoch, offset, lastFetchedEpoch, maxBytes };
    },
  );
  const session = request.session && { ...request.session, forget: [...request.session.forget] };
  return { ...request, partitions, session };
}
