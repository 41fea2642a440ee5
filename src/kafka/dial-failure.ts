import { messageOf } from '../model/errors.ts';
import { AccessError, NetworkError } from './errors.ts';
import { BadLength } from './frame-reader.ts';
import type { TlsSettings } from './security/settings.ts';

/** How far a dial had come: `secured` is past the TLS handshake, `greeted` past the broker's first answer. */
export type Stage = 'connecting' | 'connected' | 'secured' | 'greeted';

interface Attempt {
  peer: string;
  stage: Stage;
  tls: TlsSettings | undefined;
}

type Cause = Error & { code?: string; reason?: string; cert?: { subjectaltname?: string; subject?: { CN?: string } } };

const USE_TLS = 'set security.protocol to SSL or SASL_SSL in a client.properties';
const USE_PLAIN = "Use the port of the broker's TLS listener, or set security.protocol to PLAINTEXT or SASL_PLAINTEXT.";
const UNTRUSTED = /^(UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF)|SELF_SIGNED_CERT|DEPTH_ZERO_SELF|CERT_SIGNATURE)/;

/** Names the likely cause of a failed dial. The request that the channel was wanted for has not been sent. */
export function explainDial(error: NetworkError, attempt: Attempt): NetworkError {
  const { code, message, remedy, cause } = error;
  const sure = attempt.tls ? tlsFault(cause, attempt) : plainFault(cause, attempt);
  if (sure) return new AccessError({ ...sure, cause });
  return new NetworkError({ code, message, remedy, ...guess(error, attempt), cause, sent: false });
}

function plainFault(cause: unknown, { peer, stage }: Attempt) {
  // A TLS alert begins 15 03, which we read as a length.
  if (stage === 'greeted' || !(cause instanceof BadLength) || cause.sizeBytes >>> 16 !== 0x1503) return undefined;
  const message = `${peer} speaks TLS, and kferry connected without it.`;
  return { code: 'TLS_EXPECTED', message, remedy: `To use this port, ${USE_TLS}.` };
}

/** Undefined unless the handshake failed in a way that waiting does not mend. */
export function tlsFault(thrown: unknown, { peer, tls }: Omit<Attempt, 'stage'>) {
  const cause = thrown as Cause | undefined;
  // While a write waits for the handshake, Node gives EPROTO and leaves OpenSSL's reason in the message.
  const buried = cause?.code === 'EPROTO' ? /SSL routines:[^:]*:([^:]+)/.exec(cause.message)?.[1] : undefined;
  const code = buried ? `ERR_SSL_${buried.toUpperCase().replaceAll(' ', '_')}` : (cause?.code ?? '');
  const why = buried ?? cause?.reason ?? messageOf(cause);
  if (UNTRUSTED.test(code)) {
    return {
      code: 'UNKNOWN_AUTHORITY',
      message: `The certificate of ${peer} is signed by an authority that ${tls?.trust ? 'is not in the trust store' : 'this machine does not trust'}.`,
      remedy: "Put the certificate of the cluster's authority in the store that ssl.truststore.location names.",
    };
  }
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return {
      code: 'WRONG_HOST_NAME',
      message: `The certificate of ${peer} is for another host: ${cause?.cert?.subjectaltname ?? cause?.cert?.subject?.CN}.`,
      remedy: "Use a name that it lists, here and in the broker's advertised.listeners, or reissue the certificate.",
    };
  }
  if (code === 'CERT_HAS_EXPIRED' || code === 'CERT_NOT_YET_VALID') {
    return {
      code: 'CERTIFICATE_OUT_OF_DATE',
      message: `The certificate of ${peer}, or its authority's, ${code === 'CERT_HAS_EXPIRED' ? 'has expired' : 'is not valid yet'}.`,
      remedy: "Renew it, or set this machine's clock.",
    };
  }
  if (/ALERT_.*(CERTIFICATE|UNKNOWN_CA)/.test(code)) return clientCertificateFault(peer, tls);
  if (/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(code)) {
    return { code: 'TLS_NOT_SPOKEN', message: `${peer} does not speak TLS.`, remedy: USE_PLAIN };
  }
  if (!code.startsWith('ERR_SSL_') && !/CERT|PURPOSE|INVALID_CA|UNSPECIFIED/.test(code)) return undefined;
  return {
    code: 'TLS_FAILED',
    message: `The TLS handshake with ${peer} failed: ${why}.`,
    remedy: "Check ssl.enabled.protocols, ssl.cipher.suites and both sides' certificates. The broker's log says more.",
  };
}

function clientCertificateFault(peer: string, tls: TlsSettings | undefined) {
  if (!tls?.identity) {
    const remedy = 'Give one with ssl.keystore.location.';
    return { code: 'CLIENT_CERTIFICATE_NEEDED', message: `${peer} wants a client certificate.`, remedy };
  }
  const remedy = 'Check that it has not expired, and that the broker trusts the authority that signed it.';
  return { code: 'CLIENT_CERTIFICATE_REFUSED', message: `${peer} refused the client certificate.`, remedy };
}

/** A broker that is stopping hangs up in the same way as one that dislikes what it was sent, so these are guesses. */
function guess({ code }: NetworkError, { peer, stage, tls }: Attempt) {
  if (stage === 'connecting' && code === 'REQUEST_TIMEOUT') {
    const remedy = 'Check the host and port, and any firewall on the way.';
    return { message: `${peer} did not take the connection in time.`, remedy };
  }
  if (stage === 'connecting' || code === 'REQUEST_TIMEOUT' || code === 'NOT_KAFKA') return {};
  if (stage === 'greeted') {
    return {
      message: `${peer} hung up during the login.`,
      remedy: "Check the credentials. The broker's log says more.",
    };
  }
  if (stage === 'secured') {
    const { remedy } = clientCertificateFault(peer, tls);
    const reason = tls?.identity ? 'refuses the client certificate' : 'wants a client certificate';
    return { message: `${peer} hung up after the TLS handshake, as a broker does when it ${reason}.`, remedy };
  }
  if (tls) return { message: `${peer} hung up on the TLS handshake, as a port without TLS does.`, remedy: USE_PLAIN };
  const remedy = `Check that the broker is running. If this port needs TLS, ${USE_TLS}.`;
  return { message: `${peer} hung up without an answer.`, remedy };
}
