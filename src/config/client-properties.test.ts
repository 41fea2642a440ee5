/// <reference types="node" />
import { mkdirSync, readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { Pki } from '../../test/security/pki.ts';
import { hasSamples, samplePath } from '../../test/support/paths.ts';
import { readClientProperties } from './client-properties.ts';
import { parseJaas } from './jaas.ts';

const files = new Pki();
afterAll(() => files[Symbol.dispose]());
const read = (...lines: string[]) => readClientProperties(files.write('client.properties', lines.join('\n')));
const SASL = 'security.protocol=SASL_PLAINTEXT';
const PLAIN = [SASL, 'sasl.mechanism=PLAIN'];
const OAUTH = [SASL, 'sasl.mechanism=OAUTHBEARER'];

describe.skipIf(!hasSamples)('the sample client.properties', () => {
  test.each<[string, (text: string) => string]>([
    ['as saved', (text) => text],
    ['from Windows', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
    ['with old line ends', (text) => text.replaceAll('\n', '\r')],
    ['with spaces around its lines', (text) => text.replace(/^.+$/gm, '\t$&  ')],
    ['with blank lines', (text) => text.replace(/(?<!\\)\n/g, '\n\n')],
    [
      'in other letter case',
      (text) =>
        text.replace(/SASL_SSL|SCRAM-SHA/g, (s) => s.toLowerCase()).replace(/^sasl|required/gm, (s) => s.toUpperCase()),
    ],
  ])('means SCRAM over TLS, %s', async (_, vary) => {
    const { security, unused } = await read(vary(readFileSync(samplePath('as-saved', 'client.properties'), 'utf8')));
    expect(security).toMatchObject({
      tls: {
        trust: { path: expect.stringMatching(/\/secrets\/eu.truststore.jks$/), password: 'changeit' },
        checkHostName: true,
      },
      login: { mechanism: 'SCRAM-SHA-512', username: 'ops', password: 'p;a ss=1' },
    });
    expect(unused).toEqual(['group.id', 'value.deserializer']);
  });
});

test('TLS and SASL keys are reported when security.protocol leaves them unused', async () => {
  expect(await read('security.protocl=SSL', 'ssl.truststore.location=a', 'sasl.mechanism=PLAIN')).toEqual({
    security: {},
    unused: ['security.protocl', 'ssl.truststore.location', 'sasl.mechanism'],
  });
});

test('a stray line, which may be a secret, is reported by its number', async () => {
  expect((await read('acks=all', 'MIGHAgEAMBMGByqGSM49', 'hunter2')).unused).toEqual(['acks', 'line 2', 'line 3']);
});

test('only an empty endpoint identification turns off the check of host names', async () => {
  const checks = async (...line: string[]) =>
    (await read('security.protocol=SSL', ...line)).security.tls?.checkHostName;
  const key = 'ssl.endpoint.identification.algorithm';
  expect([await checks(), await checks(`${key}=HTTPS`), await checks(`${key}=`)]).toEqual([true, true, false]);
  await expect(checks(`${key}=htps`)).rejects.toThrow(`client.properties:2:1: ${key} has a value`);
});

test('a store that is not in the working directory is sought beside the properties', async () => {
  const path = files.write('trust.jks', '');
  expect((await read('security.protocol=SSL', 'ssl.truststore.location=trust.jks')).security.tls?.trust).toEqual({
    path,
  });
});

test("Kafka's config providers fill in secrets", async () => {
  mkdirSync(files.path('mounted'));
  files.write('mounted/user', 'ana');
  files.write('secrets.properties', 'pw=$&1');
  const provider = (name: string, kind: string) =>
    `config.providers.${name}.class=org.apache.kafka.common.config.provider.${kind}ConfigProvider`;
  const lines = [
    ...PLAIN,
    'config.providers=f,d,e',
    provider('f', 'File'),
    provider('d', 'Directory'),
    provider('e', 'EnvVar'),
  ];
  const jaas =
    'sasl.jaas.config=M required username="${d:mounted:user}" password="${f:secrets.properties:pw} ${e:PATH} ${x:y}";';
  expect(await read(...lines, jaas)).toMatchObject({
    security: { login: { username: 'ana', password: `$&1 ${process.env['PATH']} \${x:y}` } },
    unused: [],
  });
  await expect(read(...lines, 'sasl.jaas.config=${e:KFERRY_UNSET}')).rejects.toThrow(
    ':7:1: ${e:KFERRY_UNSET} is not set',
  );
});

test.each<[string, string[], object]>([
  [
    'a keytab',
    [SASL, 'sasl.jaas.config=Krb5LoginModule required useKeyTab=true keyTab="/k" serviceName=kafka principal="a@B";'],
    { mechanism: 'GSSAPI', serviceName: 'kafka', keytab: '/k', principal: 'a@B' },
  ],
  [
    "Kafka 3's client credentials",
    [
      ...OAUTH,
      'sasl.oauthbearer.token.endpoint.url=https://idp.test/t',
      'sasl.jaas.config=M required clientId="a" clientSecret="b" extension_logicalCluster="c" ssl.truststore.location="/t";',
    ],
    {
      token: { clientId: 'a', clientSecret: 'b', tls: { trust: { path: '/t' } } },
      extensions: [['logicalCluster', 'c']],
    },
  ],
  [
    "Kafka 4's client credentials",
    [
      ...OAUTH,
      ...[
        'token.endpoint.url=http://idp.test',
        'scope=s',
        'client.credentials.client.id=a',
        'client.credentials.client.secret=b',
      ].map((line) => `sasl.oauthbearer.${line}`),
    ],
    { token: { clientId: 'a', clientSecret: 'b', scope: 's', tls: undefined } },
  ],
  [
    "Strimzi's client credentials",
    [
      ...OAUTH,
      'sasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler',
      'sasl.jaas.config=M required oauth.client.id="a" oauth.client.secret="b" oauth.token.endpoint.uri="https://idp.test/t";',
    ],
    { token: { url: 'https://idp.test/t', clientId: 'a', clientSecret: 'b' } },
  ],
  [
    'a token file',
    [...OAUTH, 'sasl.oauthbearer.token.endpoint.url=file:///run/token'],
    { token: { path: '/run/token' } },
  ],
  [
    'an unsigned token',
    [...OAUTH, 'sasl.jaas.config=M required unsecuredLoginStringClaim_sub="a" unsecuredLoginListClaim_scope="|x|y";'],
    { token: { claims: { sub: 'a', scope: ['x', 'y'] } } },
  ],
])('%s is understood', async (_, lines, login) => {
  expect(await read(...lines)).toMatchObject({ security: { login }, unused: [] });
});

test.each([
  [['security.protocol="SSL"'], ':1:1: security.protocol has a value that kferry does not know'],
  [
    [...PLAIN, 'sasl.jaas.config=M required username="a"', 'password="hunter2";'],
    ':3:1: sasl.jaas.config has no password',
  ],
  [[...PLAIN, 'sasl.jaas.config=M required username="a" password="hunter2;'], 'missing quote'],
  [[...PLAIN, 'sasl.jaas.config=M required username=“a” password=“hunter2”;'], 'curly quotes'],
  [[...PLAIN, 'sasl.jaas.config=password="hunter2"'], 'does not begin with a login module'],
  [[SASL, 'sasl.jaas.config=M required username="a" password="hunter2";'], 'sasl.mechanism is missing'],
  [[SASL, 'sasl.client.callback.handler.class=com.example.Iam'], 'names Java code'],
  [[SASL], 'sasl.kerberos.service.name is missing'],
  [OAUTH, 'token.endpoint.url is missing'],
  [['security.protocol=SSL', 'ssl.enabled.protocols=TLSv1,TLSv1.1'], 'no version that is still safe'],
  [['security.protocol=SSL', 'ssl.keystore.key=-----BEGIN PRIVATE KEY-----', 'hunter2'], 'must hold whole PEM text'],
])('%j is refused with its cause and no secret', async (lines, cause) => {
  const error = await read(...lines).catch((thrown) => thrown);
  expect(error).toMatchObject({ kind: 'usage', message: expect.stringContaining(cause) });
  expect(error.stack + error.remedy).not.toContain('hunter2');
});

test('any password survives JAAS quoting, among comments', async () => {
  const property = fc.property(fc.string({ unit: 'binary-ascii' }), fc.constantFrom('"', "'"), (password, quote) => {
    const quoted = quote + password.replace(/["'\\]/g, '\\$&') + quote;
    const entry = parseJaas(`/* a="b" */ M REQUIRED // c=d\n password = ${quoted} ;`);
    expect(entry).toEqual({ module: 'M', options: new Map([['password', password]]) });
  });
  await fc.assert(property, { seed: 9, numRuns: 300 });
});

test('a garbled JAAS entry gives an entry or a problem that quotes none of it', async () => {
  const piece = fc.constantFrom('M required', ' ', 'hunter2', '=', '"', "'", '\\', ';', '/*', '*/', '//', '\n', '“');
  const property = fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => {
    const result = parseJaas(`M required ${pieces.join('')}`);
    expect('problem' in result ? result.problem : result.module).not.toContain('hunter2');
  });
  await fc.assert(property, { seed: 9, numRuns: 1000 });
});
