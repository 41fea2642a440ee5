import { hash } from 'node:crypto';
import { isIP } from 'node:net';
import {
  checkServerIdentity,
  type ConnectionOptions,
  createSecureContext,
  getCACertificates,
  type SecureContext,
} from 'node:tls';
import { messageOf, usageError } from '../../model/errors.ts';
import { readUserFile } from '../../model/files.ts';
import { authoritiesIn, identityIn, openStore, type StoreSource } from './keystore.ts';
import type { Identity, TlsSettings } from './settings.ts';

export { connect as connectTls } from 'node:tls';

/** By settings. Opening a store is slow, so it is done again only when the store's bytes have changed. */
const contexts = new Map<string, { fingerprint: string; context: Promise<SecureContext> }>();

/** Options for one connection, from the stores as they are on disk now. */
export async function tlsOptions(settings: TlsSettings, host: string): Promise<ConnectionOptions> {
  const trust = settings.trust && (await readStore(settings.trust, 'trust'));
  const identity = settings.identity && (await readStore(settings.identity, 'key'));
  const key = JSON.stringify(settings);
  const fingerprint = [trust, identity].map((store) => store && hash('sha256', store.bytes)).join();
  let known = contexts.get(key);
  if (known?.fingerprint !== fingerprint) {
    known = { fingerprint, context: makeContext(settings, trust, identity) };
    contexts.set(key, known);
  }
  return {
    secureContext: await known.context,
    servername: isIP(host) ? undefined : host,
    // Said outright, so that NODE_TLS_REJECT_UNAUTHORIZED, set for some other program, changes nothing.
    rejectUnauthorized: true,
    checkServerIdentity: settings.checkHostName ? checkServerIdentity : () => undefined,
  };
}

export async function readStore(store: Identity, kind: 'trust' | 'key'): Promise<StoreSource> {
  const what = `the ${kind} store`;
  const source =
    'path' in store
      ? { name: `${what} ${store.path}`, bytes: await readUserFile(store.path, what) }
      : { name: `${what} in the client properties`, bytes: Buffer.from(store.pem) };
  if (store.chainPath !== undefined) {
    source.name += ` with ${store.chainPath}`;
    source.bytes = Buffer.concat([source.bytes, await readUserFile(store.chainPath, 'the certificate')]);
  }
  return { ...store, ...source, passwordKey: `ssl.${kind}store.password` };
}

async function makeContext(settings: TlsSettings, trust?: StoreSource, identity?: StoreSource): Promise<SecureContext> {
  const options = {
    ca: trust
      ? authoritiesIn(await openStore(trust), trust.name)
      : [...new Set([...getCACertificates('default'), ...getCACertificates('system')])],
    ...(identity && identityIn(await openStore(identity), identity.name)),
    // Java trusts each certificate of a trust store, whether it is a root or not.
    allowPartialTrustChain: true,
    minVersion: settings.protocols[0],
    maxVersion: settings.protocols.at(-1),
    ciphers: settings.cipherSuites?.map(openSslName).join(':'),
  };
  try {
    return createSecureContext(options);
  } catch (cause) {
    throw usageError({
      code: 'BAD_TLS_SETTINGS',
      message: `Cannot set up TLS: ${(cause as { reason?: string }).reason ?? messageOf(cause)}.`,
      remedy: 'Check ssl.cipher.suites, and that the key and its certificates are strong enough for OpenSSL 3.',
      cause,
    });
  }
}

/** `TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384` is `ECDHE-RSA-AES256-GCM-SHA384`. TLS 1.3's suites keep their names. */
function openSslName(suite: string): string {
  if (!suite.includes('_WITH_')) return suite;
  return suite.replace(/^TLS_(RSA_WITH_)?|WITH_|_CBC|(?<=POLY1305)_SHA256|(?<=AES)_/g, '').replaceAll('_', '-');
}
