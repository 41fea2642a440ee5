import { jdkTool, QUICK_START_FLAGS } from '../../src/sandbox/java.ts';
import type { ClusterSpec } from '../support/clusters.ts';
import { startIdentityProvider } from './identity-provider.ts';
import { missingForKerberos, REALM, startKdc } from './kdc.ts';
import { startPki } from './pki.ts';
import { available } from './programs.ts';

const K = 'org.apache.kafka.common.security';
const STORE_PASSWORD = 'store-Zq81';
const KEY_PASSWORD = 'key-Hv62';

export const passwordOf = (user: string) => `p;a ss=${user}-Wx47`;

export type Keys = Record<string, string | undefined>;

export function passwordLogin(mechanism: string, user: string, password = passwordOf(user)): Keys {
  const module = mechanism === 'PLAIN' ? 'plain.PlainLoginModule' : 'scram.ScramLoginModule';
  const jaas = `${K}.${module} required username="${user}" password="${password}";`;
  return { 'security.protocol': 'SASL_SSL', 'sasl.mechanism': mechanism, 'sasl.jaas.config': jaas };
}

/** Certificates, a KDC and a token endpoint that know the users, and the settings of brokers that take them all. */
export async function startAuthorities(users: string[]) {
  await using stack = new AsyncDisposableStack();
  const pki = stack.use(await startPki());
  const hasKerberos = available('The Kerberos tests', missingForKerberos());
  const provider = stack.use(await startIdentityProvider(pki, passwordOf));
  const jwks = `file:${pki.write('jwks.json', provider.jwks)}`;
  const keytool = (line: string) =>
    pki.run(`${jdkTool('keytool')} ${QUICK_START_FLAGS.map((flag) => `-J${flag}`).join(' ')} -noprompt ${line}`);
  const trustStore = (type: string) =>
    keytool(`-importcert -file ca.crt -keystore trust.${type} -storetype ${type} -storepass ${STORE_PASSWORD}`);

  // Clients are signed by an intermediate that brokers do not hold, so a store's whole chain must be sent.
  await pki.issue('team', { by: 'ca', authority: true });
  const storesOf = async (user: string, index: number) => {
    await pki.issue(user, { by: 'team', rsa: index % 2 === 0 });
    await pki.run(`openssl pkcs12 -export -in ${user}.pem -name me -out ${user}.p12 -passout pass:${STORE_PASSWORD}`);
    const from = `-srckeystore ${user}.p12 -srcstorepass ${STORE_PASSWORD} -srcalias me`;
    const to = `-destkeystore ${user}.jks -deststoretype jks -deststorepass ${STORE_PASSWORD} -destkeypass ${KEY_PASSWORD}`;
    await keytool(`-importkeystore ${from} ${to}`);
  };
  const [kdc] = await Promise.all([
    hasKerberos ? startKdc(pki, users).then((started) => stack.use(started)) : undefined,
    trustStore('jks'),
    trustStore('pkcs12'),
    ...users.map(storesOf),
  ]);

  const trust = (file: string, type: string): Keys => ({
    'ssl.truststore.location': pki.path(file),
    'ssl.truststore.type': type,
    'ssl.truststore.password': type === 'PEM' ? undefined : STORE_PASSWORD,
  });
  const certificate = (file: string, type: string): Keys => ({
    'security.protocol': 'SSL',
    'ssl.keystore.location': pki.path(file),
    'ssl.keystore.type': type,
    'ssl.keystore.password': type === 'PEM' ? undefined : STORE_PASSWORD,
    'ssl.key.password': type === 'JKS' ? KEY_PASSWORD : undefined,
  });
  const pem = trust('ca.crt', 'PEM');
  const sasl = (mechanism: string, jaas: string): Keys => ({
    ...pem,
    'security.protocol': 'SASL_SSL',
    'sasl.mechanism': mechanism,
    'sasl.jaas.config': jaas,
  });
  /** Each way in: its listener, and a user's client properties. */
  const ways = {
    PEM: ['SSL', (user) => ({ ...pem, ...certificate(`${user}.pem`, 'PEM') })],
    JKS: ['SSL', (user) => ({ ...trust('trust.jks', 'JKS'), ...certificate(`${user}.jks`, 'JKS') })],
    PKCS12: ['SSL', (user) => ({ ...trust('trust.pkcs12', 'PKCS12'), ...certificate(`${user}.p12`, 'PKCS12') })],
    PLAIN: ['SASL_SSL', (user) => ({ ...pem, ...passwordLogin('PLAIN', user) })],
    'SCRAM-SHA-256': [
      'SASL_PLAINTEXT',
      (user) => ({ ...passwordLogin('SCRAM-SHA-256', user), 'security.protocol': 'SASL_PLAINTEXT' }),
    ],
    'SCRAM-SHA-512': ['SASL_SSL', (user) => ({ ...pem, ...passwordLogin('SCRAM-SHA-512', user) })],
    OAUTHBEARER: [
      'SASL_SSL',
      (user) => ({
        ...sasl(
          'OAUTHBEARER',
          `${K}.oauthbearer.OAuthBearerLoginModule required clientId="${user}" clientSecret="${passwordOf(user)}" ` +
            `scope="kafka" ssl.truststore.type="PEM" ssl.truststore.location="${pki.path('ca.crt')}";`,
        ),
        'sasl.login.callback.handler.class': `${K}.oauthbearer.OAuthBearerLoginCallbackHandler`,
        'sasl.oauthbearer.token.endpoint.url': provider.url,
      }),
    ],
    GSSAPI: [
      'SASL_SSL',
      (user) => ({
        ...sasl('GSSAPI', kerberosJaas(pki.path(`${user}.keytab`), user)),
        'sasl.kerberos.service.name': 'kafka',
      }),
    ],
  } satisfies Record<string, [string, (user: string) => Keys]>;

  const mechanisms: Record<string, string> = {
    PLAIN: `${K}.plain.PlainLoginModule required ${users.map((user) => `user_${user}="${passwordOf(user)}"`).join(' ')};`,
    'SCRAM-SHA-256': `${K}.scram.ScramLoginModule required;`,
    'SCRAM-SHA-512': `${K}.scram.ScramLoginModule required;`,
    OAUTHBEARER: `${K}.oauthbearer.OAuthBearerLoginModule required;`,
    ...(kdc && { GSSAPI: kerberosJaas(pki.path('kafka.keytab'), 'kafka/localhost', 'isInitiator=false') }),
  };
  const listener = (name: string, offered: string[]) => ({
    [`listener.name.${name}.sasl.enabled.mechanisms`]: offered.join(),
    [`listener.name.${name}.oauthbearer.sasl.server.callback.handler.class`]: `${K}.oauthbearer.OAuthBearerValidatorCallbackHandler`,
    ...Object.fromEntries(
      offered.map((each) => [`listener.name.${name}.${each.toLowerCase()}.sasl.jaas.config`, mechanisms[each]!]),
    ),
  });
  const broker: ClusterSpec = {
    listeners: [
      ...(['SSL', 'SASL_SSL', 'SASL_PLAINTEXT'] as const).map((name) => ({ name, protocol: name, host: 'localhost' })),
      // Wants a certificate and a login, and ends each session after two seconds.
      { name: 'BRIEF', protocol: 'SASL_SSL', host: 'localhost' },
    ],
    properties: {
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.location': pki.path('broker.pem'),
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.location': pki.path('ca.crt'),
      'ssl.principal.mapping.rules': 'RULE:^CN=(.*)$/$1/',
      'listener.name.ssl.ssl.client.auth': 'required',
      'listener.name.brief.ssl.client.auth': 'required',
      'listener.name.brief.oauthbearer.connections.max.reauth.ms': 2000,
      'listener.name.brief.scram-sha-512.connections.max.reauth.ms': 2000,
      ...listener('sasl_ssl', Object.keys(mechanisms)),
      ...listener('sasl_plaintext', ['SCRAM-SHA-256']),
      ...listener('brief', ['SCRAM-SHA-512', 'OAUTHBEARER']),
      'sasl.kerberos.service.name': 'kafka',
      'sasl.oauthbearer.jwks.endpoint.url': jwks,
      'sasl.oauthbearer.expected.audience': 'kafka',
      'sasl.oauthbearer.expected.issuer': 'kferry-tests',
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': 'User:ANONYMOUS',
    },
  };
  const jvmFlags = [`-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=${jwks}`];
  if (kdc) jvmFlags.push(`-Djava.security.krb5.conf=${kdc.env.KRB5_CONFIG}`);
  const secrets = () => [
    STORE_PASSWORD,
    KEY_PASSWORD,
    ...users.flatMap((user) => [passwordOf(user), pki.read(`${user}.key`).split('\n')[2]!]),
    ...provider.issued.map((token) => token.split('.')[2]!),
  ];
  const owned = stack.move();
  const env = kdc?.env ?? {};
  return { pki, provider, ways, broker, jvmFlags, env, kdc, hasKerberos, secrets, stop: () => owned.disposeAsync() };
}

export function kerberosJaas(keytab: string, name: string, more = ''): string {
  const options = `useKeyTab=true storeKey=true ${more} keyTab="${keytab}" principal="${name}@${REALM}"`;
  return `com.sun.security.auth.module.Krb5LoginModule required ${options};`;
}
