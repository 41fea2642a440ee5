/// <reference types="node" />
import type { TLSSocket, TlsOptions } from 'node:tls';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { KEY, listen, mockBroker } from '../../test/security/mock-broker.ts';
import { type Pki, startPki } from '../../test/security/pki.ts';
import { available, missingPrograms } from '../../test/security/programs.ts';
import { Running } from '../../test/support/command.ts';
import type { Api } from '../kafka/api.ts';
import { isPassing } from '../kafka/errors.ts';
import { connect } from './connect.ts';

const whoAmI: Api<null, string> = { name: 'Who', key: KEY.fetch, versions: [13], encode: () => [], decode: String };

test('require_tls refuses plaintext before it connects', async () => {
  using broker = await mockBroker();
  const refused = connect({ name: 'eu', bootstrap: broker.bootstrap, requireTls: true });
  await expect(refused).rejects.toMatchObject({ code: 'TLS_REQUIRED', kind: 'refused' });
  expect(broker.sockets).toHaveLength(0);
});

test('a plaintext cluster loads no code for TLS, stores or logins', async () => {
  using broker = await mockBroker();
  const script = `
    (await import('node:module')).registerHooks({ load: (url, context, next) => (console.log(url), next(url, context)) });
    const { connect } = await import('${new URL('connect.ts', import.meta.url).href}');
    (await connect({ name: 'eu', bootstrap: '${broker.bootstrap}' })).close();`;
  const { stdout } = await new Running(process.execPath, ['--input-type=module', '-e', script]).result;
  expect(stdout).toContain('kafka/dial.ts');
  expect(stdout).not.toMatch(/src\/kafka\/security\/(?!settings)|client-properties|forge|jks/);
});

