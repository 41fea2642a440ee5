import type { OnReadOpts, Socket } from 'node:net';
import type { Clock } from '../model/clock.ts';
import { KferryError, messageOf } from '../model/errors.ts';
import { formatDuration } from '../model/units.ts';
import type { Api } from './api.ts';
import type { Channel } from './channel.ts';
import { NetworkError } from './errors.ts';
import { BadLength, FrameReader } from './frame-reader.ts';
import { FrameWriter } from './frame-writer.ts';
import { Frame } from './frames.ts';
import { WireReader } from './wire.ts';

const CLIENT_ID = 'kferry';
const LARGEST_RESPONSE_BYTES = 512 * 2 ** 20;
/** Another protocol's greeting, read as a length, is far above this. */
const LARGEST_FIRST_RESPONSE_BYTES = 2 ** 20;

const SMALL_READ_BYTES = 256 * 1024;
const BROKER_BUFFER_BYTES = 180 * 1024;
const LONGEST_NAP_MS = 8;

export type VersionRanges = ReadonlyMap<number, { minVersion: number; maxVersion: number }>;

interface InFlight {
  api: Api<never, unknown>;
  version: number;
  correlationId: number;
  timeoutMs: number;
  deadlineMs: number;
  resolve(response: unknown): void;
  reject(error: Error): void;
}

/** Kafka's request framing over one socket. */
export class Connection implements Channel {
  /** What the broker speaks. Until it is set, a request goes in our newest version. */
  versions: VersionRanges | undefined;
  /** When the login expires; the cluster then dials again, which needs no pause for re-authentication. */
  expiresAtMs = Infinity;
  readonly socket: Socket;
  readonly #peer: string;
  readonly #clock: Clock;
  readonly #isTls: boolean;
  readonly #writer: FrameWriter;
  readonly #inFlight: InFlight[] = [];
  #state: 'open' | 'retiring' | 'closed' = 'open';
  #correlationId = 0;
  #throttledUntilMs = 0;
  #alarm: { atMs: number; cancel(): void } | undefined;
  #sinceNapBytes = 0;
  /** Since the connection was last idle. */
  #burst = { startMs: 0, answers: 0 };

