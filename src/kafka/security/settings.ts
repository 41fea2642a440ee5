/** How to reach one cluster. Paths are absolute. The files are read at each dial, so they can be rotated. */
export interface Security {
  tls?: TlsSettings;
  login?: Login;
}

/** A JKS, PKCS12 or PEM file, or PEM text. */
export type Store = { path: string; password?: string } | { pem: string; password?: undefined };

export type Identity = Store & {
  keyPassword?: string;
  /** The setting that holds `keyPassword`, for messages, if it is not `ssl.key.password`. */
  keyPasswordKey?: string;
  /** A PEM file of the certificates, where the store is a PEM file of the key alone. */
  chainPath?: string;
};

export interface TlsSettings {
  /** Without it, the machine's authorities are trusted. */
  trust?: Store;
  identity?: Identity;
  checkHostName: boolean;
  /** Oldest first. */
  protocols: readonly ('TLSv1.2' | 'TLSv1.3')[];
  /** By their IANA names, as in Java. */
  cipherSuites?: readonly string[];
}

export interface PasswordLogin {
  mechanism: 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512';
  username: string;
  password: string;
  /** The username and password are a delegation token's id and HMAC (KIP-48). */
  delegationToken: boolean;
}

export interface KerberosLogin {
  mechanism: 'GSSAPI';
  serviceName: string;
  principal?: string;
  keytab?: string;
  ticketCache?: string;
}

export interface TokenEndpoint {
  kind: 'endpoint';
  url: string;
  clientId: string;
  clientSecret: string;
  scope?: string;
  audience?: string;
  urlEncodeLogin: boolean;
  tls?: TlsSettings;
}

export interface OAuthLogin {
  mechanism: 'OAUTHBEARER';
  token:
    | TokenEndpoint
    | { kind: 'file'; path: string }
    | { kind: 'unsigned'; claims: Record<string, string | number | string[]>; lifetimeSeconds: number };
  /** Sent beside the token (KIP-342). */
  extensions: readonly (readonly [string, string])[];
}

export type Login = PasswordLogin | KerberosLogin | OAuthLogin;

/** Who logs in, where the settings tell it. */
export function userOf(login: Login): string | undefined {
  return 'username' in login ? login.username : 'principal' in login ? login.principal : undefined;
}

/** Java's `security.protocol`. */
export function protocolOf({ tls, login }: Security): string {
  return login ? (tls ? 'SASL_SSL' : 'SASL_PLAINTEXT') : tls ? 'SSL' : 'PLAINTEXT';
}

export function hasPlainEndpoint({ login }: Security): boolean {
  return login?.mechanism === 'OAUTHBEARER' && login.token.kind === 'endpoint' && !login.token.tls;
}

/** Whether the brokers, and any token endpoint, are reached over TLS. */
export function isEncrypted(security: Security): boolean {
  return security.tls !== undefined && !hasPlainEndpoint(security);
}
