import type { SchemaRegistryConfig } from '../config/config.ts';
import { tlsFault } from '../kafka/dial-failure.ts';
import type { TlsSettings } from '../kafka/security/settings.ts';
import { KferryError } from '../model/errors.ts';

/** In place of the remedies for a broker, which name keys of a client.properties. */
const REMEDIES: Record<string, string> = {
  UNKNOWN_AUTHORITY: "Name a PEM file of that authority as tls.ca, under the cluster's schema_registry.",
  WRONG_HOST_NAME: "Use a name that it lists in the cluster's schema_registry, or reissue the certificate.",
  CERTIFICATE_OUT_OF_DATE: "Renew it, or set this machine's clock.",
  CLIENT_CERTIFICATE_NEEDED: "Give tls.cert and tls.key under the cluster's schema_registry.",
};

/** Undefined for an http URL. */
export function tlsSettingsOf({ url, tls = {} }: SchemaRegistryConfig): TlsSettings | undefined {
  if (!url.startsWith('https:')) return undefined;
  const { ca, cert, key, keyPassword } = tls;
  const keyPasswordKey = "tls.key_password under the cluster's schema_registry";
  return {
    trust: ca === undefined ? undefined : { path: ca },
    identity: key === undefined ? undefined : { path: key, chainPath: cert, keyPassword, keyPasswordKey },
    checkHostName: true,
    protocols: ['TLSv1.2', 'TLSv1.3'],
  };
}

export function handshakeFault(url: string, tls: TlsSettings, cause: unknown): KferryError | undefined {
  const fault = tlsFault(cause, { peer: url, tls });
  if (!fault) return undefined;
  const remedy = REMEDIES[fault.code] ?? "Check the url and tls under the cluster's schema_registry.";
  return new KferryError({
    code: fault.code,
    message: `Cannot use a schema registry. ${fault.message}`,
    remedy,
    cause,
  });
}