  constructor(peer: string, clock: Clock, open: (onread: OnReadOpts) => Socket) {
    this.#peer = peer;
    this.#clock = clock;
    const reader = new FrameReader(
      (size) => this.#openFrame(size),
      (frame) => this.#answer(frame),
    );
    this.socket = open({
      buffer: () => reader.space(),
      callback: (length, space) => {
        // Node's TLS goes on delivering what it has decrypted after the socket is destroyed.
        if (this.#state === 'closed') return true;
        try {
          reader.took(length, space);
        } catch (cause) {
          this.#fail('NOT_KAFKA', `sent bytes that are not a Kafka response (${messageOf(cause)})`, cause);
        }
        // TLS hands over one record at a time, however much is waiting, so there we count up to a broker's buffer.
        this.#sinceNapBytes += length;
        const wasDrained = this.#isTls ? this.#sinceNapBytes > BROKER_BUFFER_BYTES : length < SMALL_READ_BYTES;
        return !this.#nap(wasDrained && reader.missingBytes > 2 * SMALL_READ_BYTES);
      },
    });
    this.#isTls = 'encrypted' in this.socket;
    this.#writer = new FrameWriter(this.socket);
    this.socket.setNoDelay(true).setKeepAlive(true, 30_000);
    this.socket.on('error', (cause) =>
      this.#fail('CONNECTION_FAILED', `cannot be reached (${reasonOf(cause)})`, cause),
    );
    this.socket.on('close', () => this.#fail('CONNECTION_CLOSED', 'closed the connection'));
  }

  get usable(): boolean {
    return this.#state === 'open' && this.#clock.nowMs() < this.expiresAtMs;
  }

  versionOf(api: Pick<Api<never, unknown>, 'key' | 'versions'>): number | undefined {
    if (!this.versions) return api.versions[0];
    const range = this.versions.get(api.key);
    return range && api.versions.find((version) => version >= range.minVersion && version <= range.maxVersion);
  }

  throttleMs(): number {
    return Math.max(0, this.#throttledUntilMs - this.#clock.nowMs());
  }

  call<Request, Response>(api: Api<Request, Response>, request: Request, timeoutMs: number): Promise<Response> {
    return new Promise((resolve, reject) => {
      if (this.#state === 'closed') throw this.#error('CONNECTION_CLOSED', 'closed the connection', false);
      const version = this.versionOf(api);
      if (version === undefined) throw unsupported(this.#peer, api.name);
      const correlationId = this.#write(api, version, request);
      const deadlineMs = this.#clock.nowMs() + timeoutMs + this.throttleMs();
      if (this.#inFlight.length === 0) this.#burst = { startMs: this.#clock.nowMs(), answers: 0 };
      this.#inFlight.push({ api, version, correlationId, timeoutMs, deadlineMs, resolve, reject });
      if (!this.#alarm || deadlineMs < this.#alarm.atMs) this.#setAlarm(deadlineMs);
    });
  }

  post<Request>(api: Api<Request, unknown>, request: Request): void {
    const version = this.versionOf(api);
    if (this.#state !== 'closed' && version !== undefined) this.#write(api, version, request);
  }

  retire(): void {
    if (this.#inFlight.length === 0) this.close();
    else this.#state = 'retiring';
  }

  close(): void {
    this.#fail('CONNECTION_CLOSED', 'was disconnected by kferry');
  }

  /** Returns the correlation id. */
  #write<Request>(api: Api<Request, unknown>, version: number, request: Request): number {
    const body = api.encode(request, version);
    const correlationId = (this.#correlationId = (this.#correlationId + 1) | 0);
    const header = Buffer.allocUnsafe(14 + CLIENT_ID.length + (api.plainHeaders === 'both' ? 0 : 1)).fill(0);
    header.writeInt32BE(body.reduce((sum, piece) => sum + piece.length, header.length - 4));
    header.writeInt16BE(api.key, 4);
    header.writeInt16BE(version, 6);
    header.writeInt32BE(correlationId, 8);
    header.writeInt16BE(CLIENT_ID.length, 12);
    header.write(CLIENT_ID, 14, 'latin1');
    this.#writer.write(header);
    for (const piece of body) this.#writer.write(piece);
    return correlationId;
  }

  /**
   * Waking costs more than what one wake-up reads. So while much is still to come, whether of a large response or of
   * a row of small ones, the socket is left to fill for a part of the time that the rest should take.
   */
  #nap(inLargeFrame: boolean): boolean {
    const toCome = this.#inFlight.length - 1;
    if ((!inLargeFrame && toCome < 2) || !this.#inFlight[0]?.api.unhurried) return false;
    const { startMs, answers } = this.#burst;
    const restMs = answers > 0 ? (toCome * (this.#clock.nowMs() - startMs)) / answers : 0;
    const napMs = Math.min(LONGEST_NAP_MS, inLargeFrame ? 1 : Math.floor(restMs / 2));
    if (napMs === 0) return false;
    this.#sinceNapBytes = 0;
    this.#clock.after(napMs, () => this.socket.resume());
    return true;
  }

  #openFrame(sizeBytes: number): Frame {
    const limit = this.versions ? LARGEST_RESPONSE_BYTES : LARGEST_FIRST_RESPONSE_BYTES;
    if (sizeBytes < 4 || sizeBytes > limit) throw new BadLength(sizeBytes);
    return new Frame(sizeBytes, this.#inFlight[0]?.api.pooled === true);
  }

  #answer(frame: Frame): void {
    const request = this.#inFlight[0];
    const reader = new WireReader(frame.bytes);
    if (reader.int32() !== request?.correlationId) throw new RangeError('an answer to no request');
    if (!request.api.plainHeaders) reader.tags();
    const response = request.api.decode(reader.rest(), request.version, frame);
    this.#inFlight.shift();
    this.#burst.answers++;
    const { throttleTimeMs = 0 } = response as { throttleTimeMs?: number };
    if (throttleTimeMs > 0) {
      // The broker reads nothing from this socket meanwhile, so the wait is no fault of the requests behind.
      this.#throttledUntilMs = this.#clock.nowMs() + throttleTimeMs;
      for (const waiting of this.#inFlight) waiting.deadlineMs += throttleTimeMs;
    }
    request.resolve(response);
    if (this.#state === 'retiring') this.retire();
  }

  /** One timer serves all requests, and is left running between them, because setting one for each shows in profiles. */
  #setAlarm(atMs: number): void {
    this.#alarm?.cancel();
    const cancel = this.#clock.after(atMs - this.#clock.nowMs(), () => {
      this.#alarm = undefined;
      const first = this.#inFlight.toSorted((a, b) => a.deadlineMs - b.deadlineMs)[0];
      if (!first) return;
      if (first.deadlineMs > this.#clock.nowMs()) this.#setAlarm(first.deadlineMs);
      else this.#fail('REQUEST_TIMEOUT', `did not answer within ${formatDuration(first.timeoutMs)}`);
    });
    this.#alarm = { atMs, cancel };
  }

  #fail(code: string, what: string, cause?: unknown): void {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    this.#alarm?.cancel();
    // A plain close would let the kernel go on delivering what is queued.
    if (this.#inFlight.length > 0 && this.socket.readyState === 'open') reset(this.socket);
    else this.socket.destroy();
    for (const request of this.#inFlight.splice(0)) request.reject(this.#error(code, what, true, cause));
  }

  #error(code: string, what: string, sent: boolean, cause?: unknown): NetworkError {
    const remedy = 'Check that the broker is running, and that this host and port reach its client listener.';
    return new NetworkError({ code, message: `${this.#peer} ${what}.`, remedy, sent, cause });
  }
}

/**
 * `resetAndDestroy` refuses a TLS socket, and one that wraps a TCP socket of ours would ignore `onread`.
 * So the TCP handle beneath is made to reset when Node closes it. A test fails if Node's layout changes.
 */
function reset(socket: Socket): void {
  if (!('encrypted' in socket)) return void socket.resetAndDestroy();
  const tcp = (socket as { _handle?: { _parent?: { close: unknown; reset?: unknown } } })._handle?._parent;
  if (tcp?.reset) tcp.close = tcp.reset;
  socket.destroy();
}

const REASONS = new Map([
  ['ECONNREFUSED', 'nothing listens on that port'],
  ['ECONNRESET', 'the connection was reset'],
  ['ENOTFOUND', 'the host name is unknown'],
  ['EAI_AGAIN', 'the host name cannot be looked up'],
]);

function reasonOf(error: NodeJS.ErrnoException & { reason?: string }): string {
  return REASONS.get(error.code ?? '') ?? error.reason ?? (error.message || String(error.code));
}

function unsupported(peer: string, apiName: string): KferryError {
  return new KferryError({
    code: 'UNSUPPORTED_API',
    message: `${peer} does not take the ${apiName} request in a version that kferry speaks.`,
    remedy: "kferry needs Kafka 3.3 or newer, and a broker's client listener, not a controller's.",
  });
}
