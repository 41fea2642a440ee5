import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import forge from 'node-forge';

const { asn1, pkcs5, pkcs12, pki } = forge;

// Given a digest's name, forge derives keys with Node's PBKDF2. Its PKCS12 reader passes a digest object, which is far slower.
const { pbkdf2 } = pkcs5;
Object.assign(pkcs5, {
  pbkdf2: (password: string, salt: string, rounds: number, size: number, digest?: forge.md.MessageDigest) =>
    pbkdf2(password, salt, rounds, size, digest?.algorithm),
});

const der = (value: forge.asn1.Asn1) => Buffer.from(asn1.toDer(value).getBytes(), 'latin1');

/** Forge parses RSA keys and certificates, and leaves other kinds as they are. */
export function readPkcs12(bytes: Buffer, password: string): { certificates: X509Certificate[]; keys: KeyObject[] } {
  const store = pkcs12.pkcs12FromAsn1(asn1.fromDer(bytes.toString('latin1')), password);
  const bags = store.safeContents.flatMap(({ safeBags }) => safeBags);
  const ofType = (...types: string[]) => bags.filter(({ type }) => types.some((name) => type === pki.oids[name]));
  return {
    certificates: ofType('certBag').map(
      (bag) => new X509Certificate(der(bag.cert ? pki.certificateToAsn1(bag.cert) : bag.asn1)),
    ),
    keys: ofType('keyBag', 'pkcs8ShroudedKeyBag').map((bag) =>
      createPrivateKey(bag.key ? pki.privateKeyToPem(bag.key) : { key: der(bag.asn1), format: 'der', type: 'pkcs8' }),
    ),
  };
}