describe.skipIf(!available('The TLS tests', missingPrograms('openssl')))('with TLS', () => {
  let pki: Pki;
  beforeAll(async () => {
    pki = await startPki();
    await Promise.all([pki.issue('team', { by: 'ca', authority: true }), pki.issue('other')]);
    const old = { by: 'ca', hosts: 'DNS:localhost', expired: true };
    await Promise.all([pki.issue('ana', { by: 'team' }), pki.issue('ben', { by: 'ca' }), pki.issue('old', old)]);
  });
  afterAll(() => pki[Symbol.dispose]());

  const serve = (tls: TlsOptions = {}, name = 'broker') =>
    mockBroker({
      tls: { key: pki.read(`${name}.key`), cert: pki.read(`${name}.crt`), ca: pki.read('ca.crt'), ...tls },
      onRequest: ({ socket, reply }) =>
        reply(Buffer.from(String((socket as TLSSocket).getPeerCertificate().subject.CN))),
    });
  const keys = (more = {}) => ({ 'security.protocol': 'SSL', 'ssl.truststore.location': pki.path('ca.crt'), ...more });
  const open = (bootstrap: string, more = {}) =>
    connect({ name: 'eu', bootstrap, properties: pki.properties(keys(more)) });

  test.each([
    ['one PEM file', '', {}],
    ['an encrypted PEM key', 'pkcs8 -topk8 -in ana.key', { 'ssl.key.password': 'pw' }],
    ['an old encrypted PEM key', 'ec -aes256 -in ana.key', { 'ssl.key.password': 'pw' }],
    ['PKCS12 without aliases', 'pkcs12 -export -in ana.pem', { 'ssl.keystore.password': 'pw' }],
    ["PKCS12 with Java 8's ciphers", 'pkcs12 -export -legacy -in ana.pem', { 'ssl.keystore.password': 'pw' }],
  ])('a client certificate and its chain are read from %s', async (_, command, more) => {
    if (command) await pki.run(`openssl ${command} -passout pass:pw -out store`);
    const key = () => pki.read(command ? 'store' : 'ana.key');
    if (!command.startsWith('pkcs12')) pki.write('store', pki.read('team.crt') + key() + pki.read('ana.crt'));
    using broker = await serve({ requestCert: true });
    using cluster = await open(broker.bootstrap, { 'ssl.keystore.location': pki.path('store'), ...more });
    expect(await cluster.send(1, whoAmI, null)).toBe('ana');
  });

  test('PEM inside the properties works without its line breaks', async () => {
    using broker = await serve({ requestCert: true });
    using cluster = await open(broker.bootstrap, {
      'ssl.truststore.location': undefined,
      'ssl.truststore.certificates': pki.read('ca.crt').replaceAll('\n', ''),
      'ssl.keystore.key': pki.read('ben.key').replaceAll('\n', ' '),
      'ssl.keystore.certificate.chain': pki.read('ben.crt'),
    });
    expect(await cluster.send(1, whoAmI, null)).toBe('ben');
  });

  test('a certificate replaced on disk is used, and a half-written one is a passing fault', async () => {
    using broker = await serve({ requestCert: true });
    using cluster = await open(broker.bootstrap, {
      'ssl.keystore.location': pki.write('live.pem', pki.read('ana.pem')),
    });
    const ask = (lane: string) => cluster.send(1, whoAmI, null, { lane });
    expect(await ask('first')).toBe('ana');
    pki.write('live.pem', pki.read('ben.key'));
    await expect(ask('second')).rejects.toSatisfy(isPassing);
    pki.write('live.pem', pki.read('ben.pem'));
    expect([await ask('first'), await ask('second')]).toEqual(['ana', 'ben']);
  });

  test('a properties file that is emptied never leads to plaintext', async () => {
    using broker = await serve();
    using cluster = await connect({
      name: 'eu',
      bootstrap: broker.bootstrap,
      properties: pki.properties(keys(), 'live'),
    });
    pki.write('live', '');
    await expect(cluster.channel(1, 'new')).rejects.toMatchObject({ code: 'PROTOCOL_CHANGED', sent: false });
    expect(broker.sockets).toHaveLength(1);
  });

  test('unused keys are reported once, however often the cluster is connected to', async () => {
    using broker = await serve();
    const warnings: string[] = [];
    const log = { warn: (message: string) => void warnings.push(message) };
    const access = { name: 'eu', bootstrap: broker.bootstrap, properties: pki.properties(keys({ 'group.id': 'g' })) };
    for (let count = 0; count < 2; count++) (await connect(access, { log })).close();
    expect(warnings).toEqual([`${access.properties} has keys that kferry does not use: group.id.`]);
  });

  test('the host name is checked unless the properties say otherwise, and the authority always', async () => {
    using broker = await serve();
    const byAddress = `127.0.0.1:${broker.address.port}`;
    const unchecked = { 'ssl.endpoint.identification.algorithm': '' };
    await expect(open(byAddress)).rejects.toMatchObject({ code: 'WRONG_HOST_NAME' });
    (await open(byAddress, unchecked)).close();
    for (const trust of [pki.path('other.crt'), undefined]) {
      const refused = open(byAddress, { ...unchecked, 'ssl.truststore.location': trust });
      await expect(refused).rejects.toMatchObject({ code: 'UNKNOWN_AUTHORITY' });
    }
  });

  test("a trust store may hold just the broker's own certificate", async () => {
    using broker = await serve();
    using cluster = await open(broker.bootstrap, { 'ssl.truststore.location': pki.path('broker.crt') });
    expect(cluster.id).toBe('mock-cluster');
  });

  test('an expired certificate, a missing one and a port of another protocol are named', async () => {
    using expired = await serve({}, 'old');
    using mutual = await serve({ requestCert: true });
    using web = await listen((socket) => socket.once('data', () => socket.end('HTTP/1.1 400 Bad Request\r\n\r\n')));
    await expect(open(expired.bootstrap)).rejects.toThrow('has expired');
    await expect(open(mutual.bootstrap)).rejects.toThrow('wants a client certificate');
    await expect(open(web.bootstrap)).rejects.toThrow('does not speak TLS');
  });

  test("Java's names for versions and cipher suites restrict the handshake", async () => {
    using broker = await serve({ ciphers: 'ECDHE-ECDSA-AES256-GCM-SHA384', maxVersion: 'TLSv1.2' });
    (await open(broker.bootstrap, { 'ssl.cipher.suites': 'TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384' })).close();
    for (const more of [
      { 'ssl.cipher.suites': 'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256' },
      { 'ssl.enabled.protocols': 'TLSv1.3' },
    ]) {
      await expect(open(broker.bootstrap, more)).rejects.toMatchObject({ code: 'TLS_FAILED' });
    }
  });

  test.each([
    ['ana.csr', 'holds no private key'],
    ['ana.key', 'holds no certificate for its private key'],
    ['ana.ext', 'is not in JKS, PKCS12 or PEM format'],
    ['absent', 'no such file'],
  ])('the key store %s is refused before anything is dialled', async (file, why) => {
    using broker = await serve();
    const refused = open(broker.bootstrap, { 'ssl.keystore.location': pki.path(file) });
    await expect(refused).rejects.toMatchObject({ kind: 'usage', message: expect.stringContaining(why) });
    expect(broker.sockets).toHaveLength(0);
  });
});
