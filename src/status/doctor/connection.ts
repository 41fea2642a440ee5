import { X509Certificate } from 'node:crypto';
import type { ClientProperties } from '../../config/client-properties.ts';
import { identityIn, openStore } from '../../kafka/security/keystore.ts';
import { hasPlainEndpoint, protocolOf, type TlsSettings, userOf } from '../../kafka/security/settings.ts';
import { readStore } from '../../kafka/security/tls.ts';
import { formatDuration } from '../../model/units.ts';
import { type Finding, findingsOf } from './finding.ts';

const { ok, warning } = findingsOf('connection');
const RENEW_WITHIN_MS = 14 * 86_400_000;

function describeLogin({ security }: ClientProperties): string {
  const { login } = security;
  const user = login && userOf(login);
  return [protocolOf(security), login?.mechanism, user && `as ${user}`].filter(Boolean).join(' ');
}

export function connected(clusterId: string, client: ClientProperties): Finding {
  return ok(`Connected to cluster ${clusterId} by ${describeLogin(client)}.`);
}

/** These hold whether or not the cluster answers, and often say why it does not. */
export function judgeClient({ security, unused }: ClientProperties, path?: string): Finding[] {
  const { tls, login } = security;
  const findings: Finding[] = [];
  if (unused.length > 0) {
    const fix = 'Nothing, unless one is misspelt, or is for TLS or SASL while security.protocol leaves that off.';
    findings.push(warning(`${path} has keys that kferry does not use: ${unused.join(', ')}.`, fix));
  }
  if (tls?.checkHostName === false) {
    const message = 'Host names are not checked, so any holder of a trusted certificate can pose as a broker.';
    findings.push(warning(message, `Remove ssl.endpoint.identification.algorithm from ${path}.`));
  }
  if (!tls && (login?.mechanism === 'PLAIN' || login?.mechanism === 'OAUTHBEARER')) {
    const message = `The ${login.mechanism === 'PLAIN' ? 'password' : 'token'} crosses the network unencrypted.`;
    findings.push(warning(message, 'Use a SASL_SSL listener.'));
  }
  if (hasPlainEndpoint(security)) {
    findings.push(
      warning('The client secret goes to the token endpoint unencrypted.', 'Give the endpoint an https URL.'),
    );
  }
  return findings;
}

export async function checkClientCertificate(tls: TlsSettings | undefined, wallMs: number): Promise<Finding[]> {
  if (!tls?.identity) return [];
  const source = await readStore(tls.identity, 'key');
  const { validToDate } = new X509Certificate(identityIn(await openStore(source), source.name).cert);
  return judgeExpiry('The client certificate', validToDate.getTime() - wallMs);
}

export function judgeExpiry(what: string, leftMs: number): Finding[] {
  if (leftMs > RENEW_WITHIN_MS) return [];
  const when = leftMs > 0 ? `expires in ${formatDuration(leftMs)}` : 'has expired';
  return [warning(`${what} ${when}.`, 'Replace it. A running kferry needs no restart for that.')];
}
