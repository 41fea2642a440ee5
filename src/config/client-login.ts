import type { KerberosLogin, Login, OAuthLogin, TlsSettings } from '../kafka/security/settings.ts';
import type { ClientKeys } from './client-keys.ts';
import { parseJaas } from './jaas.ts';

const JAAS = 'sasl.jaas.config';
const MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512', 'GSSAPI', 'OAUTHBEARER'] as const;
const ENDPOINT = 'sasl.oauthbearer.token.endpoint.url';
const CLIENT = 'sasl.oauthbearer.client.credentials.client';

/** The Java classes whose work kferry does itself: Kafka's own, and Strimzi's for client credentials. */
const KNOWN_CLASS = /^(org\.apache\.kafka\.common\.security|io\.strimzi\.kafka\.oauth\.client)\./;
const CLASS_KEYS = [
  'sasl.login.callback.handler.class',
  'sasl.client.callback.handler.class',
  'sasl.login.class',
  'sasl.oauthbearer.jwt.retriever.class',
];

type Options = ReadonlyMap<string, string>;
type TlsReader = (keys: ClientKeys) => TlsSettings;

/** The SASL half of a Java client's settings. */
export function loginFrom(keys: ClientKeys, tlsFrom: TlsReader): Login {
  const foreign = CLASS_KEYS.find((key) => !KNOWN_CLASS.test(keys.text(key) ?? 'org.apache.kafka.common.security.'));
  if (foreign) {
    const remedy = `Use a password, or have another program write OAuth tokens to a file and set ${ENDPOINT}=file:PATH.`;
    throw keys.wrong(foreign, 'names Java code, which kferry cannot run', remedy);
  }
  const chosen = keys.oneOf('sasl.mechanism', MECHANISMS);
  const text = keys.text(JAAS);
  const jaas = text === undefined ? undefined : parseJaas(text);
  if (jaas && 'problem' in jaas) throw keys.wrong(JAAS, jaas.problem, 'Write it as MODULE required name="value" …;');
  if (chosen === undefined && jaas && !/Krb5/i.test(jaas.module)) {
    const remedy = `Set it to one of ${MECHANISMS.join(', ')}.`;
    throw keys.wrong('sasl.mechanism', `is missing, which means GSSAPI, but ${JAAS} is not for Kerberos`, remedy);
  }
  const mechanism = chosen ?? 'GSSAPI';
  const options = jaas?.options ?? new Map<string, string>();
  if (mechanism === 'GSSAPI') return kerberosFrom(keys, options);
  if (mechanism === 'OAUTHBEARER') return oauthFrom(keys, options, tlsFrom);
  const [username, password] = [options.get('username'), options.get('password')];
  if (username && password) return { mechanism, username, password, delegationToken: isOn(options, 'tokenauth') };
  throw keys.wrong(
    JAAS,
    `has no ${username ? 'password' : 'username'}, which ${mechanism} needs`,
    `Write ${JAAS}=MODULE required username="…" password="…"; and end each line that goes on with "\\".`,
  );
}

const isOn = (options: Options, name: string) => options.get(name)?.toLowerCase() === 'true';

function kerberosFrom(keys: ClientKeys, options: Options): KerberosLogin {
  const serviceName = keys.text('sasl.kerberos.service.name') ?? options.get('servicename');
  if (!serviceName) {
    const remedy = "Set it to the first part of the brokers' principal, usually kafka, or set another sasl.mechanism.";
    throw keys.wrong('sasl.kerberos.service.name', 'is missing, and GSSAPI needs it', remedy);
  }
  const file = (flag: string, name: string) => {
    const path = isOn(options, flag) ? options.get(name) : undefined;
    return path && keys.locate(path.replace(/^file:(\/\/)?/i, ''));
  };
  return {
    mechanism: 'GSSAPI',
    serviceName,
    principal: options.get('principal'),
    keytab: file('usekeytab', 'keytab'),
    ticketCache: file('useticketcache', 'ticketcache'),
  };
}

