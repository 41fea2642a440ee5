import type { Security, Store, TlsSettings } from '../kafka/security/settings.ts';
import { ClientKeys, type KeysOrigin } from './client-keys.ts';
import { loginFrom } from './client-login.ts';

const TLS_VERSIONS = ['TLSv1.2', 'TLSv1.3'] as const;

/** Turns a Java client's settings into ours, and lists the keys that had no part in it. It reads no file. */
export function securityFrom(
  entries: Iterable<readonly [string, string]>,
  origin: KeysOrigin,
): { security: Security; unused: string[] } {
  const keys = new ClientKeys(entries, origin);
  const protocol = keys.oneOf('security.protocol', ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL']) ?? 'PLAINTEXT';
  const security: Security = {
    ...(protocol.endsWith('SSL') && { tls: tlsFrom(keys) }),
    ...(protocol.startsWith('SASL') && { login: loginFrom(keys, tlsFrom) }),
  };
  return { security, unused: keys.unused };
}

function tlsFrom(keys: ClientKeys): TlsSettings {
  if (keys.text('ssl.engine.factory.class')) {
    throw keys.wrong(
      'ssl.engine.factory.class',
      'names Java code, which kferry cannot run',
      'Give the stores as files.',
    );
  }
  const identity = storeFrom(keys, 'ssl.keystore', ['ssl.keystore.key', 'ssl.keystore.certificate.chain']);
  const nameCheck = 'ssl.endpoint.identification.algorithm';
  return {
    trust: storeFrom(keys, 'ssl.truststore', ['ssl.truststore.certificates']),
    identity: identity && { ...identity, keyPassword: keys.text('ssl.key.password') },
    checkHostName: keys.raw(nameCheck) === undefined || keys.oneOf(nameCheck, ['https', 'ldaps']) !== undefined,
    protocols: versionsFrom(keys),
    cipherSuites: keys.list('ssl.cipher.suites'),
  };
}

function storeFrom(keys: ClientKeys, prefix: string, pemKeys: string[]): Store | undefined {
  const path = keys.text(`${prefix}.location`);
  const given = pemKeys.find((key) => keys.text(key));
  keys.oneOf(`${prefix}.type`, ['JKS', 'PKCS12', 'PEM']);
  if (path === undefined && given === undefined) return undefined;
  if (given === undefined) return { path: keys.locate(path ?? ''), password: keys.text(`${prefix}.password`) };
  if (path !== undefined) throw keys.wrong(given, `is given together with ${prefix}.location`, 'Keep one of them.');
  const broken = pemKeys.find((key) => !/-----BEGIN [^]*-----END /.test(keys.text(key) ?? ''));
  if (broken) throw keys.wrong(broken, 'must hold whole PEM text', 'End each of its lines but the last with "\\".');
  return { pem: pemKeys.map((key) => keys.text(key)).join('\n') };
}

function versionsFrom(keys: ClientKeys): TlsSettings['protocols'] {
  const enabled = keys.list('ssl.enabled.protocols')?.map((name) => name.toLowerCase());
  const noNewer = keys.text('ssl.protocol')?.toLowerCase() === 'tlsv1.2';
  const versions = TLS_VERSIONS.filter((version) => enabled?.includes(version.toLowerCase()) ?? true);
  if (versions.length > 0) return noNewer ? versions.slice(0, 1) : versions;
  throw keys.wrong('ssl.enabled.protocols', 'lists no version that is still safe', 'Add TLSv1.2 or TLSv1.3.');
}
