import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { type KferryError, usageError } from '../../model/errors.ts';

/** What a store holds, whatever its format. */
export interface StoreContents {
  certificates: X509Certificate[];
  /** Opened only when asked for, since a trust store's keys may have a password that we were not given. */
  keys: () => KeyObject[];
}

export interface StoreSource {
  /** For messages: `the key store /etc/kafka/client.jks`. */
  name: string;
  /** The key that holds `password`. */
  passwordKey: string;
  bytes: Buffer;
  password?: string;
  keyPassword?: string;
  keyPasswordKey?: string;
}

const JKS_MAGIC = Buffer.from('feedfeed', 'hex');
const DER_SEQUENCE = 0x30;

/** The bytes decide the format. Java too reads PKCS12 where the settings say JKS, so many files say so wrongly. */
export async function openStore(source: StoreSource): Promise<StoreContents> {
  const { bytes, name } = source;
  if (bytes.subarray(0, 4).equals(JKS_MAGIC)) return openJks(source);
  if (bytes.includes('-----BEGIN ')) return openPem(source);
  if (bytes[0] === DER_SEQUENCE) return openPkcs12(source);
  throw damaged(name, 'is not in JKS, PKCS12 or PEM format');
}

function openPem(source: StoreSource): StoreContents {
  const blocks = [...source.bytes.toString('latin1').matchAll(/-----BEGIN ([A-Z0-9 ]+)-----([^]*?)-----END \1-----/g)];
  // PEM inside a properties file has lost its line breaks. Headers mark an old encrypted key, which needs them kept.
  const labelled = (ending: string) =>
    blocks
      .filter(([, label]) => label?.endsWith(ending))
      .map(([whole, label, body = '']) =>
        body.includes(':') ? whole : `-----BEGIN ${label}-----\n${body.replace(/\s/g, '')}\n-----END ${label}-----\n`,
      );
  const passphrase = source.keyPassword ?? source.password ?? '';
  const openKey = (key: string) =>
    attempt(
      () => createPrivateKey({ key, passphrase }),
      () => (key.includes('ENCRYPTED') ? wrongKeyPassword(source) : damaged(source.name, 'holds a damaged key')),
    );
  return {
    certificates: attempt(
      () => labelled('CERTIFICATE').map((pem) => new X509Certificate(pem)),
      () => damaged(source.name, 'holds a damaged certificate'),
    ),
    keys: () => labelled('PRIVATE KEY').map(openKey),
  };
}

async function openJks(source: StoreSource): Promise<StoreContents> {
  const { default: jks } = await import('jks-js');
  const { bytes, password = '', keyPassword = password } = source;
  const entries = attempt(
    () => jks.parseJks(bytes, password),
    (why) => (why.includes('Password') ? wrongPassword(source) : damaged(source.name, 'is damaged')),
  );
  const stored = entries.flatMap((entry) => ('chain' in entry ? entry.chain : [entry.cert]));
  return {
    certificates: attempt(
      () => stored.map(({ value }) => new X509Certificate(value)),
      () => damaged(source.name, 'holds a damaged certificate'),
    ),
    keys: () =>
      attempt(
        () =>
          entries.flatMap((entry) =>
            'chain' in entry ? [createPrivateKey(jks.decrypt(entry.protectedPrivateKey, keyPassword))] : [],
          ),
        () => wrongKeyPassword(source),
      ),
  };
}

/** Node's own `pfx` refuses trust stores and Java 8's ciphers, and would trust whatever a key store holds. */
async function openPkcs12(source: StoreSource): Promise<StoreContents> {
  const { readPkcs12 } = await import('./pkcs12.ts');
  const { certificates, keys } = attempt(
    () => readPkcs12(source.bytes, source.password ?? ''),
    (why) => (/password|decrypt/i.test(why) ? wrongPassword(source) : damaged(source.name, 'is not readable PKCS12')),
  );
  return { certificates, keys: () => keys };
}

/** The first key with its certificate, then each issuer that the store holds. */
export function identityIn({ certificates, keys }: StoreContents, name: string): { key: string; cert: string } {
  const [key] = keys();
  if (!key) throw damaged(name, 'holds no private key');
  const chain = certificates.filter((certificate) => certificate.checkPrivateKey(key)).slice(0, 1);
  if (chain.length === 0) throw damaged(name, 'holds no certificate for its private key');
  for (const last of chain) {
    const issuer = certificates.find((other) => !chain.includes(other) && last.checkIssued(other));
    if (issuer && last.issuer !== last.subject) chain.push(issuer);
  }
  return { key: key.export({ type: 'pkcs8', format: 'pem' }).toString(), cert: chain.join('') };
}

export function authoritiesIn({ certificates }: StoreContents, name: string): string[] {
  if (certificates.length === 0) throw damaged(name, 'holds no certificate');
  return certificates.map(String);
}

/** A parser's own error is dropped, since it may quote what it was reading. */
function attempt<T>(read: () => T, explain: (why: string) => KferryError): T {
  try {
    return read();
  } catch (error) {
    throw explain(String(error));
  }
}

function damaged(name: string, what: string): KferryError {
  const remedy = 'Check that it is the right file, with "keytool -list" or "openssl x509".';
  return usageError({ code: 'BAD_STORE', message: `Cannot use ${name}: it ${what}.`, remedy });
}

function wrongPassword({ name, passwordKey, password }: StoreSource): KferryError {
  const message = `Cannot open ${name}: ${password === undefined ? 'it needs a password' : 'its password is wrong'}.`;
  return usageError({ code: 'WRONG_STORE_PASSWORD', message, remedy: `Check ${passwordKey}.` });
}

function wrongKeyPassword({ name, keyPasswordKey = 'ssl.key.password' }: StoreSource): KferryError {
  const message = `Cannot decrypt the private key in ${name}: its password is wrong or missing.`;
  return usageError({ code: 'WRONG_STORE_PASSWORD', message, remedy: `Check ${keyPasswordKey}.` });
}