/** Option names have lost their letter case, which extensions and claims need, so those are found in the text. */
function named(keys: ClientKeys, options: Options, prefix: string): [string, string][] {
  const names = (keys.text(JAAS) ?? '').matchAll(new RegExp(`\\b${prefix}(\\w+)(?=\\s*=)`, 'gi'));
  return [...names].flatMap(([whole, name = '']) => {
    const value = options.get(whole.toLowerCase());
    return value === undefined ? [] : [[name, value]];
  });
}

function oauthFrom(keys: ClientKeys, options: Options, tlsFrom: TlsReader): OAuthLogin {
  const address = keys.text(ENDPOINT) ?? options.get('oauth.token.endpoint.uri');
  const extensions = named(keys, options, address === undefined ? 'unsecuredLoginExtension_' : 'extension_');
  const token = address === undefined ? unsignedFrom(keys, options) : tokenAt(address, keys, options, tlsFrom);
  return { mechanism: 'OAUTHBEARER', token, extensions };
}

function tokenAt(address: string, keys: ClientKeys, options: Options, tlsFrom: TlsReader): OAuthLogin['token'] {
  const url = URL.parse(address);
  if (url?.protocol === 'file:') return { kind: 'file', path: keys.locate(address.replace(/^file:(\/\/)?/i, '')) };
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw keys.wrong(ENDPOINT, 'is not a URL', 'Begin it with https:// or file:.');
  }
  if (keys.text('sasl.oauthbearer.assertion.file') ?? keys.text('sasl.oauthbearer.assertion.private.key.file')) {
    const remedy = `Use a client secret, or have another program write tokens to a file and set ${ENDPOINT}=file:PATH.`;
    throw keys.wrong(ENDPOINT, 'is to be asked with an assertion, which kferry does not send', remedy);
  }
  const clientId = keys.text(`${CLIENT}.id`) ?? options.get('clientid') ?? options.get('oauth.client.id');
  const secret = keys.text(`${CLIENT}.secret`) ?? options.get('clientsecret') ?? options.get('oauth.client.secret');
  if (!clientId || !secret) {
    throw keys.wrong(ENDPOINT, 'needs a client id and secret', `Give clientId and clientSecret in ${JAAS}.`);
  }
  // As in Java, the endpoint's stores are options of the JAAS entry, apart from the brokers'.
  const ownKeys = [...options].map(([name, value]) => [name.replace(/^oauth\./, ''), value] as const);
  return {
    kind: 'endpoint',
    url: url.href,
    clientId,
    clientSecret: secret,
    scope: keys.text('sasl.oauthbearer.scope') ?? options.get('scope') ?? options.get('oauth.scope'),
    audience: options.get('oauth.audience'),
    urlEncodeLogin: keys.oneOf('sasl.oauthbearer.header.urlencode', ['true', 'false']) === 'true',
    tls: url.protocol === 'https:' ? tlsFrom(keys.within(JAAS, ownKeys)) : undefined,
  };
}

/** Kafka's default login for OAUTHBEARER, which development clusters use. */
function unsignedFrom(keys: ClientKeys, options: Options): OAuthLogin['token'] {
  const claims = [
    ...named(keys, options, 'unsecuredLoginStringClaim_'),
    ...named(keys, options, 'unsecuredLoginNumberClaim_').map(([name, value]) => [name, Number(value)] as const),
    // A list begins with its own separator.
    ...named(keys, options, 'unsecuredLoginListClaim_').map(
      ([name, value]) => [name, value.slice(1).split(value.charAt(0))] as const,
    ),
  ];
  if (claims.length === 0) {
    throw keys.wrong(
      ENDPOINT,
      'is missing, and OAUTHBEARER needs it',
      "Give the identity provider's URL, or file:PATH.",
    );
  }
  const lifetimeSeconds = Number(options.get('unsecuredloginlifetimeseconds')) || 3600;
  return { kind: 'unsigned', claims: Object.fromEntries(claims), lifetimeSeconds };
}
