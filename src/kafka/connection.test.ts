/// <reference types="node" />
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterAll, describe, expect, test } from 'vitest';
import {
  KEY,
  listen,
  type MockOptions,
  type MockRequest,
  manualClock,
  mockBroker,
} from '../../test/security/mock-broker.ts';
import { startPki } from '../../test/security/pki.ts';
import { available, missingPrograms } from '../../test/security/programs.ts';
import { eventually } from '../../test/support/eventually.ts';
import { systemClock } from '../model/clock.ts';
import type { Api } from './api.ts';
import { dialer } from './dial.ts';
import { BrokerError, isPassing, outcomeOf } from './errors.ts';
import type { Frame } from './frames.ts';
import { Writer } from './library.ts';
import { deleteTopicsApi } from './topics.ts';

const pki = available('The TLS transport tests', missingPrograms('openssl')) ? await startPki() : undefined;
afterAll(() => pki?.[Symbol.dispose]());

const never = new AbortController().signal;
const until = (check: () => boolean) => eventually(check, { everyMs: 2 });
const failureOf = (work: Promise<unknown>) => work.then(() => expect.unreachable()).catch((error) => error);

/** Sends bytes and gives back the answer's. An answer of four bytes is a throttle time. */
const raw: Api<Buffer, { bytes: Buffer; frame: Frame; throttleTimeMs: number }> = {
  name: 'Raw',
  key: KEY.produce,
  versions: [13, 9],
  pooled: true,
  encode: (bytes) => [bytes],
  decode: (bytes, _, frame) => ({ bytes, frame, throttleTimeMs: bytes.length === 4 ? bytes.readInt32BE() : 0 }),
};
const hello = Buffer.from('hello');

