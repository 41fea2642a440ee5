import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';

export type Direction = 'requests' | 'replies';

/** Kafka's API keys, for picking requests. */
export const API = { produce: 0, fetch: 1, listOffsets: 2, metadata: 3, offsetCommit: 8, heartbeat: 12 };

/** An API key, or a test of the whole request. Topic names show in `bytes` unless the version uses topic ids. */
export type RequestMatch = number | ((request: { apiKey: number; bytes: Buffer }) => boolean);

export interface LinkShape {
  roundTripMs?: number;
  /** For each direction, shared by all connections. */
  bytesPerSecond?: number;
  /** The most that one connection has unacknowledged in one direction: what socket buffers allow on a long link. */
  windowBytes?: number;
}

export interface HeldRequest {
  /** Delivers it, and what followed it on its connection, even if the client has long gone. */
  release(): void;
}

interface Trap {
  match: RequestMatch;
  spring(link: Link, request: Buffer): void;
}

const QUEUE_LIMIT_BYTES = 2 ** 20;

/**
 * Stands between clients and the brokers of one cluster, on loopback, and makes the network misbehave.
 * It reads Kafka's framing, so it serves plaintext listeners; with `opaque` it passes TLS too, but cannot pick requests.
 */
export class FaultProxy {
  /** Delivered so far. */
  readonly bytes = { requests: 0, replies: 0 };
  /** How many requests have come, by API key. */
  readonly requests = new Map<number, number>();
  readonly opaque: boolean;
  /** Assign to it at any time. */
  shape: LinkShape = {};
  readonly #servers: Server[] = [];
  readonly #links = new Set<Link>();
  readonly #traps: Trap[] = [];
  readonly #wireFreeAtMs = { requests: 0, replies: 0 };
  #cut: { directions: Direction[]; brokers?: number[]; reset: boolean } | undefined;

  constructor({ opaque = false } = {}) {
    this.opaque = opaque;
  }

  get connections(): number {
    return this.#links.size;
  }

