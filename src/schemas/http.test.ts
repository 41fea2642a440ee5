import { once } from 'node:events';
import { createServer, type ServerOptions } from 'node:https';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '../../test/security/mock-broker.ts';
import { startPki } from '../../test/security/pki.ts';
import { kferry } from '../../test/support/index.ts';
import { call, RegistryError } from './http.ts';

const pki = await startPki();
afterAll(() => pki[Symbol.dispose]());
await pki.issue('middle', { by: 'ca', authority: true });
await pki.issue('registry', { by: 'middle', hosts: 'DNS:localhost' });
await pki.issue('ana', { by: 'ca' });
await pki.issue('bob', { by: 'ca' });
await pki.run('openssl pkcs8 -topk8 -in ana.key -out locked.key -passout pass:hunter2');
const ca = pki.path('ca.crt');
const as = (name: string) => ({ ca, cert: pki.path(`${name}.crt`), key: pki.path(`${name}.key`) });
const MUTUAL = { ca: pki.read('ca.crt'), requestCert: true };

/** Its one subject is named after the client's certificate. It refuses the token "wrong". */
async function serve(options: ServerOptions = {}) {
  const pem = pki.read('registry.pem');
  const server = createServer({ key: pem, cert: pem, ...options }, ({ socket, headers }, response) => {
    response.statusCode = headers.authorization === 'Bearer wrong' ? 401 : 200;
    response.end(JSON.stringify([socket.getPeerCertificate().subject?.CN ?? 'nobody']));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const served = { url: `https://localhost:${server.address().port}`, connections: 0 };
  server.on('connection', () => served.connections++);
  return served;
}

const ask = (url: string, tls?) => call({ url, tls }, 'GET', '/subjects', undefined, new AbortController().signal);

test('an authority is trusted whether it is a root or not', async () => {
  const { url } = await serve();
  for (const name of ['ca.crt', 'middle.crt']) expect(await ask(url, { ca: pki.path(name) })).toEqual(['nobody']);
});

test('NODE_TLS_REJECT_UNAUTHORIZED turns no check off', async () => {
  vi.stubEnv('NODE_TLS_REJECT_UNAUTHORIZED', '0');
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(ask((await serve()).url)).rejects.toMatchObject({ code: 'UNKNOWN_AUTHORITY' });
});

test('a connection is kept, and never lent to another identity', async () => {
  const served = await serve(MUTUAL);
  for (const name of ['ana', 'bob', 'ana', 'bob']) expect(await ask(served.url, as(name))).toEqual([name]);
  expect(served.connections).toBe(2);
  const locked = { ...as('ana'), key: pki.path('locked.key'), keyPassword: 'hunter2' };
  expect(await ask(served.url, locked)).toEqual(['ana']);
});

test.for([
  [{ ca: pki.path('bob.crt') }, /not in the trust store.*tls\.ca/],
  [{ ca: pki.write('bad.crt', 'no PEM') }, /bad\.crt: it is not in/],
  [
    { ...as('ana'), key: pki.path('locked.key'), keyPassword: 'hunter3' },
    /locked\.key.*password is wrong.*key_password/,
  ],
  [{ ...as('ana'), key: pki.path('bob.key') }, /bob\.key with .*ana\.crt: it holds no certificate for/],
])('a fault of TLS is named, and is no passing one: %#', async ([tls, expected]) => {
  const error = await ask((await serve()).url, tls).catch((thrown) => thrown);
  expect(`${error.message} ${error.remedy}`).toMatch(expected);
  expect(`${error.message} ${error.remedy}`).not.toMatch(/hunter|ssl\./);
  expect(error).not.toBeInstanceOf(RegistryError);
});

test('a certificate for another host is refused, and a registry that hangs up is waited for', async () => {
  const byNumber = (await serve()).url.replace('localhost', '127.0.0.1');
  await expect(ask(byNumber, { ca })).rejects.toMatchObject({ code: 'WRONG_HOST_NAME' });
  using down = await listen((socket) => socket.destroy());
  await expect(ask(`https://${down.bootstrap}`, { ca })).rejects.toMatchObject({ passing: true });
});

test('doctor tries each registry and its login, even while the brokers are down', async () => {
  const { url } = await serve();
  const cluster = (name: string, token: string) => ({
    bootstrap: `${name}.invalid:9092`,
    properties: 'missing.properties',
    schema_registry: { url: `${url}/${name}`, token, tls: { ca } },
  });
  const clusters = { a: cluster('a', 'right'), b: cluster('b', 'wrong'), unused: cluster('unused', 'wrong') };
  const config = pki.write('kferry.yaml', JSON.stringify({ clusters, mirrors: { m: { from: 'a', to: 'b' } } }));
  const { stdout } = await kferry(['doctor', '--config', config, '-o', 'json']);
  expect(
    JSON.parse(stdout).clusters.map(({ findings }) => findings.find(({ check }) => check === 'schemas')),
  ).toMatchObject([
    { level: 'ok' },
    { level: 'problem', fix: expect.stringContaining('Check the login') },
    { level: 'warning' },
  ]);
});