for (const transport of ['TCP', 'TLS']) {
  async function open(options: MockOptions = {}, clock = manualClock()) {
    const secure = transport === 'TLS';
    const held: MockRequest[] = [];
    const tls = secure ? { key: pki!.read('broker.key'), cert: pki!.read('broker.crt') } : undefined;
    const broker = await mockBroker({ tls, onRequest: (request) => held.push(request), ...options });
    const settings = tls && {
      trust: { path: pki!.path('ca.crt') },
      checkHostName: true,
      protocols: ['TLSv1.3' as const],
    };
    const channel = await dialer({ tls: settings }, clock)(broker.address, never);
    const request = async (index: number) => (await until(() => held.length > index)) && held[index]!;
    return { ...broker, channel, clock, held, request };
  }

  describe.skipIf(transport === 'TLS' && !pki)(`over ${transport}`, () => {
    test('requests in flight get their own answers, whatever their size', async () => {
      // The connection naps during a large answer, so time has to pass.
      using mock = await open({ onRequest: ({ body, reply }) => reply(body) }, { ...manualClock(), ...systemClock });
      const payloads = [0, 5, 16_375, 16_384, 70_000, 1, 2_000_000, 3].map((size) => randomBytes(size));
      const answers = await Promise.all(payloads.map((payload) => mock.channel.call(raw, payload, 30_000)));
      expect(answers.map(({ bytes }, index) => bytes.equals(payloads[index]!))).not.toContain(false);
    });

    test('requests that are made while a large one is still leaving follow it whole', async () => {
      using mock = await open({ onRequest: ({ body, reply }) => reply(body) });
      const payloads = [8_000_000, 0, 262_144, 7, 600_000, 40_000].map((size) => randomBytes(size));
      const calls = [];
      for (const payload of payloads) await nextTurn(calls.push(mock.channel.call(raw, payload, 1000)));
      const answers = await Promise.all(calls);
      expect(answers.map(({ bytes }, index) => bytes.equals(payloads[index]!))).not.toContain(false);
    });

    test('an answer that arrives a byte at a time is whole', async () => {
      using mock = await open();
      const answer = mock.channel.call(raw, hello, 1000);
      const { socket, frame } = await mock.request(0);
      for (const byte of frame(hello)) await nextTurn(socket.write(Buffer.of(byte)));
      expect((await answer).bytes).toEqual(hello);
    });

    test('a large answer is read into a pooled frame, which is reused only after its release', async () => {
      using mock = await open({ onRequest: ({ body, reply }) => reply(body) });
      const call = () => mock.channel.call(raw, Buffer.alloc(300_000), 1000);
      const [first, second] = [await call(), await call()];
      expect(second.bytes.buffer === first.bytes.buffer).toBe(false);
      first.frame.release();
      expect((await call()).bytes.buffer === first.bytes.buffer).toBe(true);
    });

    test('a missed deadline fails all in flight as unknown, and later requests as refused', async () => {
      using mock = await open();
      const calls = [5000, 1000].map((timeoutMs) => failureOf(mock.channel.call(raw, hello, timeoutMs)));
      mock.clock.advance(999);
      expect(mock.channel.usable).toBe(true);
      mock.clock.advance(1);
      for (const error of await Promise.all(calls)) {
        expect([error.code, outcomeOf(error), isPassing(error)]).toEqual(['REQUEST_TIMEOUT', 'unknown', true]);
      }
      expect(outcomeOf(await failureOf(mock.channel.call(raw, hello, 1000)))).toBe('refused');
    });

    test('the deadline of an answered request does not end the next one', async () => {
      using mock = await open();
      const first = mock.channel.call(raw, hello, 1000);
      (await mock.request(0)).reply(hello);
      await first;
      mock.clock.advance(900);
      const second = mock.channel.call(raw, hello, 1000);
      mock.clock.advance(900);
      (await mock.request(1)).reply(hello);
      expect((await second).bytes).toEqual(hello);
    });

    test('a timeout resets the connection, so that queued requests never arrive', async () => {
      using mock = await open({ onRequest: ({ socket }) => void socket.pause() });
      const large = Buffer.alloc(2 ** 20);
      const calls = Array.from({ length: 24 }, () => failureOf(mock.channel.call(raw, large, 1000)));
      await until(() => mock.sockets[0]!.bytesRead > large.length);
      // The mock reads nothing now, so a polite close would wait behind the queued bytes, and the peer would stay.
      const connected = () => mock.sockets[0]._handle.getpeername({}) === 0;
      expect(connected()).toBe(true);
      mock.clock.advance(1000);
      await Promise.all(calls);
      await eventually(() => !mock.sockets[0]._handle || !connected(), { everyMs: 2, timeoutMs: 10_000 });
    });

    test('throttling is reported, and extends the deadlines of the requests behind', async () => {
      using mock = await open();
      const [first, second] = [mock.channel.call(raw, hello, 1000), mock.channel.call(raw, hello, 1000)];
      (await mock.request(0)).reply(Writer.create().appendInt32(5000).buffer);
      await first;
      expect(mock.channel.throttleMs()).toBe(5000);
      mock.clock.advance(5500);
      (await mock.request(1)).reply(hello);
      expect([(await second).bytes, mock.channel.throttleMs()]).toEqual([hello, 0]);
    });

    test('a retired connection answers what is in flight, then closes', async () => {
      using mock = await open();
      const answer = mock.channel.call(raw, hello, 1000);
      mock.channel.retire();
      expect(mock.channel.usable).toBe(false);
      const { reply, socket } = await mock.request(0);
      reply(hello);
      await once(socket, 'close');
      expect((await answer).bytes).toEqual(hello);
    });

    test('a reset by the broker is an error of its own kind, and crashes nothing when idle', async () => {
      using busy = await open();
      using idle = await open();
      const call = failureOf(busy.channel.call(raw, hello, 1000));
      await busy.request(0);
      for (const { sockets } of [busy, idle]) sockets[0]!.resetAndDestroy();
      expect(await call).toMatchObject({ code: expect.stringMatching(/^CONNECTION_/), sent: true });
      await until(() => !idle.channel.usable);
    });

    test.each([
      ['an answer to another request', (frame: Buffer) => frame.fill(9, 4, 8)],
      ['an absurd length', (frame: Buffer) => frame.fill(0x7f, 0, 4)],
      ['an empty frame', (frame: Buffer) => frame.fill(0, 0, 4)],
    ])('%s ends the connection', async (_, damage) => {
      using mock = await open({ onRequest: ({ socket, frame }) => void socket.write(damage(frame(hello))) });
      await expect(mock.channel.call(raw, hello, 1000)).rejects.toMatchObject({ code: 'NOT_KAFKA', sent: true });
      expect(mock.channel.usable).toBe(false);
    });
  });
}

