import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { createServer as createTlsServer, type TlsOptions } from 'node:tls';
import { Writer } from '../../src/kafka/library.ts';

export const KEY = { produce: 0, fetch: 1, metadata: 3, saslHandshake: 17, apiVersions: 18, saslAuthenticate: 36 };

export interface MockRequest {
  key: number;
  version: number;
  body: Buffer;
  socket: Socket;
  /** The whole frame that would answer with this body. */
  frame: (body: Buffer) => Buffer;
  reply: (body: Buffer) => void;
}

export interface MockOptions {
  tls?: TlsOptions;
  /** By API key, the oldest and newest version. */
  versions?: Record<number, [number, number]>;
  /** Hears all requests but ApiVersions, Metadata and SaslHandshake, which the mock answers. */
  onRequest?: (request: MockRequest) => void;
}

export function saslAnswer({ error = 0, message = null as string | null, bytes = '', lifetimeMs = 0 } = {}): Buffer {
  const out = Writer.create().appendInt16(error).appendString(message).appendBytes(Buffer.from(bytes));
  return out.appendInt64(BigInt(lifetimeMs)).appendTaggedFields().buffer;
}

/** A server on loopback that hands each socket to the test. */
export async function listen(serve: (socket: Socket) => void, tls?: TlsOptions) {
  const sockets: Socket[] = [];
  const server = tls ? createTlsServer(tls, serve) : createServer(serve);
  server.on('connection', (socket: Socket) => sockets.push(socket.setNoDelay(true).on('error', () => {})));
  server.on('secureConnection', (socket: Socket) => socket.on('error', () => {}));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = { host: tls ? 'localhost' : '127.0.0.1', port: (server.address() as AddressInfo).port };
  return {
    address,
    bootstrap: `${address.host}:${address.port}`,
    /** The TCP sockets, beneath any TLS. */
    sockets,
    [Symbol.dispose]() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}

/** Just enough of a broker to be dialled. */
export async function mockBroker({ tls, versions, onRequest }: MockOptions = {}) {
  const ranges = Object.entries(versions ?? Object.fromEntries(Object.values(KEY).map((key) => [key, [0, 13]])));
  const builtIn = (key: number): Buffer | undefined => {
    const out = Writer.create();
    if (key === KEY.saslHandshake) return out.appendInt16(0).appendInt32(0).buffer;
    if (key === KEY.apiVersions) {
      out.appendInt16(0).appendArray(ranges, (w, [api, [min, max]]) => {
        w.appendInt16(Number(api)).appendInt16(min!).appendInt16(max!);
      });
      return out.appendInt32(0).appendTaggedFields().buffer;
    }
    if (key !== KEY.metadata) return undefined;
    out.appendInt32(0).appendArray([server.address], (w, { host, port }) => {
      w.appendInt32(1).appendString(host).appendInt32(port).appendString(null);
    });
    return out.appendString('mock-cluster').appendInt32(1).appendUnsignedVarInt(1).appendTaggedFields().buffer;
  };
  const take = (socket: Socket, bytes: Buffer) => {
    const key = bytes.readInt16BE(0);
    const frame = (body: Buffer) => {
      const header = Buffer.alloc(key === KEY.apiVersions || key === KEY.saslHandshake ? 8 : 9);
      header.writeInt32BE(header.length - 4 + body.length);
      bytes.copy(header, 4, 4, 8);
      return Buffer.concat([header, body]);
    };
    const reply = (body: Buffer) => void socket.write(frame(body));
    const answer = builtIn(key);
    const body = bytes.subarray(11 + bytes.readInt16BE(8));
    if (answer) reply(answer);
    else onRequest?.({ key, version: bytes.readInt16BE(2), body, socket, frame, reply });
  };
  const server = await listen((socket) => {
    let unread = Buffer.alloc(0);
    socket.on('data', (chunk: Buffer) => {
      unread = Buffer.concat([unread, chunk]);
      while (unread.length >= 4 && unread.length >= 4 + unread.readUInt32BE(0)) {
        const end = 4 + unread.readUInt32BE(0);
        take(socket, unread.subarray(4, end));
        unread = unread.subarray(end);
      }
    });
  }, tls);
  return server;
}

/** Time that passes only when the test says so. */
export function manualClock() {
  let nowMs = 0;
  const timers = new Set<{ atMs: number; callback: () => void }>();
  return {
    nowMs: () => nowMs,
    wallMs: () => Date.now() + nowMs,
    after(delayMs: number, callback: () => void) {
      const timer = { atMs: nowMs + delayMs, callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    advance(ms: number) {
      nowMs += ms;
      for (const timer of timers) if (timer.atMs <= nowMs && timers.delete(timer)) timer.callback();
    },
  };
}
