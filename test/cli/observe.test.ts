import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { configFor } from '../../src/config/choice.ts';
import { serveDashboard } from '../../src/server/serve.ts';
import { kferry } from '../support/index.ts';
import { repoRoot } from '../support/paths.ts';

/** Stands in for a cluster that is down: it counts who comes, and hangs up. */
async function hangingUp() {
  const server = createServer().on('connection', (socket) => (found.visits++, socket.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const found = { visits: 0, address: `127.0.0.1:${(server.address() as AddressInfo).port}`, server };
  return { found, [Symbol.asyncDispose]: () => server[Symbol.asyncDispose]() };
}

const [from, to] = [await hangingUp(), await hangingUp()];
afterAll(() => Promise.all([from, to].map((each) => each[Symbol.asyncDispose]())));
const ends = ['--from', from.found.address, '--to', to.found.address];
const config = configFor({ from: from.found.address, to: to.found.address, topics: ['t'] });

async function ask(url: string, host: string, method = 'GET'): Promise<number> {
  const [response] = await once(request(url, { method, headers: { host }, agent: false }).end(), 'response');
  return response.resume().statusCode;
}

describe.concurrent('the server', () => {
  test('is on loopback unless told otherwise, answers only to its own names, and only reads', async () => {
    await using served = await serveDashboard({ config, port: 0, allowHosts: ['Ops.example'] });
    const { url } = served;
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
    for (const host of ['localhost:1', '127.0.0.1', '[::1]:80', 'ops.example:443'])
      expect(await ask(`${url}api/overview`, host), host).toBe(200);
    for (const host of ['other.example', 'localhost.other.example', '127.0.0.1.other.example', 'ops.example.org'])
      for (const path of ['', 'api/overview', 'metrics']) expect(await ask(url + path, host), host).toBe(403);
    expect(await ask(`${url}healthz`, 'kferry.default.svc')).toBe(200);
    expect(await ask(`${url}api/overview`, 'localhost', 'POST')).toBe(405);
    expect(await ask(`${url}package.json`, 'localhost')).toBe(404);
    expect((await fetch(url)).headers.get('content-security-policy')).toMatch(/^default-src 'none';(?!.*unsafe)/);
  });

  test('leaves the clusters alone until somebody looks, and frees its port when its signal aborts', async () => {
    await using cluster = await hangingUp();
    const stop = new AbortController();
    const own = configFor({ from: cluster.found.address, to: to.found.address, topics: ['t'] });
    const { url, closed } = await serveDashboard({ config: own, port: 0, signal: stop.signal });
    expect(await (await fetch(`${url}healthz`)).text()).toBe('ok\n');
    expect(cluster.found.visits).toBe(0);
    const metrics = await (await fetch(`${url}metrics`)).text();
    expect(metrics).toContain(`kferry_cluster_reachable{cluster="${cluster.found.address}"} 0`);
    expect(cluster.found.visits).toBeGreaterThan(0);
    stop.abort();
    await closed;
  });

  test('that cannot have its port ends the mirror before any cluster is touched', async () => {
    await using source = await hangingUp();
    await using target = await hangingUp();
    const flags = ['--from', source.found.address, '--to', target.found.address, '--topics', 't'];
    const { code, stderr } = await kferry(['mirror', ...flags, '--listen', from.found.address]);
    expect([code, source.found.visits, target.found.visits]).toEqual([1, 0, 0]);
    expect(stderr).toContain(`Cannot listen on ${from.found.address}: the port is taken.`);
  });
});

describe.concurrent('status', () => {
  test('exits 1 when no cluster answers, with or without --check, and says why', async () => {
    const { code, stdout } = await kferry(['status', ...ends, '--topics', 't', '--check']);
    expect(code).toBe(1);
    expect(stdout).toMatch(/: unknown\n[^]*Cannot connect to cluster/);
  });

  test.each([
    ['--check', 1],
    ['--watch', 0],
  ])('%s ends with its own exit code when nobody reads its output, as after "| head"', async (flag, expected) => {
    const entry = resolve(repoRoot, process.env.KFERRY_TEST_BIN || 'src/cli/main.ts');
    const child = spawn(process.execPath, [entry, 'status', ...ends, flag], { stdio: ['ignore', 'pipe', 'ignore'] });
    child.stdout.destroy();
    expect((await once(child, 'exit'))[0]).toBe(expected);
  });

  test.each([
    [['status', ...ends, '--cluster', 'eu'], 'both a cluster and a mirror'],
    [['status', ...ends, '--max-lag', '5'], 'not a duration'],
    [['dashboard', ...ends, '--listen', 'localhost'], 'Give HOST:PORT'],
  ])('and dashboard refuse bad flags: %#', async (args, message) => {
    expect(await kferry(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});