  /** Starts forwarding to a port on loopback, and gives the port to advertise in its place. */
  async front(port: number, brokerId = 0): Promise<number> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
      if (this.#cut?.reset && this.isCut(brokerId, 'requests')) return void client.resetAndDestroy();
      const link = new Link(this, brokerId, client, port, () => this.#links.delete(link));
      this.#links.add(link);
    });
    this.#servers.push(server);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return (server.address() as AddressInfo).port;
  }

  /** Silence until `heal`: connections stay open, and what was sent arrives afterwards, as TCP would have it. */
  cut({ only, brokers }: { only?: Direction; brokers?: number[] } = {}): void {
    this.#cut = { directions: only ? [only] : ['requests', 'replies'], brokers, reset: false };
    for (const link of this.#links) link.wake();
  }

  /** Resets every connection, and new ones too until `heal`. */
  refuse({ brokers }: { brokers?: number[] } = {}): void {
    this.#cut = { directions: ['requests', 'replies'], brokers, reset: true };
    for (const link of this.#links) if (this.isCut(link.brokerId, 'requests')) link.destroy();
  }

  /** Ends a cut or a refusal, and forgets faults that have not happened yet. The shape stays. */
  heal(): void {
    this.#cut = undefined;
    this.#traps.length = 0;
    for (const link of this.#links) link.wake();
  }

  /** The next matching request lands, and its connection closes in place of the reply. Resolves then. */
  loseReply(match: RequestMatch = API.produce): Promise<void> {
    return new Promise((resolve) => {
      this.#traps.push({ match, spring: (link, request) => link.loseReplyTo(request, resolve) });
    });
  }

  /** Resolves when the next matching request has been caught. */
  holdRequest(match: RequestMatch = API.produce): Promise<HeldRequest> {
    return new Promise((resolve) => this.#traps.push({ match, spring: (link) => resolve(link.hold()) }));
  }

  close(): void {
    for (const server of this.#servers) server.close();
    for (const link of this.#links) link.destroy();
  }

  // The rest is for links.

  isCut(brokerId: number, direction: Direction): boolean {
    return this.#cut?.directions.includes(direction) === true && (this.#cut.brokers?.includes(brokerId) ?? true);
  }

  inspect(link: Link, bytes: Buffer): void {
    const apiKey = bytes.readInt16BE(4);
    this.requests.set(apiKey, (this.requests.get(apiKey) ?? 0) + 1);
    const index = this.#traps.findIndex(({ match }) =>
      typeof match === 'number' ? match === apiKey : match({ apiKey, bytes }),
    );
    if (index >= 0) this.#traps.splice(index, 1)[0]!.spring(link, bytes);
  }

  /** Books the wire for some bytes, and gives how long they take to arrive. */
  transitMs(direction: Direction, size: number): number {
    const { roundTripMs = 0, bytesPerSecond = Infinity } = this.shape;
    const now = performance.now();
    this.#wireFreeAtMs[direction] = Math.max(now, this.#wireFreeAtMs[direction]) + (size * 1000) / bytesPerSecond;
    return this.#wireFreeAtMs[direction] - now + roundTripMs / 2;
  }
}

/** One client's connection, and ours to the broker. */
class Link {
  readonly brokerId: number;
  readonly #sockets: Socket[];
  readonly #requests: Lane;
  readonly #replies: Lane;
  /** What to call, by the correlation id of a reply to lose. */
  readonly #doomed = new Map<number, () => void>();

  constructor(proxy: FaultProxy, brokerId: number, client: Socket, port: number, onClosed: () => void) {
    const broker = connect({ port, host: '127.0.0.1', allowHalfOpen: true, noDelay: true });
    this.brokerId = brokerId;
    this.#sockets = [client, broker];
    this.#requests = new Lane(proxy, brokerId, 'requests', client, broker);
    this.#replies = new Lane(proxy, brokerId, 'replies', broker, client);
    readFrames(client, proxy.opaque, (chunks) => {
      if (!proxy.opaque) proxy.inspect(this, Buffer.concat(chunks));
      this.#requests.push(chunks);
    });
    readFrames(broker, proxy.opaque, (chunks) => {
      const onLost = this.#doomed.size > 0 && this.#doomed.get(Buffer.concat(chunks, 8).readInt32BE(4));
      if (!onLost) return this.#replies.push(chunks);
      broker.destroy();
      onLost();
    });
    for (const socket of this.#sockets) {
      socket.on('error', () => {}).on('close', () => this.#sockets.every((each) => each.destroyed) && onClosed());
    }
  }

  loseReplyTo(request: Buffer, onLost: () => void): void {
    this.#doomed.set(request.readInt32BE(8), onLost);
  }

  hold(): HeldRequest {
    return { release: this.#requests.barrier() };
  }

  wake(): void {
    this.#requests.pump();
    this.#replies.pump();
  }

  destroy(): void {
    for (const socket of this.#sockets) socket.destroy();
  }
}

/** Calls back with the chunks of each size-prefixed frame, or with each chunk as it comes if `opaque`. */
function readFrames(socket: Socket, opaque: boolean, onFrame: (chunks: Buffer[]) => void): void {
  let chunks: Buffer[] = [];
  let size = 0;
  socket.on('data', (chunk: Buffer) => {
    if (opaque) return onFrame([chunk]);
    chunks.push(chunk);
    size += chunk.length;
    while (size >= 4 && !socket.destroyed) {
      const excess = size - 4 - Buffer.concat(chunks.slice(0, 4), 4).readUInt32BE();
      if (excess < 0) return;
      const last = chunks.pop()!;
      onFrame([...chunks, last.subarray(0, last.length - excess)]);
      chunks = excess > 0 ? [last.subarray(-excess)] : [];
      size = excess;
    }
  });
}

/** One direction of a link: a queue that drains as the proxy's shape and cuts allow. */
class Lane {
  readonly #proxy: FaultProxy;
  readonly #brokerId: number;
  readonly #direction: Direction;
  readonly #from: Socket;
  readonly #to: Socket;
  readonly #queue: (Buffer | { open: boolean })[] = [];
  readonly #flying: { chunk: Buffer; dueMs: number }[] = [];
  #queuedBytes = 0;
  #unackedBytes = 0;
  #ended = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(proxy: FaultProxy, brokerId: number, direction: Direction, from: Socket, to: Socket) {
    this.#proxy = proxy;
    this.#brokerId = brokerId;
    this.#direction = direction;
    this.#from = from;
    this.#to = to;
    const end = () => {
      this.#ended = true;
      this.pump();
    };
    from.on('end', end).on('close', end);
    to.on('drain', () => this.pump()).on('close', () => this.pump());
  }

  push(chunks: Buffer[]): void {
    for (const chunk of chunks) this.#queuedBytes += chunk.length;
    this.#queue.push(...chunks);
    this.pump();
  }

  /** Stops the lane behind what it has now, and gives the way to let it go on. */
  barrier(): () => void {
    const barrier = { open: false };
    this.#queue.push(barrier);
    return () => {
      barrier.open = true;
      this.pump();
    };
  }

  pump(): void {
    if (!this.#proxy.isCut(this.#brokerId, this.#direction)) {
      this.#launch();
      this.#land();
      // Only our half is closed, so that the broker reads and serves a late request before it sees the end.
      if (this.#ended && this.#queue.length + this.#flying.length === 0 && this.#to.writable) this.#to.end();
    }
    if (this.#queuedBytes > QUEUE_LIMIT_BYTES) this.#from.pause();
    else this.#from.resume();
  }

  #launch(): void {
    const { windowBytes = 64 * 2 ** 20 } = this.#proxy.shape;
    while (this.#unackedBytes < windowBytes && !this.#to.writableNeedDrain) {
      const next = this.#queue[0];
      if (!next || ('open' in next && !next.open)) return;
      this.#queue.shift();
      if ('open' in next) continue;
      const chunk = next.subarray(0, windowBytes - this.#unackedBytes);
      if (chunk.length < next.length) this.#queue.unshift(next.subarray(chunk.length));
      this.#queuedBytes -= chunk.length;
      this.#unackedBytes += chunk.length;
      this.#flying.push({ chunk, dueMs: this.#proxy.transitMs(this.#direction, chunk.length) + performance.now() });
    }
  }

  #land(): void {
    let landed = 0;
    while (this.#flying[0] && this.#flying[0].dueMs <= performance.now()) {
      const { chunk } = this.#flying.shift()!;
      if (this.#to.writable) this.#to.write(chunk);
      landed += chunk.length;
    }
    this.#proxy.bytes[this.#direction] += landed;
    clearTimeout(this.#timer);
    if (this.#flying[0])
      this.#timer = setTimeout(() => this.pump(), Math.max(0, this.#flying[0].dueMs - performance.now())).unref();
    if (landed === 0) return;

    const acknowledge = () => {
      this.#unackedBytes -= landed;
      this.pump();
    };
    const { roundTripMs } = this.#proxy.shape;
    if (roundTripMs) setTimeout(acknowledge, roundTripMs / 2).unref();
    else queueMicrotask(acknowledge);
  }
}