test.each([
  [[3, 11], 9],
  [[0, 20], 13],
])('a broker with versions %j is sent version %i', async (range, version) => {
  const onRequest = ({ reply, version: sent }: MockRequest) => reply(Buffer.of(sent));
  using broker = await mockBroker({ versions: { [KEY.produce]: range as [number, number] }, onRequest });
  const channel = await dialer()(broker.address, never);
  expect([...(await channel.call(raw, hello, 60_000)).bytes]).toEqual([version]);
});

test('a broker with none of our versions is refused for good, and nothing is sent', async () => {
  using broker = await mockBroker({ versions: { [KEY.produce]: [0, 8] } });
  const error = await failureOf((await dialer()(broker.address, never)).call(raw, hello, 60_000));
  expect([error.code, isPassing(error)]).toEqual(['UNSUPPORTED_API', false]);
});

test('an error code from a future Kafka does not lose the rest of the response', async () => {
  const body = Writer.create().appendInt32(0);
  body.appendArray([999, 0], (w, code) => {
    w.appendString(`t${code}`).append(Buffer.alloc(16)).appendInt16(code).appendString(null);
  });
  const onRequest = ({ reply }: MockRequest) => reply(body.appendTaggedFields().buffer);
  using broker = await mockBroker({ versions: { [deleteTopicsApi.key]: [0, 9] }, onRequest });
  const channel = await dialer()(broker.address, never);
  const { responses } = await channel.call(deleteTopicsApi, [[{ name: 't' }], 1000], 60_000);
  expect(responses.map(({ errorCode }) => errorCode)).toEqual([999, 0]);
  expect(new BrokerError(999, 'delete topic t')).toMatchObject({ code: 'ERROR_999', retriable: false });
});

test.each([
  [7, 'unknown'],
  [20, 'unknown'],
  [19, 'refused'],
  [29, 'refused'],
])('a write that fails with error %i is %s', (code, outcome) => {
  expect(outcomeOf(new BrokerError(code, 'write to t-0'))).toBe(outcome);
});

test.each([
  ['a web server', 'HTTP/1.1 400 Bad Request\r\n\r\n', 'NOT_KAFKA'],
  ['an SSH server', 'SSH-2.0-OpenSSH_9.2\r\n', 'NOT_KAFKA'],
  ['a TLS port', '\x15\x03\x03\x00\x02\x02\x50', 'TLS_EXPECTED'],
  ['a server that hangs up', '', 'CONNECTION_CLOSED'],
])('dialling %s fails at once, with nothing sent', async (_, greeting, code) => {
  using server = await listen((socket) => socket.once('data', () => socket.end(greeting, 'latin1')));
  await expect(dialer({}, manualClock())(server.address, never)).rejects.toMatchObject({ code, sent: false });
});

test('dialling a silent port ends at the deadline, or when the signal aborts', async () => {
  using server = await listen(() => {});
  const clock = manualClock();
  const stop = new AbortController();
  const [late, aborted] = [never, stop.signal].map((signal) => failureOf(dialer({}, clock)(server.address, signal)));
  await until(() => server.sockets.length === 2);
  stop.abort();
  expect(await aborted).toBe(stop.signal.reason);
  clock.advance(8000);
  expect(await late).toMatchObject({ code: 'REQUEST_TIMEOUT', sent: false });
});

test('dialling a port that has closed says that nothing listens', async () => {
  const server = await listen(() => {});
  server[Symbol.dispose]();
  await expect(dialer()(server.address, never)).rejects.toThrow('nothing listens on that port');
});
