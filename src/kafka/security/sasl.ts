import type { Clock } from '../../model/clock.ts';
import { libraryApi } from '../api.ts';
import type { Channel } from '../channel.ts';
import { AccessError, BrokerError } from '../errors.ts';
import { saslAuthenticateV2, saslHandshakeV1 } from '../library.ts';
import { type Login, userOf } from './settings.ts';

const handshakeApi = { ...libraryApi('SaslHandshake', saslHandshakeV1), plainHeaders: 'both' as const };
const authenticateApi = libraryApi('SaslAuthenticate', saslAuthenticateV2);

const STEP_TIMEOUT_MS = 10_000;
const UNSUPPORTED_SASL_MECHANISM = 33;
const ILLEGAL_SASL_STATE = 34;
/** Twice the usual deadline of a request. */
const QUEUEING_MS = 30_000;

/** What a mechanism needs to log in on one connection. */
export interface Conversation {
  host: string;
  clock: Clock;
  signal: AbortSignal;
  /** Sends one message and gives the broker's answer. */
  exchange: (message: Buffer | string) => Promise<Buffer>;
  /** The error for a login that the broker, or our side, has turned down. */
  refusal: (why: string, remedy?: string) => AccessError;
}

interface Place extends Pick<Conversation, 'host' | 'clock' | 'signal'> {
  peer: string;
}

/** Logs in, and gives the time until which the channel may take new requests. */
export async function logIn(channel: Channel, login: Login, place: Place): Promise<number> {
  await agreeOnMechanism(channel, login.mechanism, place.peer);
  let expiresAtMs = Infinity;
  const as = userOf(login);
  const refusal = (why: string, remedy = remedyFor(login)) =>
    new AccessError({
      code: 'LOGIN_FAILED',
      message: `Cannot log in to ${place.peer}${as ? ` as ${as}` : ''} with ${login.mechanism}: ${why.replace(/\.$/, '')}.`,
      remedy,
    });
  const exchange = async (message: Buffer | string) => {
    const sentAtMs = place.clock.nowMs();
    const answer = await channel.call(authenticateApi, [Buffer.from(message)], STEP_TIMEOUT_MS);
    if (answer.errorCode !== 0) {
      throw refusal(withoutSecret(answer.errorMessage ?? `the broker gave error ${answer.errorCode}`, login, message));
    }
    if (answer.sessionLifetimeMs > 0n) expiresAtMs = sentAtMs + usableMs(Number(answer.sessionLifetimeMs));
    return answer.authBytes;
  };
  await converse(login, { ...place, exchange, refusal });
  return expiresAtMs;
}

/**
 * A broker hangs up if it *reads* a request after the session's end (KIP-368), and it reads one only when the one
 * before is answered. So a short session stops taking requests sooner than at 80%, to leave room for a long poll.
 */
export function usableMs(lifetimeMs: number): number {
  return Math.min(lifetimeMs * 0.8, Math.max(lifetimeMs / 2, lifetimeMs - QUEUEING_MS));
}

/** The mechanisms that a listener takes, or none if it wants no login. It hangs up after answering. */
export async function mechanismsOffered(channel: Channel): Promise<string[]> {
  const { errorCode, mechanisms } = await channel.call(handshakeApi, ['KFERRY-ASKS'], STEP_TIMEOUT_MS);
  return errorCode === UNSUPPORTED_SASL_MECHANISM ? mechanisms : [];
}

async function agreeOnMechanism(channel: Channel, mechanism: string, peer: string): Promise<void> {
  const { errorCode, mechanisms } = await channel.call(handshakeApi, [mechanism], STEP_TIMEOUT_MS);
  if (errorCode === UNSUPPORTED_SASL_MECHANISM) {
    throw new AccessError({
      code: 'MECHANISM_NOT_OFFERED',
      message: `${peer} does not take logins with ${mechanism}.`,
      remedy: `Set sasl.mechanism to one that it offers: ${mechanisms.join(', ')}.`,
    });
  }
  if (errorCode === ILLEGAL_SASL_STATE) {
    throw new AccessError({
      code: 'LOGIN_NOT_WANTED',
      message: `${peer} takes no SASL login.`,
      remedy: "Use the port of the broker's SASL listener, or set security.protocol to SSL or PLAINTEXT.",
    });
  }
  if (errorCode !== 0) throw new BrokerError(errorCode, `begin a login at ${peer}`);
}

async function converse(login: Login, conversation: Conversation): Promise<void> {
  switch (login.mechanism) {
    case 'PLAIN':
      await conversation.exchange(`\0${login.username}\0${login.password}`);
      return;
    case 'GSSAPI':
      return (await import('./kerberos.ts')).logInWithKerberos(login, conversation);
    case 'OAUTHBEARER':
      return (await import('./oauth.ts')).logInWithToken(login, conversation);
    default:
      return (await import('./scram.ts')).logInWithScram(login, conversation);
  }
}

/** A broker's plug-in writes the error text, and may quote what it was sent. */
function withoutSecret(text: string, login: Login, sent: Buffer | string): string {
  const secret = 'password' in login ? login.password : /auth=Bearer ([\w.~+/=-]+)/.exec(String(sent))?.[1];
  // Blanking a password such as "password" out of Kafka's own sentence would give it away.
  return secret && !text.startsWith('Authentication failed') ? text.replaceAll(secret, '…') : text;
}

function remedyFor({ mechanism }: Login): string {
  if (mechanism === 'GSSAPI') return "Check the principal, sasl.kerberos.service.name and this machine's clock.";
  if (mechanism === 'OAUTHBEARER') return "Check the token's expiry, issuer, audience and scope, and the extensions.";
  const stored = mechanism === 'PLAIN' ? '' : `, and that the user has ${mechanism} credentials`;
  return `Check the username and password in sasl.jaas.config${stored}.`;
}
