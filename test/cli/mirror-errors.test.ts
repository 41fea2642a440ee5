import { execFileSync } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { kferry } from '../support/command.ts';

async function listening(server) {
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return { address: `127.0.0.1:${server.address().port}`, [Symbol.dispose]: () => server.close() };
}

async function closedPort() {
  using server = await listening(createServer());
  return server.address;
}

/** One message and its remedy, and nothing else. */
async function expectError(args: string[], code: number, message: RegExp, options = {}) {
  const result = await kferry(['mirror', ...args], options);
  expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(message) });
  expect(result.stderr).toMatch(/^error: .+\n.+\n$/);
}

const between = (from: string, to: string, topics = 'orders') => ['--from', from, '--to', to, '--topics', topics];

test.concurrent('an unreachable broker exits 1', async () => {
  await expectError(between(await closedPort(), await closedPort()), 1, /Cannot connect to cluster .*nothing listens/);
});

test.concurrent("a web server's port exits 1", async () => {
  using one = await listening(createHttpServer());
  using other = await listening(createHttpServer());
  await expectError(between(one.address, other.address), 1, /not a Kafka/);
});

test.concurrent('a port that never answers exits 1', async () => {
  using one = await listening(createServer((socket) => socket.on('error', () => {})));
  using other = await listening(createServer((socket) => socket.on('error', () => {})));
  await expectError(between(one.address, other.address), 1, /did not answer within/);
});

test.concurrent('a bad pattern exits 2', async () => {
  await expectError(between(await closedPort(), await closedPort(), 'pii-*'), 2, /shell glob.*\n.*'pii-\.\*'/);
});

test.concurrent('a source that is the target exits 4', async () => {
  const address = await closedPort();
  await expectError(between(address, address), 4, /are the same cluster/);
});

test.concurrent('no topics exits 2', async () => {
  await expectError(['--from', await closedPort(), '--to', await closedPort()], 2, /nothing to copy/);
});

test.concurrent('a broken config exits 2, and says where', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'kferry-'));
  writeFileSync(join(cwd, 'kferry.yaml'), 'clusters:\n  eu: { bootstrp: "localhost:9092" }\n');
  await expectError([], 2, /kferry\.yaml:2:9.*bootstrp[^]*bootstrap/, { cwd });
});

test.concurrent('properties from a pipe, which only one of several workers could read, exit 2', async () => {
  const pipe = join(mkdtempSync(join(tmpdir(), 'kferry-')), 'client.properties');
  execFileSync('mkfifo', [pipe]);
  const flags = [...between(await closedPort(), await closedPort()), '--from-config', pipe, '--workers', '2'];
  await expectError(flags, 2, /client\.properties is a pipe/, { timeoutMs: 60_000 });
});
